"""From one of the command's arguments to its launches, whatever kind of file it is."""

import re
from dataclasses import replace
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import IN_TURN
from rl_sampling.launches.configs import framework_of, is_unrelated, launch_of
from rl_sampling.launches.given import NO_SUCH_OPTION, Given
from rl_sampling.read.document import SeveralDocuments
from rl_sampling.read.inheritance import Files
from rl_sampling.read.kinds import kind_of, start_of
from rl_sampling.read.launch import Launch
from rl_sampling.read.strays import NAMED, sampling_values

DUMPS = (".jsonl", ".npz")
#: What shows some text to be meant for a framework: a key about sampling, one of a config's sections, or a launch.
_SIGNS = [
    rf"""({NAMED}|vllm|generation|rollout)\w*["']?\s*[:=]""",
    r"(?m)^(defaults|policy|trainer|algorithm):",
    *(framework.signs.launch for framework in IN_TURN),
]


def launches(files: Files, path: Path | None, given: Given, *, named: bool = True) -> list[Launch]:
    """The launches in a file. `named` is false for one that was found in a folder, among other files."""
    kind = kind_of(path) if path else "yaml"
    if path and kind in ("shell", "python"):
        from rl_sampling.launches import scripts  # imported only when used

        return scripts.launches(files, path, kind, given, named=named)
    if path and path.suffix in DUMPS:
        raise Unreadable(path, "this is not a config; for logged logprobs, use `rl-sampling diagnose`")
    if path and not named and _is_other(files, path):
        return [] if kind == "json" else [Launch("", str(path))]
    if given.flag and framework_of(files.mapping(path) if path else {}, given.overrides) not in ("", given.flagged):
        raise Unreadable(given.flag, NO_SUCH_OPTION)
    launch = launch_of(files, path, given.overrides, given.flagged or given.framework)
    return [replace(launch, config_name=given.config_name, form="flags" if given.flag else launch.form)]


def _is_about_else(path: Path) -> bool:
    """Whether a file that cannot be parsed is text with no sign of sampling or of a framework."""
    text = start_of(path).decode(errors="replace")
    return bool(text) and "\0" not in text and not any(re.search(sign, text) for sign in _SIGNS)


def _is_other(files: Files, path: Path) -> bool:
    """Whether a file in a folder is plainly no config: a list, a manifest of several documents, or JSON data."""
    if path.suffix == ".toml":
        return is_unrelated(files, path)
    try:
        own = files.own(path)
    except SeveralDocuments as several:
        trees = (each for each in several.documents if isinstance(each, dict))
        return not any(framework_of(tree, ()) or any(sampling_values(tree)) for tree in trees)
    except Unreadable:
        return path.suffix == ".json" or _is_about_else(path)
    if not isinstance(own, dict) or is_unrelated(files, path):
        return True
    return path.suffix == ".json" and not framework_of(own, ())
