"""A program that a shell script starts, as a framework is asked about it, and the steps that make it a launch."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.read.arguments import Arguments
from rl_sampling.read.document import Leaf, Unknown, read_bytes
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.python.library import Library
from rl_sampling.read.shell import drafts, paths
from rl_sampling.read.shell.command import Command
from rl_sampling.read.shell.words import HOLE, Word
from rl_sampling.read.strays import NAMED

if TYPE_CHECKING:
    from rl_sampling.read.python.sweeps import Sweeps

_CONFIG = re.compile(r"@\S+|\S+\.(ya?ml|json|toml|args)")
#: Flags whose value is likely the program's own file of settings.
_FOR_SETTINGS = re.compile(
    r"(cfg|config|conf|recipe|args|hparams|settings|yaml)(_file|_path)?|c|(train|training)_(config|args)"
)
_AMBIGUOUS = Unknown(
    "a program whose name fits several files here; check the script from the folder where it is started"
)


@dataclass(frozen=True, kw_only=True)
class Program:
    script: Path
    command: Command
    #: The module, the Python file or the subcommand, and what follows it.
    entry: Word
    arguments: Arguments
    #: The program's own source, if it is on this disk.
    file: Path | None
    #: Whether there is none because several of the repository's files fit its name.
    has_namesakes: bool
    #: The framework in `--target`, and the one whose telling flags the program is given. Either may be empty.
    asked: str
    flagged: str
    #: The config file that the user gave in place of one that cannot be read.
    given_config: Path | None
    #: Names the framework that a config file's own keys show, if any.
    framework_of: Callable[[Path], str]
    #: Gives the launch of a config file, with these overrides, for this framework.
    load: Callable[[Path, Sequence[Override], str], Launch]

    @property
    def config_shows(self) -> str:
        """The framework that the file in `--config` shows, if any."""
        flag = self.arguments.flag("config")
        file = self.located(flag.text) if flag and flag.text.endswith((".yaml", ".yml")) else None
        return self.framework_of(file) if file else ""

    def located(self, name: str) -> Path | None:
        return paths.located(name, self.command.folder, self.script)

    def overrides_in(self, *sections: str) -> bool:
        return any(override.name.startswith(sections) for override in self.arguments.overrides)

    def launch(self, framework: str) -> Launch:
        """Start a launch, with the program's overrides and no config file."""
        return Launch(
            framework,
            str(self.script),
            self.command.line,
            overrides=tuple(self.arguments.overrides),
            unknown=tuple(self.arguments.unknown),
            entry=self.entry.text.replace(HOLE, "..."),
            program=self.file,
            folder=Path(self.command.folder or ""),
            environment=self.command.environment,
        )

    def for_hydra(self, framework: str) -> Launch:
        """Start a launch whose overrides Hydra reads."""
        launch = self.launch(framework)
        if self.arguments.flag("m", "multirun"):
            return replace(launch, overrides=tuple(map(_in_sweep, launch.overrides)))
        return launch

    def require_only_overrides(self) -> None:
        """Refuse any other word, as a framework's own Hydra program does. A user's program may take more."""
        for word in self.arguments.others:
            cause = "a space follows the backslash" if word.text.isspace() else "an argument here is not KEY=VALUE"
            raise Unreadable(word.place.file, f"{cause}, so Hydra refuses the launch", word.place.line)

    def with_flags(self, framework: str) -> Launch:
        """Give the launch whose settings are the program's flags, over the file in `--config`."""
        flags = tuple(flag for flag in self.arguments.flags if flag.name != "config")
        launch = replace(self.launch(framework), form="flags", overrides=flags)
        config = self.arguments.flag("config")
        if not config and self.given_config and any(self._other_configs(launch)):
            config = Override("", "config", str(self.given_config.absolute()))
        launch = self.with_config(launch, config) if config else launch
        if self.has_namesakes:
            launch = launch.with_unknown(_AMBIGUOUS, *self.entry.place)
        return replace(launch, unknown=(*launch.unknown, *self._other_configs(launch)))

    def _other_configs(self, launch: Launch) -> Iterator[Leaf]:
        """Find the files that a program is handed in some other way than `--config`, and that may set sampling."""
        handed = [(word.text, *word.place) for word in self.arguments.others]
        handed += [
            (flag.text, flag.file, flag.line) for flag in self.arguments.flags if _FOR_SETTINGS.fullmatch(flag.name)
        ]
        for name, written, line in handed:
            file = self.located(name.removeprefix("@")) if _CONFIG.fullmatch(name) else None
            is_harmless = file and not re.search(NAMED.encode(), start_of(file))
            if _CONFIG.fullmatch(name) and not is_harmless and (not launch.lineage or name.startswith("@")):
                yield Leaf(Unknown("a file of settings that is not in --config; give it with --config"), written, line)

    def with_config(self, launch: Launch, flag: Override) -> Launch:
        """Add the config file that a flag names, or else the one that the user gave in its place."""
        named = (each for name, each in self.command.drafts.items() if name.replace(HOLE, "...") == flag.text)
        if (draft := next(named, None)) and not self.given_config and (tree := drafts.tree_of(draft.text)):
            return replace(launch, base=tree, lineage=(draft.path,))
        file = None if flag.unknown else self.located(flag.text)
        rewritten = self.command.change_of(file or paths.joined(self.command.folder, flag.text))
        if rewritten:
            file = self.given_config and self.located(str(self.given_config.absolute()))
        if file := file or self.given_config:
            own = self.load(file, launch.overrides, launch.framework)
            return replace(launch, base=own.base, lineage=own.lineage, overrides=own.overrides)
        if rewritten:
            why = f"that {rewritten.place.seen_from(self.command.place)} writes to; give the result with --config"
        elif flag.unknown:
            why = f"whose name is {flag.unknown.reason}; give it with --config"
        else:
            why = "that is not on this disk; give it with --config"
        return launch.with_unknown(Unknown(f"a config file {why}"), flag.file, flag.line)

    def of_python(self, framework: str, library: Library) -> list[Launch]:
        """Give a launch for each of a library's configs that the program's own source makes."""
        from rl_sampling.read.python import file as python  # imported only when used
        from rl_sampling.read.python.invocation import Invocation

        if not self.file or not _may_make(self.file.absolute(), library):
            return []
        at = next(at for at, word in enumerate(self.command.words) if word is self.entry)
        invocation = Invocation(self._unchanged_file, self.command.words[at + 1 :], self.command.environment)
        invocation = invocation._replace(python_path=copies.python_path(self.launch(framework)))
        disk = self.script, self.command.folder, frozenset(change.path for change in self.command.changes)
        return [
            python.launch(self.with_flags(framework) if each.parsing else self.launch(framework), each, library)
            for each in _sweeps().configs_in(self.file, library, invocation, disk)
        ]

    def _unchanged_file(self, name: str) -> Path | None:
        file = self.located(name)
        return None if file and self.command.change_of(file) else file


@remembered
def _may_make(file: Path, library: Library) -> bool:
    from rl_sampling.read.python import file as python

    return python.may_make(file, read_bytes(Path(os.path.relpath(file))), library)


@remembered
def _sweeps() -> "Sweeps":
    from rl_sampling.read.python.sweeps import Sweeps

    return Sweeps()


def _in_sweep(override: Override) -> Override:
    if re.match(r"(range|choice)\(|[^\[{'\"$]*,", override.text):
        return override._replace(unknown=Unknown("each value of a sweep in turn"))
    return override
