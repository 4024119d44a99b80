"""What bears on a run of verl and is no key of its config."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rl_sampling.frameworks.variables import Variables


@dataclass(frozen=True)
class Facts:
    #: The entry point: empty for `main_ppo`, one of `adapter.ENTRIES`, or the module's own name for any other.
    entry: str = ""
    #: The name of a config that the launch takes its defaults from, and that is not on this disk.
    config_not_found: str = ""
    variables: Variables = field(default_factory=Variables)
    #: The user's modules that the config names, by the keys that name them. The checker reads these itself.
    plugins: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)

    @property
    def only_generates(self) -> bool:
        return self.entry in ("generation", "generation-server")
