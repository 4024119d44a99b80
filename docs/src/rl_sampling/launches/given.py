"""What the command line says about every file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rl_sampling.read.overrides import Override

NO_SUCH_OPTION = "no such option; write a setting as KEY=VALUE, or see --help"


class Given(NamedTuple):
    #: The framework in `--target`, if any.
    framework: str = ""
    #: All that a script gets as "$@".
    words: Sequence[str] = ()
    #: Those of them that are overrides or flags.
    overrides: Sequence[Override] = ()
    #: The first flag, if there is any, and the framework that takes it.
    flag: str = ""
    flagged: str = ""
    #: The file in `--config`, where a script takes it.
    config: Path | None = None
    config_name: str = ""

    @property
    def configs(self) -> list[Path]:
        return [self.config] if self.config else []
