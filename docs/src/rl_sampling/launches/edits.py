"""What a script's writes do to a launch: to its configs, its program, and the framework's source."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch
from rl_sampling.read.shell.command import Overwrite
from rl_sampling.read.shell.words import HOLE

_PACKAGES = "|".join([*(each.name.replace("-", "_") for each in IN_TURN), "vllm", "sglang", "transformers"])
_IN_PACKAGE = re.compile(rf"(?:^|[/{HOLE}])(?:{_PACKAGES})(?:-[\w.]+)?/(?P<rest>.*)")
#: The files and folders of a package that can bear on sampling.
_BEARING = re.compile(r"rollout|actor|train|sampl|generat|worker|polic|engine|config|logit|logprob|algo|loss|serv|func")
_NOT_THE_PACKAGE = re.compile(r"(^|/)(examples?|tests?|docs|outputs?|logs?|checkpoints?|ckpts?|data|wandb)/")


def applied(launch: Launch, changes: Iterable[Overwrite], settled: Collection[Path]) -> Launch:
    """Add each write that may have changed a file which the launch reads.

    :param settled: Configs whose text is known in spite of these writes.
    """
    real = {os.path.realpath(file) for file in settled}
    configs = [file for file in launch.lineage if not real or os.path.realpath(file) not in real]
    for change in changes if launch.framework else ():
        where = change.place
        if what := _input(launch, change, configs):
            launch = launch.with_unknown(
                Unknown(f"a write to {what}, before the launch is sure to have read it"), *where
            )
        elif _is_code(launch, change):
            leaf = Leaf(Unknown("a write to code that the launch may run"), *where)
            launch = replace(launch, own_code=tuple(dict.fromkeys([*launch.own_code, leaf])))
    return replace(launch, unknown=tuple(dict.fromkeys(launch.unknown)))


def _input(launch: Launch, change: Overwrite, configs: Iterable[Path]) -> str:
    """Name the input of a launch that a write may have changed, if any."""
    name = os.path.basename(change.path)
    if not name.endswith((".yaml", ".yml", ".json", ".py", HOLE)):
        return ""
    if any(map(change.touches, configs)) or (not launch.lineage and name == f"{launch.config_name}.yaml"):
        return "its config"
    if launch.program and change.touches(launch.program):
        return "its program"
    inside = _IN_PACKAGE.search(change.path)
    if inside and re.search(r"(^|/)configs?/.*\.yaml$", inside["rest"]) and not _NOT_THE_PACKAGE.search(inside["rest"]):
        return "the framework's own configs" if launch.form == "overrides" and not launch.lineage else ""
    return "a checkpoint's generation_config.json" if name == "generation_config.json" else ""


def _is_code(launch: Launch, change: Overwrite) -> bool:
    """Whether a write is to the source of a framework or an engine, or to a module that the program imports."""
    folder, name = os.path.split(change.path)
    if name == HOLE:  # any file below a folder
        is_package = re.search(rf"[/{HOLE}](?:{_PACKAGES})(/(?:{_BEARING.pattern})\w*)*$", folder) is not None
        is_backup = bool(change.original) and HOLE in folder
        return (is_package or folder == HOLE) and not is_backup
    if not name.endswith(".py"):
        return False
    is_plain_folder = HOLE not in folder and os.path.isdir(folder) and not os.path.exists(f"{folder}/__init__.py")
    if not is_plain_folder and (inside := _IN_PACKAGE.search(change.path)):
        rest = inside["rest"]
        return not _NOT_THE_PACKAGE.search(rest) and (HOLE in rest or _BEARING.search(rest) is not None)
    imported = rf"(?m)^[ \t]*(from|import) .*\b{re.escape(name.removesuffix('.py'))}\b".encode(errors="replace")
    is_copy_elsewhere = change.original and HOLE in change.path
    return bool(launch.program and not is_copy_elsewhere and re.search(imported, start_of(launch.program)))
