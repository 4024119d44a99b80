"""How NeMo-RL's launches are recognised."""

import re
from dataclasses import replace

from rl_sampling.frameworks.nemo_rl.keys import NAME
from rl_sampling.frameworks.program import Program
from rl_sampling.frameworks.signs import JobScript, Signs
from rl_sampling.read.document import Unknown, read_bytes
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override

_EXAMPLE = re.compile(r"examples/(nemo_gym/)?run_\w+\.py$")
#: Its scripts that sample nothing.
_OTHER = re.compile(r"sft|run_dpo|run_rm|xtoken|convert|tools/")
#: How its scripts name the config that they load without `--config`.
_DEFAULT_CONFIG = re.compile(r'dirname\(__file__\),((?:\s*"[\w./-]+",)*\s*"[\w./-]+\.yaml")')


def _launches(program: Program) -> list[Launch]:
    if not _is_nemo_rl(program):
        return []
    if _EXAMPLE.search(program.entry.text):
        program.require_only_overrides()
    launch = program.for_hydra(NAME)
    launch = program.with_config(launch, program.arguments.flag("config") or _default_config(program, launch))
    return [launch if launch.lineage else replace(launch, overrides=())]  # they mean nothing without the config


def _is_nemo_rl(program: Program) -> bool:
    name = program.entry.text
    if _OTHER.search(name) or program.flagged:
        return False
    if program.overrides_in("policy.generation.", "grpo."):
        return True
    framework = program.config_shows or program.asked
    if _EXAMPLE.search(name):
        return framework in ("", NAME) and all(flag.name == "config" for flag in program.arguments.flags)
    return framework == NAME and bool(program.arguments.flag("config") and re.search("run_|grpo|train", name))


def _default_config(program: Program, launch: Launch) -> Override:
    """Give the `--config` that the program's own source falls back on."""
    flag = Override("", "config", file=str(program.script), line=launch.line)
    source = program.file
    if source and (default := _DEFAULT_CONFIG.search(read_bytes(source).decode(errors="replace"))):
        return flag._replace(text=str(source.absolute().parent.joinpath(*re.findall(r'"(.*?)"', default[1]))))
    return flag._replace(unknown=Unknown("left to the program, and was not found in its source"))


SIGNS = Signs(
    surely=_launches,
    launch=r"policy\.generation\.[\w.]{1,99}=|examples/(nemo_gym/)?run_grpo\w*\.py +[-\\]",
    words={"json": '"generation"'},
    job_scripts=(JobScript("ray.sub", "COMMAND", r"generation\.backend"),),
    needs_file=True,
)
