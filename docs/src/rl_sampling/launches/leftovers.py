"""The commands of a script that are not followed, and may start a launch."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.others import others as other_frameworks
from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.launches import others, programs, sources
from rl_sampling.read import arguments
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.kinds import KINDS, start_of
from rl_sampling.read.launch import Launch
from rl_sampling.read.python import source, spawning
from rl_sampling.read.python.source import Code
from rl_sampling.read.shell import paths
from rl_sampling.read.shell.command import Command
from rl_sampling.read.shell.words import HOLE, Gap, Place
from rl_sampling.read.strays import BEING_SET, NAMED

_LAUNCH = re.compile("|".join(framework.signs.launch for framework in IN_TURN))
_ANY_LAUNCH = re.compile("|".join([_LAUNCH.pattern, *(other.trains for other in other_frameworks())]))
_SAMPLING = re.compile(rf"{NAMED}(?![a-z])", re.IGNORECASE)
SAMPLING_VALUE = re.compile(BEING_SET, re.IGNORECASE)
_SETTING = re.compile(rf"[-+\w.]*{NAMED}(=|$)", re.IGNORECASE)
_NOT_CODE = re.compile(r"(?m)^[ \t]*(#|echo ).*")
#: Python code that makes a trainer or a config for RL.
_TRAINS = re.compile(r"(PPO|RPO|APO|LOO)(?<!ORPO)\w{0,20}(Trainer|Config)\(|\brun_ppo\(")
#: The names of programs that sample without training, or do not sample.
_IDLE = re.compile(
    r"eval|infer|gen(?!t)|serv|test|bench|score|judge|sampl|data|prep|process|convert|merge|download"
    r"|upload|chat|demo|sft|pip|check|plot|log|metric|predict|api|client|curl|deploy|rout"
)
#: Programs that run what a file beside them says.
_RECIPES = {
    "make": ("Makefile", "makefile"),
    "just": ("justfile", "Justfile"),
    "compose": ("compose.yaml", "docker-compose.yml"),
}
_BETWEEN_ITEMS = r"""["'],\s*f?["']"""
_NOT_REACHED = Unknown("a launch that the script does not reach, or builds in a way that is not followed")
_NAME = re.compile(r"[\w./-]{1,200}\.(?:ya?ml|toml|sh|bash|slurm|sbatch|pbs|mk|tm?pl|template|j2|in)(?!\w)")


def suspicion(script: Path, command: Command) -> Gap | None:
    """Say why a program that is not seen to be a launch may start one, if it may."""
    texts, entry = [word.text for word in command.words], programs.entry_of(command)
    name = texts[entry or 0]
    files = sources.candidates(name, command.folder, script) if entry is not None else []
    code = "\n".join(map(sources.text_of, files))
    inline = " ".join([command.input, *(text for text in texts if " " in text)])
    starts_others = not files or any(sign in code for sign in spawning.SIGNS)
    if not os.path.basename(name).removesuffix(".py").strip(HOLE) or programs.runs_unknown(command):
        reason = "a program whose name only running can give"
    elif texts[:2] == ["wandb", "agent"]:
        reason = "a sweep's agent, which is given its launches when it runs"
    elif _trains(code) or _trains(inline):
        reason = "Python code that trains in a way that is not followed"
    elif starts_others and (shows_launch(f"{inline}\n{code}") or _is_handed_launch(script, command, code)):
        reason = "a program that is handed a launch, and is not followed"
    elif _is_handed_sampling(command, name) and (starts_others if files else not _is_idle(os.path.basename(name))):
        reason = "a program that is handed a sampling value, and is not followed"
    else:
        return None
    return Gap(reason, command.place)


def _is_idle(name: str) -> bool:
    """Whether the name of a program that is not on this disk shows that it does not train on samples."""
    return _IDLE.search(name) is not None and not re.search(r"(?<!sft_)train(?!\w*sft)", name)


@lru_cache(maxsize=16)
def _trains(code: str) -> bool:
    may_hold = any(end in code for end in ("Trainer(", "Config(", "_ppo("))  # much quicker than the pattern
    return may_hold and _TRAINS.search(code) is not None


@lru_cache(maxsize=16)
def shows_launch(text: str) -> bool:
    return _ANY_LAUNCH.search(_NOT_CODE.sub("", text)) is not None


def _is_handed_launch(script: Path, command: Command, code: str) -> bool:
    """Whether a program, its input or its source names a job file or a script that may lead to a launch."""
    texts = [word.text for word in command.words]
    names = [name for text in texts[:2] for name in _RECIPES.get(text, ())]
    names += _NAME.findall(" ".join([*texts, command.input, code]))
    files = filter(None, {paths.located(name, command.folder, script) for name in set(names)} - {script})
    return any(_leads_to_launch(file, sources.text_of(file)) for file in files)


def _leads_to_launch(file: Path, text: str) -> bool:
    return shows_launch(text) if file.suffix in (".yaml", ".yml", ".toml") else is_about_launches(file, text)


def _is_handed_sampling(command: Command, name: str) -> bool:
    """Whether a program has a sampling value among its arguments or, if it is the user's own, in its environment."""
    is_own = "/" in name or name.endswith(".py")
    variables = (each for each, value in command.environment.exported.items() if value is not None and is_own)
    return any(_SETTING.match(word.text[:200]) for word in command.words) or any(map(_SAMPLING.search, variables))


def unread(script: Path, line: int | None, gap: Gap) -> Launch:
    """Give a launch of which nothing is known."""
    return Launch("", str(script), line).with_unknown(arguments.unknown(gap, gap.place), *gap.place)


def without_launch(file: Path, lines: Iterable[tuple[int, str]]) -> Launch:
    """Give a launch of no framework, with the first sampling value in a file's numbered lines if they have one."""
    for number, line in lines:
        if match := SAMPLING_VALUE.search(line.partition("#")[0]):
            return Launch("", str(file), base={match[1].lower(): Leaf(Unknown("not in a launch"), str(file), number)})
    return Launch("", str(file))


def launches(script: Path, commands: Iterable[Command]) -> list[Launch]:
    """Give a launch of which nothing is known for each line that has such a command."""
    found: dict[tuple[int | None, Place], Launch] = {}
    for command in commands:
        if gap := command.unread:
            found.setdefault((command.line, gap.place), unread(script, command.line, gap))
    return list(found.values())


def in_text(script: Path, text: str) -> list[Launch]:
    """Give the launch that a script shows outside its comments and messages, where none was reached."""
    code = _NOT_CODE.sub("", text)
    shown = _LAUNCH.search(code)
    first = code.count("\n", 0, shown.start()) + 1 if shown else None
    lines = code.split("\n")[:first] if others.of_text(script, None, code) else []
    for number, line in enumerate(lines, 1):
        if other := line and others.of_text(script, number, line):
            return other
    return [Launch("", str(script), first).with_unknown(_NOT_REACHED, str(script), first)] if shown else []


def spawned(file: Path) -> Gap | None:
    """Find where a Python file may start a launch as another program."""
    text = sources.text_of(file)
    if any(sign in text for sign in spawning.SIGNS) and (
        shows_launch(re.sub(_BETWEEN_ITEMS, " ", text)) or _NAME.search(text)
    ):
        with suppress(Unreadable):
            return spawned_by(Code(file, source.parse(start_of(file), file)))
    return None


def spawned_by(code: Code) -> Gap | None:
    """Find where Python code starts other programs, if its text shows a launch or names a script that leads to one."""
    line, text = spawning.commands(code.module)
    files = filter(None, {paths.located(name, None, code.path) for name in _NAME.findall(text)}) if line else ()
    scripts = (sources.text_of(file) for file in files if KINDS.get(file.suffix) == "shell")
    if line and any(map(shows_launch, [text, *scripts])):
        return Gap("a program that Python code starts, with a command that is not followed", code.place(line))
    return None


def is_about_launches(script: Path, text: str) -> bool:
    """Whether a script, or one on this disk that it names, shows a launch; or whether it hands on a sampling value."""
    code = _NOT_CODE.sub("", text)
    files = {paths.located(name, None, script) for name in _NAME.findall(code)}
    named = map(sources.text_of, files)
    hands_on = any(_SAMPLING.search(line) and not _IDLE.search(f"{script.name} {line}") for line in code.split("\n"))
    return hands_on or any(map(shows_launch, [code, *named]))
