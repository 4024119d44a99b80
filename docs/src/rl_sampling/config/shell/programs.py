"""Tell whether one command starts verl, NeMo-RL or TRL, and with what.

No wrapper's options are parsed. The program is the first module or Python file after a word that can run one, so it is
found behind `ray job submit`, `uv run`, `accelerate launch`, `torchrun`, `srun` and any other.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from rl_sampling.config import arguments, inputs, python
from rl_sampling.config.document import Leaf, Unknown, read_bytes
from rl_sampling.config.inheritance import Files
from rl_sampling.config.launch import Launch
from rl_sampling.config.overrides import Override
from rl_sampling.config.shell import paths
from rl_sampling.config.shell.interpreter import MENTIONING, Command
from rl_sampling.config.shell.words import HOLE, Place, Value, Word, first_gap, spelled
from rl_sampling.config.strays import TELLING
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.trl_trainers import of_entry

_RUNNER = re.compile(rf"(.*[/{HOLE}])?(python[\d.]*(\.sh)?|torchrun|accelerate|deepspeed|uv|coverage|trl)")
_RUNNER_MODULE = re.compile(r"torch\.|accelerate|deepspeed|coverage|debugpy|pdb")
_VERL = re.compile(r"(verl[./](trainer|experimental)|^recipe)[./].*main(?!_eval)")
_NEMO_RL = re.compile(r"examples/(nemo_gym/)?run_\w+\.py$")
#: NeMo-RL's scripts that sample nothing.
_NEMO_RL_OTHER = re.compile(r"sft|run_dpo|run_rm|xtoken|convert|tools/")
#: How NeMo-RL's scripts name the config that they load without `--config`.
_DEFAULT_CONFIG = re.compile(r'dirname\(__file__\),((?:\s*"[\w./-]+",)*\s*"[\w./-]+\.yaml")')
#: TRL's own commands and scripts.
_TRL = re.compile(r"(?:(?:.*/)?trl[./]scripts[./])?(grpo|rloo)|.*trl/scripts/(grpo|rloo)\.py")


def launches(files: Files, script: Path, command: Command, given: inputs.Given) -> list[Launch]:
    at = None if not command.words or command.words[0].text in MENTIONING else _entry(command.words)
    return [] if at is None else _Program(files, script, command, at, given).launches()


def vllm_server(command: Command) -> tuple[Override, ...] | None:
    """The flags of a command that starts vLLM's own server, if they are all known."""
    texts = [os.path.basename(word.text) for word in command.words]
    serves = ("vllm", "serve") in pairwise(texts) or "vllm.entrypoints.openai.api_server" in texts
    if not serves or texts[0] in MENTIONING:
        return None
    found = arguments.parse(command.words)
    # A config file of vLLM's may hold any flag.
    return None if found.unknown or found.flag("config") else tuple(found.flags)


def is_program(command: Command) -> bool:
    """Whether a command starts a Python program, of any framework or none."""
    return bool(command.words) and _entry(command.words) is not None


def _entry(words: Sequence[Word]) -> int | None:
    """The position of the module, the Python file or TRL's subcommand."""
    texts = [word.text for word in words]
    runner = next((at for at, text in enumerate(texts) if _RUNNER.fullmatch(text)), None)
    if runner is None and texts[0].endswith(".py"):
        return 0
    if runner is None and "-m" not in texts and not any(text == HOLE for text in texts):
        return None
    for at in range((runner or 0) + 1, len(texts)):
        before, text = os.path.basename(texts[at - 1]), texts[at]
        if before == "trl" or text.endswith(".py") or (before in ("-m", "--module") and not _RUNNER_MODULE.match(text)):
            return at
        if text.startswith("actor_rollout_ref."):  # the last word that is no setting must be the program
            return next((i for i in reversed(range(at)) if not re.match(r"-|[^=]*=", texts[i])), None)
    return None


