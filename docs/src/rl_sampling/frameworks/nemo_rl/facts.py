"""What bears on a run of NeMo-RL and is no key of its config."""

from dataclasses import dataclass, field

from rl_sampling.frameworks.variables import Variables

#: The launchers that train on given text.
NEVER_GENERATE = ("sft", "dpo", "rm")


@dataclass(frozen=True)
class Facts:
    #: The kind of run, as `Release.launchers` names it.
    launcher: str = "grpo"
    variables: Variables = field(default_factory=Variables)
    #: Whether Gym's server for the policy is defined in a file that is not on this disk.
    lacks_gym_server: bool = False

    @property
    def generates(self) -> bool:
        return self.launcher not in NEVER_GENERATE

    @property
    def section(self) -> str:
        """The section of the config that holds the algorithm's own keys. The single controller reads GRPO's."""
        return "ppo" if self.launcher == "ppo" else "grpo"
