"""The two ways in which an adapter says no."""


class Rejected(ValueError):
    """Upstream refuses this value, or crashes on it. The message holds upstream's own words."""

    __module__ = "rl_sampling"

    def __init__(self, message: str, system: str = "", key: str = "", behaviour: str = "accepted-ranges") -> None:
        super().__init__(message)
        #: The framework or engine that refuses.
        self.system = system
        #: The parameter at fault.
        self.key = key
        #: The id of the section that explains the refusal.
        self.behaviour = behaviour


class Unsupported(ValueError):
    """No adapter covers this target, engine, sampler or parameter. It says nothing about upstream."""

    __module__ = "rl_sampling"