class _Program:
    def __init__(self, files: Files, script: Path, command: Command, at: int, given: inputs.Given) -> None:
        self.files, self.script, self.command, self.given = files, script, command, given
        self.entry, self.arguments = command.words[at], arguments.parse(command.words[at + 1 :])
        self.start = Launch(
            "",
            str(script),
            command.line,
            overrides=tuple(self.arguments.overrides),
            unknown=tuple(self.arguments.unknown),
            entry=self.entry.text.replace(HOLE, "..."),
            folder=Path(command.folder or ""),
            environment={name: _exported(value) for name, value in command.exports.items()},
        )

    def launches(self) -> list[Launch]:
        name = self.entry.text
        if _VERL.search(name) or self._overrides("actor_rollout_ref."):
            return [self._verl()]
        file = self._located(name if name.endswith(".py") else f"{name.replace('.', '/')}.py")
        if file and (made := python.configs_in(file)):
            return [python.launch(self._trl() if each.parsed else self.start, each) for each in made]
        if own := _TRL.fullmatch(name):
            # `trl grpo` hands what it does not know to the launcher, which refuses it.
            passes_over = None if "scripts" in name else ""
            return [replace(self._trl(), entry=f"{(own[1] or own[2]).upper()}Config", passes_over=passes_over)]
        if self._is_nemo_rl():
            return [self._nemo_rl(file)]
        return [self._trl()] if self._is_trl(file) else []

    def _overrides(self, *sections: str) -> bool:
        return any(override.name.startswith(sections) for override in self.arguments.overrides)

    def _located(self, name: str) -> Path | None:
        return None if HOLE in name else paths.located(name, self.command.folder, self.script)

    def _configs_framework(self) -> str:
        flag = self.arguments.flag("config")
        file = self._located(flag.text) if flag and flag.text.endswith((".yaml", ".yml")) else None
        own = self.files.own(file) if file else None
        return inputs.framework_of(own, ()) if isinstance(own, dict) else ""

    def _is_nemo_rl(self) -> bool:
        name = self.entry.text
        if _NEMO_RL_OTHER.search(name) or self.arguments.flag(*arguments.TRL_FLAGS):
            return False
        if self._overrides("policy.generation.", "grpo."):
            return True
        framework = self._configs_framework() or self.given.framework
        if _NEMO_RL.search(name):
            return framework != "trl" and all(flag.name == "config" for flag in self.arguments.flags)
        return framework == "nemo-rl" and bool(self.arguments.flag("config") and re.search("run_|grpo|train", name))

    def _is_trl(self, file: Path | None) -> bool:
        """For a program whose own code makes no config. Evaluation scripts often have a `--use_vllm` too."""
        if file and not re.search(rb"(?i)trl|grpo|rloo", read_bytes(file)):
            return False
        flags = {flag.name for flag in self.arguments.flags}
        if self._configs_framework() == "trl" or flags >= {"num_generations", "use_vllm"}:
            return True
        is_asked = self.given.framework == "trl"
        trains = "train" in self.entry.text or flags & {
            "learning_rate",
            "per_device_train_batch_size",
            "beta",
            "deepspeed",
        }
        if flags.intersection(arguments.TRL_FLAGS):
            return is_asked or bool(trains or of_entry(self.entry.text))
        if of_entry(self.entry.text):
            return is_asked or bool(flags & {"model_name_or_path", "output_dir", "config"})
        return is_asked and bool(trains and flags & TELLING)

    def _with_config(self, launch: Launch, flag: Override) -> Launch:
        """The file that the script names, or else the one that the user gave in its place."""
        if place := self.command.written.get(paths.joined(self.command.folder, flag.text)):
            if not self.given.config:
                why = f"the config file {flag.text}, which line {place.line} writes to; give the result with --config"
                return _with_unknown(launch, Unknown(why), flag)
            flag = flag._replace(text=str(self.given.config.absolute()))
        if file := (None if flag.unknown else self._located(flag.text)) or self.given.config:
            own = inputs.launch_of(self.files, file, launch.overrides, launch.framework)
            return replace(launch, base=own.base, lineage=own.lineage, overrides=own.overrides)
        which = f"whose name is {flag.unknown.reason}" if flag.unknown else f"{flag.text}, which is not on this disk"
        return _with_unknown(launch, Unknown(f"the config file {which}; give it with --config"), flag)

    def _for_hydra(self, framework: str) -> Launch:
        """A program of the user's own may take other arguments too. The frameworks' do not."""
        is_upstreams = _VERL.search(self.entry.text) or _NEMO_RL.search(self.entry.text)
        for word in self.arguments.others if is_upstreams else ():
            cause = "a space follows the backslash" if word.text.isspace() else f"{word.text[:60]!r} is not KEY=VALUE"
            raise Unreadable(word.place.file, f"{cause}, so Hydra refuses the launch", word.place.line)
        sweeps = self.arguments.flag("m", "multirun")
        overrides = tuple(_in_sweep(each) if sweeps else each for each in self.start.overrides)
        return replace(self.start, framework=framework, overrides=overrides)

    def _verl(self) -> Launch:
        launch = self._for_hydra("verl")
        if self.entry.gap:
            return _with_unknown(launch, arguments.unknown(self.entry.gap, self.entry.place), self.entry.place)
        name = self.arguments.flag("config_name", "cn")
        folder = self.arguments.flag("config_path", "cp", "config_dir", "cd")
        for flag in (name, folder):
            if flag and flag.unknown:
                return _with_unknown(launch, flag.unknown, flag)
        stem, path = name.text.removesuffix(".yaml") if name else "", folder.text if folder else ""
        if name and os.path.isabs(path) and (file := self._located(f"{path}/{stem}.yaml")):
            launch = self._with_config(launch, name._replace(text=str(file.absolute())))
            path = str(file.absolute().parents[stem.count("/")])
        return replace(launch, config_name=stem, config_path=path)

    def _nemo_rl(self, program: Path | None) -> Launch:
        flag = self.arguments.flag("config") or self._default_config(program)
        launch = self._with_config(self._for_hydra("nemo-rl"), flag)
        return launch if launch.lineage else replace(launch, overrides=())  # they mean nothing without the config

    def _default_config(self, program: Path | None) -> Override:
        flag = Override("", "config", "", str(self.script), self.command.line)
        if program and (default := _DEFAULT_CONFIG.search(read_bytes(program).decode(errors="replace"))):
            return flag._replace(text=str(program.absolute().parent.joinpath(*re.findall(r'"(.*?)"', default[1]))))
        return flag._replace(unknown=Unknown(f"left to {self.start.entry}, and was not found there"))

    def _trl(self) -> Launch:
        flags = tuple(flag for flag in self.arguments.flags if flag.name != "config")
        launch = replace(self.start, framework="trl", form="flags", overrides=flags)
        config = self.arguments.flag("config")
        return self._with_config(launch, config) if config else launch


def _with_unknown(launch: Launch, why: Unknown, where: Override | Place) -> Launch:
    return replace(launch, unknown=(*launch.unknown, Leaf(why, where.file, where.line)))


def _in_sweep(override: Override) -> Override:
    if re.match(r"(range|choice)\(|[^\[{'\"$]*,", override.text):
        return override._replace(unknown=Unknown(f"each value of the sweep {override.text} in turn"))
    return override


def _exported(value: Value) -> str | Unknown:
    gap = first_gap(value)
    return Unknown(gap.reason) if gap else spelled(value)
