"""The results of launches that no adapter judges."""

from collections.abc import Collection
from dataclasses import replace

from rl_sampling.check.result import Described, Result
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.launch import Launch
from rl_sampling.read.strays import sampling_values

*_OTHERS, _LAST = (f"{SYSTEMS[name].name}'s" for name in FRAMEWORKS)
_LAYOUTS = f"{', '.join(_OTHERS)} or {_LAST}"


def without_settings(launch: Launch, ignore: Collection[str]) -> Result:
    """Skip a file in which no reader found its keys, unless it is another framework's or holds a sampling value."""
    if launch.other:
        return _of_other_framework(launch, ignore)
    for name, leaf in sampling_values(launch.base):
        message = f"This looks like a sampling value, in a layout that is not one of {_LAYOUTS}."
        fix = "check the config that the framework itself receives, or pass --ignore unknown-layout"
        finding = Described("unknown-layout", "unchecked", leaf.file, leaf.line, name, message, fix)
        return unchecked(Result(launch.file, "skipped"), finding, ignore)
    return Result(launch.file, "skipped")


def _of_other_framework(launch: Launch, ignore: Collection[str]) -> Result:
    leaves = {name: leaf for name, leaf in launch.base.items() if isinstance(leaf, Leaf)}
    written = {name: "unknown" if isinstance(leaf.value, Unknown) else leaf.value for name, leaf in leaves.items()}
    message = f"This is a launch of {launch.other}, which has no adapter."
    fix = "hold the written values against the linked table, then pass --ignore other-framework"
    finding = Described("other-framework", "unchecked", launch.file, launch.line, "", message, fix)
    return unchecked(Result(launch.file, "skipped", line=launch.line, written=written), finding, ignore)


def unchecked(result: Result, finding: Described, ignore: Collection[str]) -> Result:
    """Give a result its one finding, unless that is ignored."""
    if finding.id in ignore:
        return replace(result, notes=[f"Left out by --ignore: {finding.id}. Nothing was checked."])
    return replace(result, verdict="unchecked", findings=[finding])
