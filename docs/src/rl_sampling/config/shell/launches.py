"""Find the launches of verl, NeMo-RL and TRL among a script's commands.

No wrapper's options are parsed. The program is the first module or Python file after a word that can run one, so it is
found behind `ray job submit`, `uv run`, `accelerate launch`, `torchrun`, `srun` and any other.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rl_sampling.config import arguments, inputs, python
from rl_sampling.config.arguments import Arguments
from rl_sampling.config.document import Leaf, Unknown, read_bytes
from rl_sampling.config.inheritance import Files
from rl_sampling.config.launch import Launch
from rl_sampling.config.overrides import Override
from rl_sampling.config.shell import paths
from rl_sampling.config.shell.interpreter import MENTIONING, Command, commands
from rl_sampling.config.shell.words import HOLE, Text, Word
from rl_sampling.errors import Unreadable
from rl_sampling.parameters import PARAMETERS, parameter_of

_RUNNER = re.compile(rf"(.*[/{HOLE}])?(python[\d.]*(\.sh)?|torchrun|accelerate|deepspeed|uv|coverage|{HOLE})")
_RUNNER_MODULE = re.compile(r"torch\.|accelerate|deepspeed|coverage|debugpy|pdb")
_VERL_ENTRY = re.compile(r"verl[./](trainer|experimental)[./].*main(?!_eval)|recipe[./].*main(?!_eval)")
_NEMO_ENTRY = re.compile(r"examples/(nemo_gym/)?run_(?!(vlm_)?sft|dpo|rm|xtoken)\w+\.py$")
#: How NeMo-RL's scripts name the config that they load without `--config`.
_DEFAULT_CONFIG = re.compile(r'dirname\(__file__\),((?:\s*"[\w./-]+",)*\s*"[\w./-]+\.yaml")')


def launches(files: Files, script: Path, extra: Sequence[Word], asked: str) -> list[Launch]:
    """Each different launch in a script that is called with the arguments `extra`."""
    found: dict[tuple[object, ...], tuple[Command, list[Launch]]] = {}
    for command in commands(script, [Text(word.text, word.place) for word in extra], os.environ):
        if command.refusal and any(not earlier.refusal for earlier, _ in found.values()):
            break
        key = command.folder, *(word.text for word in command.words)
        if key not in found and (own := _Program(files, script, command, asked).launches()):
            found[key] = command, own
        elif found and (note := _cut_off(command)):
            last = next(reversed(found.values()))[1]
            last[:] = [replace(launch, notes=(*launch.notes, note)) for launch in last]
    return [
        replace(launch, notes=(*launch.notes, *_notes(command, len(found))))
        for command, own in found.values()
        for launch in own
    ]


def _cut_off(command: Command) -> str | None:
    """A note on sampling settings that stand as a command of their own, after a comment or a missing backslash."""
    if not command.words or not re.match(r"--\w|[+~]*\w+\.[\w.]+=", command.words[0].text):
        return None
    given = arguments.parse(command.words)
    lost = [each for each in (*given.overrides, *given.flags) if parameter_of(each.name) in PARAMETERS]
    cause = f"a comment, a blank line or a missing backslash ends it before line {command.words[0].place.line}"
    return f"{lost[0].name} on line {lost[0].line} is not part of the launch: {cause}." if lost else None


def _notes(command: Command, count: int) -> Iterator[str]:
    if command.refusal:
        yield f"Called like this, the script exits on line {command.refusal.line}. It was read on from there."
    if command.doubt and count > 1:
        yield f"Whether this launch happens is {command.doubt.reason}."


def _entry(words: Sequence[Word]) -> int | None:
    """The position of the module, the Python file or TRL's subcommand."""
    texts = [word.text for word in words]
    if not texts or texts[0] in MENTIONING:
        return None
    for at, text in enumerate(texts):
        before = os.path.basename(texts[at - 1]) if at else ""
        runs = at == 0 or texts[0] == "-m" or any(map(_RUNNER.fullmatch, texts[:at]))
        is_module = before in ("-m", "--module") and not re.match(
            r"torch\.|accelerate|deepspeed|coverage|debugpy", text
        )
        if (before == "trl" and text in ("grpo", "rloo")) or (runs and (is_module or text.endswith(".py"))):
            return at
        if runs and at and text.startswith("actor_rollout_ref."):  # the program's name is in a variable
            return next((i for i in reversed(range(at)) if not re.match(r"-|[^=]*=", texts[i])), None)
    return None


