"""The builtins that read input and options into variables."""

import getopt
import re

from rl_sampling.read.shell import arithmetic
from rl_sampling.read.shell.assignments import NAME
from rl_sampling.read.shell.call import UNFOLLOWED, Call, Outcome
from rl_sampling.read.shell.scope import BLANKS
from rl_sampling.read.shell.state import Status
from rl_sampling.read.shell.words import (
    HOLE,
    OUTSIDE,
    Text,
    Value,
    after,
    fields,
    known,
    lines_of,
    spelled,
    uncounted,
)


def _options(call: Call, letters: str) -> tuple[dict[str, str], list[str]] | None:
    try:
        options, names = getopt.getopt(call.texts, letters)
    except getopt.GetoptError:
        return None
    return (dict(options), names) if all(map(NAME.fullmatch, names)) else None


def read(call: Call) -> Outcome:
    parsed, scope = _options(call, "rsea:d:i:n:N:p:t:u:"), call.state.scope
    if parsed is None:
        return UNFOLLOWED
    options, names = parsed
    record, status = _next_record(call, options)
    separators = known(call.state.get("IFS") or (Text(BLANKS, OUTSIDE),))
    if "-a" in options:
        found = None if record is None or separators is None else _fields(record, separators, count=0)
        outcome = call.assign(options["-a"], [(None, each) for each in ([(call.unknown,)] if found is None else found)])
        return status if outcome is True else outcome
    found = None if record is None or separators is None else _fields(record, separators if names else "", len(names))
    for at, name in enumerate(names or ["REPLY"]):
        call.assign(name, (call.unknown,) if found is None else found[at] if at < len(found) else ())
    if record is None and scope.input is not None:
        scope.input = (call.unknown,)
    return status


def _next_record(call: Call, options: dict[str, str]) -> tuple[Value | None, Status]:
    """Take a line off the input, or all of it for `-d ''`."""
    scope = call.state.scope
    if scope.input is None or options.keys() & {"-n", "-N", "-t", "-u"} or options.get("-d"):
        return None, None
    first, *rest = ([scope.input] if "-d" in options else lines_of(call.state.charged(scope.input))) or [()]
    if ("-d" not in options and HOLE in spelled(first)) or ("-r" not in options and "\\" in spelled(first)):
        return None, None
    scope.input = tuple(piece for line in rest for piece in line)
    last = first[-1] if first else None
    if "-d" not in options and isinstance(last, Text) and last.text.endswith("\n"):
        return (*first[:-1], Text(last.text[:-1], last.place)), True
    return first, False


def _fields(record: Value, separators: str, count: int) -> list[Value] | None:
    """Part a line as `read` does. The last of `count` fields has all the rest."""
    text, place = spelled(record), record[0].place if record and record[0] else OUTSIDE
    blanks = "".join(set(separators) & set(BLANKS))
    others = "".join(set(separators) - set(BLANKS))
    if not separators or (count == 1 and HOLE in text and not others):
        return [record]
    if HOLE in text or (blanks and others):
        return None
    text = text.strip(blanks)
    if count == 1 and not others:  # its lines keep their places
        start = after(record, len(spelled(record)) - len(spelled(record).lstrip(blanks)))
        return [_cut(start, len(text))]
    separator = f"[{re.escape(separators)}]{'+' if blanks else ''}"
    texts = [text] if count == 1 else re.split(separator, text, maxsplit=max(count - 1, 0))
    if others and text.endswith(tuple(others)) and count:
        return None
    return [(Text(each, place),) for each in (texts if texts[-1] else texts[:-1])]


def _cut(value: Value, length: int) -> Value:
    """Give the start of a known text."""
    kept: list[Text] = []
    for piece in value:
        if isinstance(piece, Text) and length > 0:
            kept.append(Text(piece.text[:length], piece.place))
            length -= len(piece.text)
    return tuple(kept)


def mapfile(call: Call) -> Outcome:
    parsed, scope = _options(call, "td:n:O:s:u:"), call.state.scope
    if parsed is None:
        return UNFOLLOWED
    text = known(scope.input) if scope.input is not None and list(parsed[0]) == ["-t"] else None
    lines: list[Value] = [(call.unknown,)]
    if text is not None:
        lines = [(Text(line, call.place),) for line in re.findall(r"(?m)^(?!\Z).*", text)]
    if scope.input is not None:
        scope.input = (call.unknown,) if text is None else ()
    return call.assign(parsed[1][0] if parsed[1] else "MAPFILE", [(None, line) for line in lines])


def getopts(call: Call) -> Outcome:
    state = call.state
    if len(call.arguments) < 2 or not NAME.fullmatch(call.texts[1]):
        return UNFOLLOWED
    letters, name = call.texts[:2]
    index = arithmetic.integer(spelled(state.get("OPTIND")) or "1")
    given = list(call.arguments[2:]) or fields(state.get("@"))
    if index and index > 0 and not uncounted(given[: index + 1]) and HOLE not in letters:
        word, following = [*given[index - 1 : index + 1], (), ()][:2]
        text = spelled(word)
        if text == "--" or not re.match(f"-.|{HOLE}", text):
            return _option_found(call, "?", (), index + 1 if text == "--" else index)
        if text[1:2].isalnum() and f"{text[1]}:" in letters and (text[2:] or following):
            return _option_found(call, text[1], after(word, 2) or following, index + (1 if text[2:] else 2))
        if len(text) == 2 and text[1].isalnum() and re.search(f"{text[1]}(?!:)", letters):
            return _option_found(call, text[1], (), index + 1)
    for each in (name, "OPTARG", "OPTIND"):
        state.set(each, (call.unknown,))
    return None


def _option_found(call: Call, letter: str, value: Value, index: int) -> bool:
    call.state.set(call.texts[1], (Text(letter, call.place),))
    call.state.set("OPTARG", value)
    call.state.set("OPTIND", (Text(str(index), call.place),))
    return letter != "?"
