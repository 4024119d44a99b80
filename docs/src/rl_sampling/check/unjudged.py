"""The results of launches that no adapter judges."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rl_sampling.check.result import Described, Result
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.launches.configs import is_about_rl
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.launch import Launch
from rl_sampling.read.secrets import HIDDEN, is_public
from rl_sampling.read.strays import sampling_values

*_OTHERS, _LAST = (f"{SYSTEMS[name].name}'s" for name in FRAMEWORKS)
_LAYOUTS = f"{', '.join(_OTHERS)} or {_LAST}"


def in_folder(launch: Launch) -> Launch:
    """Empty a file of no known layout unless it shows some sign of RL. A judge or a benchmark has a temperature too."""
    if launch.framework or launch.other or not launch.base or not launch.file:
        return launch
    return launch if is_about_rl(Path(launch.file)) else replace(launch, base={})


def without_settings(launch: Launch, ignore: Collection[str]) -> Result:
    """Skip a file in which no reader found its keys, unless it is another framework's or holds a sampling value."""
    if launch.other:
        return _of_other_framework(launch, ignore)
    for leaf in launch.unknown:
        message = f"This may start a launch that was not checked. It is {leaf.value.reason}."
        fix = "check what it starts by itself, then pass --ignore unknown-value"
        finding = Described("unknown-value", "unchecked", leaf.file, leaf.line, "", message, fix)
        return unchecked(Result(launch.file, "skipped", line=launch.line), finding, ignore)
    values = dict(sampling_values(launch.base))
    for name, leaf in values.items():
        message = f"This looks like a sampling value, in a layout that is not one of {_LAYOUTS}."
        fix = "check the config that the framework itself receives, or pass --ignore unknown-layout"
        finding = Described("unknown-layout", "unchecked", leaf.file, leaf.line, name, message, fix)
        return unchecked(Result(launch.file, "skipped", written=_written(values)), finding, ignore)
    return Result(launch.file, "skipped")


def _of_other_framework(launch: Launch, ignore: Collection[str]) -> Result:
    leaves = {name: leaf for name, leaf in launch.base.items() if isinstance(leaf, Leaf)}
    message = f"This is a launch of {launch.other}, which has no adapter."
    fix = "check the written values by hand, then pass --ignore other-framework"
    finding = Described("other-framework", "unchecked", launch.file, launch.line, "", message, fix)
    return unchecked(Result(launch.file, "skipped", line=launch.line, written=_written(leaves)), finding, ignore)


def _written(leaves: Mapping[str, Leaf]) -> dict[str, Any]:
    """Give the values, each hidden unless it is a number or a flag."""
    values = {name: leaf.value for name, leaf in leaves.items()}
    return {
        name: "unknown" if isinstance(value, Unknown) else value if is_public(str(value)) else HIDDEN
        for name, value in values.items()
    }


def unchecked(result: Result, finding: Described, ignore: Collection[str]) -> Result:
    """Give a result its one finding, unless that is ignored."""
    if finding.id in ignore:
        return replace(result, notes=[f"Left out by --ignore: {finding.id}. Nothing was checked."])
    return replace(result, verdict="unchecked", findings=[finding])