class _Program:
    """One command, which may start a trainer."""

    def __init__(self, files: Files, script: Path, command: Command, asked: str) -> None:
        self.files, self.script, self.command, self.asked = files, script, command, asked

    def launches(self) -> list[Launch]:
        at = _entry(self.command.words)
        if at is None:
            return []
        entry, given = self.command.words[at], arguments.parse(self.command.words[at + 1 :])
        start = Launch(
            "",
            str(self.script),
            self.command.line,
            overrides=tuple(given.overrides),
            unknown=tuple(given.unknown),
            entry=entry.text.replace(HOLE, "..."),
            folder=Path(self.command.folder or ""),
            needs_input=bool(self.command.refusal),
        )
        if entry.gap and not entry.text.endswith(".py"):
            start = _with_unknown(start, Leaf(arguments.unknown(entry.gap, entry.place), *entry.place))
        names = (override.name for override in given.overrides)
        if _VERL_ENTRY.search(entry.text) or any(name.startswith("actor_rollout_ref.") for name in names):
            return [self._verl(start, given)]
        file = self._located(entry.text if entry.text.endswith(".py") else f"{entry.text.replace('.', '/')}.py")
        if file and (made := python.configs_in(file)):
            return [python.launch(self._trl(start, given) if each.parsed else start, each) for each in made]
        if trainer := re.fullmatch(r"(?:(?:.*/)?trl[./]scripts[./])?(grpo|rloo)(\.py)?", entry.text):
            return [replace(self._trl(start, given), entry=f"{trainer[1].upper()}Config")]
        framework = self._framework(entry.text, file, given)
        if framework == "nemo-rl":
            return [self._nemo_rl(start, given, file)]
        return [self._trl(start, given)] if framework == "trl" else []

    def _framework(self, entry: str, program: Path | None, given: Arguments) -> str:
        """The framework of a program whose own code does not tell."""
        trl_flags = {flag.name for flag in given.flags} & set(arguments.TRL_FLAGS)
        if trl_flags and (b"trl" in read_bytes(program) if program else self._is_trl(entry, trl_flags)):
            return "trl"
        if any(override.name.startswith(("policy.generation.", "grpo.")) for override in given.overrides):
            return "nemo-rl"
        if re.search(r"sft|dpo|run_rm|convert|tools/", entry):
            return ""
        config = given.flag("config")
        file = config and config.text.endswith((".yaml", ".yml")) and self._located(config.text)
        own = self.files.own(file) if file else None
        shown = inputs.framework_of(own, ()) if isinstance(own, dict) else ""
        if shown in ("trl", "nemo-rl") and (shown == "trl" or "run_" in entry or "grpo" in entry):
            return shown
        if _NEMO_ENTRY.search(entry):
            return "nemo-rl"
        return self.asked if re.search("grpo|rloo", entry, re.IGNORECASE) and self.asked != "verl" else ""

    def _is_trl(self, entry: str, flags: set[str]) -> bool:
        """Scripts that only evaluate or generate often have a `--use_vllm` too."""
        return flags != {"use_vllm"} or self.asked == "trl" or bool(re.search("grpo|rloo|train", entry))

    def _located(self, name: str) -> Path | None:
        return None if HOLE in name else paths.located(name, self.command.folder, self.script)

    def _with_config(self, launch: Launch, flag: Override) -> Launch:
        file = None if flag.unknown else self._located(flag.text)
        if file:
            own = inputs.launch_of(self.files, file, (), launch.framework)
            return replace(launch, base=own.base, lineage=own.lineage)
        why = f"whose name is {flag.unknown.reason}" if flag.unknown else f"{flag.text}, which is not on this disk"
        return _with_unknown(launch, Leaf(Unknown(f"the config file {why}"), flag.file, flag.line))

    def _verl(self, start: Launch, given: Arguments) -> Launch:
        launch = _for_hydra(replace(start, framework="verl"), given)
        name, folder = given.flag("config_name", "cn"), given.flag("config_path", "cp", "config_dir", "cd")
        for flag in (name, folder):
            if flag and flag.unknown:
                return _with_unknown(launch, Leaf(flag.unknown, flag.file, flag.line))
        stem, path = name.text.removesuffix(".yaml") if name else "", folder.text if folder else ""
        launch = replace(launch, config_name=stem, config_path=path)
        if name and os.path.isabs(path) and (file := self._located(f"{path}/{stem}.yaml")):
            launch = self._with_config(launch, name._replace(text=str(file.absolute())))
            return replace(launch, config_path=str(file.absolute().parents[stem.count("/")]))
        return launch

    def _nemo_rl(self, start: Launch, given: Arguments, program: Path | None) -> Launch:
        launch = _for_hydra(replace(start, framework="nemo-rl"), given)
        if flag := given.flag("config"):
            return self._with_config(launch, flag)
        default = program and _DEFAULT_CONFIG.search(read_bytes(program).decode(errors="replace"))
        if program and default:
            name = program.absolute().parent.joinpath(*re.findall(r'"(.*?)"', default[1]))
            return self._with_config(launch, Override("", "config", str(name), str(self.script), start.line))
        why = f"the default config of {start.entry}, which was not found; pass --config"
        return _with_unknown(launch, Leaf(Unknown(why), start.file, start.line))

    def _trl(self, start: Launch, given: Arguments) -> Launch:
        flags = tuple(flag for flag in given.flags if flag.name != "config")
        launch = replace(start, framework="trl", form="flags", overrides=flags)
        config = given.flag("config")
        return self._with_config(launch, config) if config else launch


def _with_unknown(launch: Launch, leaf: Leaf) -> Launch:
    return replace(launch, unknown=(*launch.unknown, leaf))


def _for_hydra(launch: Launch, given: Arguments) -> Launch:
    """Hydra stops at a word that is not an override."""
    for word in given.others:
        cause = "a space follows the backslash" if word.text.isspace() else f"{word.text[:60]!r} is not KEY=VALUE"
        raise Unreadable(word.place.file, f"{cause}, so Hydra refuses the launch", word.place.line)
    return launch
