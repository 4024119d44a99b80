"""The launches of a shell script or a Python file. Neither is ever run or imported."""

import re
from dataclasses import replace
from pathlib import Path

from rl_sampling.config import arguments, python
from rl_sampling.config.document import COMMAND_LINE, Leaf, Unknown, read_bytes
from rl_sampling.config.inheritance import Files
from rl_sampling.config.inputs import Given, with_flags
from rl_sampling.config.launch import Launch
from rl_sampling.errors import Unreadable
from rl_sampling.parameters import PARAMETERS, parameter_of

#: Text by which a shell script shows a launch, even where that cannot be followed.
SIGNS = {
    "verl": rb"actor_rollout_ref\.\w+[\w.]*=|-m +verl\.trainer\.main_ppo",
    "nemo-rl": rb"policy\.generation\.[\w.]+=|uv run .*run_grpo",
    "trl": rb"--num[_-]generations|\btrl +(grpo|rloo)",
}


def launches(files: Files, path: Path, is_python: bool, given: Given, named: bool) -> list[Launch]:
    """`named` is false for a file that was found in a folder, which gives none unless it starts a trainer."""
    found = _of_python(files, path, given, named) if is_python else _of_shell(files, path, given, named)
    if given.framework and found and all(launch.framework != given.framework for launch in found):
        raise Unreadable(path, f"this launches {found[0].framework}, but --target names {given.framework}")
    found = [launch for launch in found if given.framework in ("", launch.framework)]
    return found or ([_without_launch(path)] if named else [])


def _of_python(files: Files, path: Path, given: Given, named: bool) -> list[Launch]:
    found = []
    for config in python.configs_in(path):
        start = with_flags(files, Launch("trl", str(path), config.line), given)
        if config.parsed and not start.overrides and not start.base:
            if not named:
                continue
            why = "a flag that this parser reads; add the launch's flags or --config to this command"
            start = replace(start, unknown=(Leaf(Unknown(why), str(path), config.line),))
        launch = python.launch(start, config)
        settling = [
            override for override in start.overrides if not config.parsed or override.name in dict(config.later)
        ]
        found.append(replace(launch, overrides=(*launch.overrides, *settling)))
    return found


def _of_shell(files: Files, path: Path, given: Given, named: bool) -> list[Launch]:
    from rl_sampling.config.shell import launches as shell  # only a shell script needs tree-sitter

    try:
        found = shell.launches(files, path, arguments.typed(given.words), given.framework)
    except Unreadable:
        if named or _sign(path):
            raise
        return []
    if not found and (sign := _sign(path)):
        why = "on this line, which no launch that could be followed takes"
        return [Launch(sign[0], str(path), sign[1], unknown=(Leaf(Unknown(why), str(path), sign[1]),))]
    return [_settled(launch, given) for launch in found if named or not _is_template(launch)]


def _is_template(launch: Launch) -> bool:
    """A launch that is handed its config by whoever calls the script, and has no sampling of its own."""
    has_sampling = any(parameter_of(override.name) in PARAMETERS for override in launch.overrides)
    return launch.needs_input and bool(launch.unknown) and not launch.base and not has_sampling


def _sign(path: Path) -> tuple[str, int] | None:
    """The framework that a script shows outside its comments and messages, and the line."""
    for number, line in enumerate(read_bytes(path).splitlines(), 1):
        if not re.match(rb"\s*(#|echo )", line):
            for framework, sign in SIGNS.items():
                if re.search(sign, line):
                    return framework, number
    return None


def _settled(launch: Launch, given: Given) -> Launch:
    """An argument that the script does not pass on counts only where it gives a value that is not known."""
    passed = {override.name for override in launch.overrides if override.file == COMMAND_LINE}
    last = {override.name: override for override in launch.overrides}
    for override in given.overrides:
        if override.name in passed:
            continue
        if launch.form == "keywords" or (override.name in last and last[override.name].unknown):
            prefix = "++" if launch.form == "overrides" else ""
            launch = replace(launch, overrides=(*launch.overrides, override._replace(prefix=prefix)))
        elif last.get(override.name, override)[:3] != override[:3] or override.name not in last:
            note = f'The script does not pass {override.name} on to this launch, as it would with "$@".'
            launch = replace(launch, notes=(*launch.notes, note))
    return launch


def _without_launch(path: Path) -> Launch:
    """Its sampling values, if it has any, are in no layout that is known."""
    setting = re.compile(rf"""^[^#]*?\b({"|".join(PARAMETERS)})(["']?\s*[=:]| +[\d$"])""")
    for number, line in enumerate(read_bytes(path).decode(errors="replace").split("\n"), 1):
        if match := setting.match(line):
            return Launch("", str(path), base={match[1]: Leaf(Unknown("not in a launch"), str(path), number)})
    return Launch("", str(path))
