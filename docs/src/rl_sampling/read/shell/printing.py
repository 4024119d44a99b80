"""The few commands whose output is worked out. Each function gives None where it is not."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rl_sampling.read.shell.arithmetic import integer
from rl_sampling.read.shell.words import HOLE, Gap, Place, Text, Value, known, lines_of, opaque, spelled, uncounted

_MAX_NUMBERS, _MAX_PIECES = 1000, 10_000
_FORMAT = re.compile(r"(%.|\\.)", re.DOTALL)
_FIXED = {"%%": "%", r"\n": "\n", r"\t": "\t", r"\\": "\\"}
#: For each of printf's conversions, the words for which it is followed.
_PRINTED = {"%s": "(?s).*", "%d": "0|-?[1-9][0-9]*", "%q": rf'[ -"$-}}{HOLE}]+'}
_EDIT = re.compile(r"\s*s([/#|@:,])((?:(?!\1)[^\\\n]|\\.)+)\1((?:(?!\1)[^\\\n]|\\.)*)\1(g?)\s*(?:;|$)")
#: The patterns of sed's that are followed: plain text and `.`, with one `.*`, between `^` and `$`.
_LITERAL = r"(?:[^\\*\[\]^$+?(){}|]|\\[./*\[\]$])"
_PLAIN_PATTERN = re.compile(rf"\^?{_LITERAL}*+(?:(?<=[^\\]\.)\*{_LITERAL}*+)?\$?")
#: With `-E`, also one choice of words at the end of the line.
_LAST_CHOICE = re.compile(r"\([\w|-]+\)(?=\$$)")


def echo(arguments: Sequence[Value], place: Place) -> Value | None:
    options = ""
    while arguments and re.fullmatch("-[neE]+", spelled(arguments[0])):
        options, arguments = options + spelled(arguments[0]), arguments[1:]
    text = tuple(piece for word in arguments for piece in (Text(" ", place), *word))[1:]
    if "e" in options and "\\" in spelled(text):
        return None
    return text if "n" in options else (*text, Text("\n", place))


def printf(arguments: Sequence[Value], place: Place) -> Value | None:
    arguments = arguments[1:] if arguments and spelled(arguments[0]) == "--" else arguments
    form, rest = known(arguments[0]) if arguments else None, list(reversed(arguments[1:]))
    if form is None or form.startswith("-") or uncounted(rest):
        return None
    text: list[Text | Gap | None] = []
    while len(text) < _MAX_PIECES:
        left = len(rest)
        for at, part in enumerate(_FORMAT.split(form)):
            if not at % 2 or part in _FIXED:
                text += (Text(_FIXED.get(part, part), place),)
                continue
            word = rest.pop() if rest else ()
            if part not in _PRINTED or not re.fullmatch(_PRINTED[part], spelled(word)):
                return None
            text += map(_quoted, word) if part == "%q" else word
        if len(rest) in (0, left):
            return tuple(text)
    return None


def _quoted(piece: Text | Gap | None) -> Text | Gap | None:
    if isinstance(piece, Text):
        return Text(re.sub(r"[^\w./:=+@%-]", r"\\\g<0>", piece.text), piece.place)
    return piece and opaque(piece)


def without(pattern: str, text: Value | None) -> Value | None:
    """Drop the lines that start with a pattern."""
    if text is None or known(text) is None:
        return None
    return tuple(piece for each in lines_of(text) if not re.match(pattern, spelled(each)) for piece in each)


def line(command: list[str], folder: str | None) -> str | None:
    """Give the output of a command with which a script counts, or finds its own folder and its config."""
    if HOLE in "".join(command):
        return None
    match [word for word in command if word != "--"]:
        case ["dirname", path]:
            return os.path.dirname(path.rstrip("/") or path[:1]) or "."
        case ["basename", path, *suffix] if len(suffix) < 2 and not path.startswith("-"):
            name = os.path.basename(path.rstrip("/"))
            return name.removesuffix("".join(suffix)) or name or None
        case ["seq", *numbers] if 0 < len(numbers) < 4:
            return _sequence(numbers)
        case _ if folder is None:
            return None
        case ["pwd"] | ["pwd", "-P" | "-L"]:
            return folder
        case ["realpath", path] | ["readlink", "-f", path]:
            return os.path.realpath(os.path.join(folder, path))
        case ["git", "rev-parse", "--show-toplevel"]:
            return _repository(Path(folder))
        case ["git", "-C", path, "rev-parse", "--show-toplevel"]:
            return _repository(Path(folder, path))
    return None


def _sequence(texts: list[str]) -> str | None:
    numbers = [number for number in map(integer, texts) if number is not None]
    if len(numbers) < len(texts):
        return None
    first, step, last = numbers if numbers[2:] else (numbers[0] if numbers[1:] else 1, 1, numbers[-1])
    listed = range(first, last + (1 if step > 0 else -1), step) if step else ()
    return "\n".join(map(str, listed)) if 0 < len(listed) <= _MAX_NUMBERS else None


def _repository(folder: Path) -> str | None:
    return next((str(above) for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)


def sed(program: str, text: Value, *, is_extended: bool) -> Value | None:
    """Apply a program of plain replacements, such as `s/OLD/new/g`. Each line keeps its place."""
    if HOLE in program or not re.fullmatch(f"(?:{_EDIT.pattern})+", program):
        return None
    lines = lines_of(text)
    for _, pattern, written, every in _EDIT.findall(program):
        replacement = re.sub(r"\\([/#|@:,$.])", r"\1", written)
        plain = _LAST_CHOICE.sub("", pattern) if is_extended else pattern
        if not _PLAIN_PATTERN.fullmatch(plain) or re.search(r"[&\\]", replacement) or pattern in ("^$", ".*"):
            return None
        if any(isinstance(piece, Gap) for piece in text):
            return None
        lines = [_replaced(each, pattern, replacement, count=0 if every else 1) for each in lines]
    return tuple(piece for each in lines for piece in each)


def _replaced(line: Value, pattern: str, replacement: str, count: int) -> Value:
    text, end, _ = spelled(line).partition("\n")
    new = re.sub(pattern, lambda _: replacement, text, count=count)
    return line if new == text or not line[0] else (Text(new + end, line[0].place),)
