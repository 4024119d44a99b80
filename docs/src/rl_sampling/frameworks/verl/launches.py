"""How verl's launches are recognised."""

import os
import re
from dataclasses import replace

from rl_sampling.frameworks.program import Program
from rl_sampling.frameworks.signs import Signs
from rl_sampling.frameworks.verl.entry import OWN_CONFIGS
from rl_sampling.frameworks.verl.keys import NAME
from rl_sampling.read import arguments
from rl_sampling.read.launch import Launch

_OWN_PROGRAM = re.compile(r"(verl[./](trainer|experimental)|^recipe)[./].*main(?!_eval)")


def _launches(program: Program) -> list[Launch]:
    if _OWN_PROGRAM.search(program.entry.text):
        program.require_only_overrides()
    elif not program.overrides_in("actor_rollout_ref."):
        return []
    return [_with_config(program, program.for_hydra(NAME))]


def _with_config(program: Program, launch: Launch) -> Launch:
    """Add the config that Hydra's flags name. One at a relative path is found later, from the entry point's folder."""
    entry = program.entry
    if entry.gap:
        return launch.with_unknown(arguments.unknown(entry.gap, entry.place), *entry.place)
    name = program.arguments.flag("config_name", "cn")
    folder = program.arguments.flag("config_path", "cp", "config_dir", "cd")
    for flag in (name, folder):
        if flag and flag.unknown:
            return launch.with_unknown(flag.unknown, flag.file, flag.line)
    stem = name.text.removesuffix(".yaml") if name else ""
    path = folder.text if folder else ""
    if name and os.path.isabs(path) and (file := program.located(f"{path}/{stem}.yaml")):
        launch = program.with_config(launch, name._replace(text=str(file.absolute())))
        path = str(file.absolute().parents[stem.count("/")])
    return replace(launch, config_name=stem, config_path=path)


SIGNS = Signs(
    surely=_launches,
    launch=r"actor_rollout_ref\.[\w.]{1,99}=|-m +verl\.trainer\.main_ppo",
    words={"json": '"actor_rollout_ref"'},
    own_sections=("actor_rollout_ref",),
    top_level=("actor_rollout_ref", "trainer", "algorithm"),
    hydra_configs=OWN_CONFIGS,
)
