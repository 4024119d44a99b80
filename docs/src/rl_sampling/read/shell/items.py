"""The commands that `xargs`, `parallel` and `find -exec` make of their items."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from rl_sampling.read.shell.arithmetic import integer
from rl_sampling.read.shell.words import Gap, Place, Text, Value, known, spelled
from rl_sampling.read.shell.wrappers import Wrapped, Wrapper

#: The options of xargs that change how its input is parted.
_OTHER_INPUT = re.compile(r"-[0daLsEi]|--(null|delimiter|arg-file|max-lines|replace)")


def commands(
    wrapper: Wrapper, found: Wrapped, whole: Sequence[Value], given: Value | None, place: Place
) -> list[list[Value]]:
    """List the commands. An item that is not known is a gap in one of them."""
    unknown = Gap("an item that only running can give", place)
    own = [spelled(word) for word in whole[: len(whole) - len(found.command)]]
    mark = spelled(found.value("fills") or ())
    if own[0].endswith("find"):
        return list(_of_find(whole, unknown))
    if wrapper.takes == "items":
        command = list(takewhile(lambda word: not spelled(word).startswith(":::"), found.command))
        return [_filled(command, re.escape(mark) or r"\{\d*[/.#%]*\}", (unknown,)) or [*command, (unknown,)]]
    command = found.command or [(Text("echo", place),)]
    text = known(given) if given is not None and not any(map(_OTHER_INPUT.match, own)) else None
    size = integer(spelled(found.value("counts") or ()) or "999")
    if text is None or re.search(r"""['"\\]""", text) or not size:
        return [_filled(command, re.escape(mark or "{}"), (unknown,)) or [*command, (unknown,)]]
    if mark:
        lines = filter(None, map(str.lstrip, text.split("\n")))
        return [_filled(command, re.escape(mark), (Text(line, place),)) or command for line in lines]
    items: list[Value] = [(Text(item, place),) for item in text.split()]
    return [[*command, *items[at : at + size]] for at in range(0, len(items) or 1, size)]


def _of_find(whole: Sequence[Value], unknown: Gap) -> Iterator[list[Value]]:
    texts = [spelled(word) for word in whole]
    # What `-name '*.yaml'` gives is known by its ending.
    endings = [text[1:] for text in texts if re.fullmatch(r"\*\.\w+", text)]
    item = (unknown, Text(endings[0] if len(endings) == 1 else "", unknown.place))
    for at in (at for at, text in enumerate(texts) if text in ("-exec", "-execdir", "-ok")):
        if command := list(takewhile(lambda word: spelled(word) not in (";", "+"), whole[at + 1 :])):
            yield _filled(command, r"\{\}", item) or command


def _filled(command: Sequence[Value], mark: str, item: Value) -> list[Value]:
    """Put an item wherever the mark stands. The result is empty if it stands nowhere."""
    filled = [_in_word(word, mark, item) for word in command]
    return filled if any(re.search(mark, spelled(word)) for word in command) else []


def _in_word(word: Value, mark: str, item: Value) -> Value:
    filled: Value = ()
    for is_text, run in groupby(word, lambda piece: isinstance(piece, Text)):
        pieces = tuple(run)
        if is_text and pieces[0] and re.search(mark, spelled(pieces)):
            texts = [Text(text, pieces[0].place) for text in re.split(mark, spelled(pieces))]
            pieces = (texts[0], *(piece for text in texts[1:] for piece in (*item, text)))
        filled += pieces
    return filled
