"""The two ways in which an adapter says no, and the one in which a reader does."""


class Rejected(ValueError):
    """Upstream refuses this value, or crashes on it. The message holds upstream's own words.

    `system` is the framework or engine that refuses, `key` the parameter at fault, and `behaviour` the id of the
    section that explains it.
    """

    __module__ = "rl_sampling"

    def __init__(self, message: str, system: str = "", key: str = "", behaviour: str = "accepted-ranges") -> None:
        super().__init__(message)
        self.system = system
        self.key = key
        self.behaviour = behaviour


class Unsupported(ValueError):
    """No adapter covers this target, engine, sampler or parameter. It says nothing about upstream.

    `key` is the config key that is not covered, if it is one, and `behaviour` the id of the section that says more.
    """

    __module__ = "rl_sampling"

    def __init__(self, message: str, key: str = "", behaviour: str = "no-adapter") -> None:
        super().__init__(message)
        self.key = key
        self.behaviour = behaviour


class Unreadable(Exception):
    """Input that cannot be read."""

    def __init__(self, file: object, cause: str, line: int | None = None) -> None:
        super().__init__(str(file), cause, line)  # with these as its `args`, a worker process can send it back

    def __str__(self) -> str:
        file, cause, line = self.args
        return f"{file}{f':{line}' if line else ''}: {cause}"
