"""Tell the checker's own options and files from the launch's overrides and flags."""

import argparse
import os
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import FRAMEWORKS, flag_names
from rl_sampling.launches.given import NO_SUCH_OPTION, Given
from rl_sampling.read import arguments, standard_input
from rl_sampling.read.kinds import KINDS, kind_of
from rl_sampling.read.overrides import Override
from rl_sampling.read.strays import TELLING

_TAKES_A_PATH = re.compile("config|deepspeed|dir|path|name|file|resume")


def parse(parser: argparse.ArgumentParser, texts: Sequence[str]) -> tuple[argparse.Namespace, list[Path], Given]:
    """The options, the files and folders, and what is given to each of them. All after `--` is for a script."""
    end = texts.index("--") if "--" in texts else len(texts)
    own, settings = _without_settings(texts[:end], parser._option_string_actions)
    options = parser.parse_intermixed_args(own)
    paths = [*map(_path, options.inputs)]
    has_script = any(kind_of(path) in ("shell", "python") for path in paths)
    if not has_script:
        paths = [*map(_path, [*options.config, *texts[end + 1 :]]), *paths]

    found = arguments.parse(arguments.typed(settings), flag_names)
    flag = next((text for text in settings if text.startswith("--")), "")
    flagged = _taker(found, options.target) if flag else ""
    if flag and not flagged and not has_script:
        raise Unreadable(flag, NO_SUCH_OPTION)
    config = _path(options.config[-1]) if has_script and options.config else None
    words = [*texts[end + 1 :], *settings]
    shared = {"config": config, "config-name": options.config_name, "config-path": options.config_path}
    for name, value in shared.items():  # a script may take these too
        words += [f"--{name}", str(value)] if value else []
    config_name = (options.config_name or "").removesuffix(".yaml")
    given = Given(
        words=words, overrides=found.settings, flag=flag, flagged=flagged, config=config, config_name=config_name
    )
    return options, paths, given


def _path(text: str) -> Path:
    return standard_input.PATH if text == "-" else Path(text)


def _taker(found: arguments.Arguments, target: str | None) -> str:
    """Name the framework that takes these flags: the one in `--target`, or else the first that they show."""
    for name, framework in FRAMEWORKS.items():
        if flags := framework.signs.flags:
            is_shown = found.flag(*TELLING, *flags.telling, *framework.signs.hints)
            if target.startswith(name) if target else is_shown:
                return name
    return ""


def _without_settings(texts: Sequence[str], options: Mapping[str, argparse.Action]) -> tuple[list[str], list[str]]:
    """The checker's own arguments, and the launch's: overrides, and other flags with their values."""
    own: list[str] = []
    settings: list[str] = []
    flag = ""
    for before, text in pairwise(["", *texts]):
        name = text.partition("=")[0]
        if before in options and options[before].nargs != 0:
            own.append(text)
        elif text.startswith("--") and name not in options:
            if close := get_close_matches(name, options, 1, 0.85):
                raise Unreadable(name, f"no such option; did you mean {close[0]}?")
            settings.append(text)
            flag = text if name == text else ""
        elif flag and name not in options and _is_value(flag, text, is_first=settings[-1] == flag):
            settings.append(text)
        else:
            is_override = not os.path.exists(text) and Override.parse(text)
            (settings if is_override else own).append(text)
            flag = ""
    return own, settings


def _is_value(flag: str, text: str, is_first: bool) -> bool:
    """Whether a flag takes this word. It stops at an override, and at a file to check that it has no use for."""
    if arguments.is_override_after(flag, text):
        return False
    is_file = os.path.splitext(text)[1] in KINDS or os.path.isdir(text) or text == "-"
    return not is_file or (is_first and bool(_TAKES_A_PATH.search(flag)))
