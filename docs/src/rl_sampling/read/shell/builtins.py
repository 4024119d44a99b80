"""The builtins that set variables, options and arguments."""

import re
from collections.abc import Callable, Sequence

from rl_sampling.read.shell import arithmetic, assignments, conditions, paths, printing, reading
from rl_sampling.read.shell.call import UNFOLLOWED, Call, Outcome
from rl_sampling.read.shell.words import (
    HOLE,
    OUTSIDE,
    Text,
    array,
    fields,
    not_followed,
    output_of,
    spelled,
    uncounted,
)

#: The letters of `set` whose options are followed, and those that change no value.
_LETTERS = {"a": "allexport", "e": "errexit", "f": "noglob"}
_HARMLESS_LETTERS = "uxvETCmhbHo"
#: The same for long names, those of `shopt` among them.
_OPTIONS = [
    "allexport",
    "errexit",
    "noglob",
    "nullglob",
    "failglob",
    "dotglob",
    "globstar",
    "nocaseglob",
    "nocasematch",
    "lastpipe",
    "expand_aliases",
    "nounset",
    "xtrace",
    "verbose",
    "pipefail",
    "errtrace",
    "functrace",
    "noclobber",
    "monitor",
    "hashall",
    "notify",
    "history",
    "histexpand",
    "ignoreeof",
    "extglob",
    "inherit_errexit",
    "checkwinsize",
    "histappend",
    "huponexit",
    "execfail",
]


def _harmless(call: Call) -> Outcome:
    call.state.scope.write((output_of(call.place),))
    if call.name in ("wait", "hash") and "-p" in call.texts:
        return UNFOLLOWED
    return None


def _test(call: Call) -> Outcome:
    if call.name == "[" and call.texts[-1:] != ["]"]:
        return None
    return conditions.single(call.arguments[:-1] if call.name == "[" else call.arguments)


def _declare(call: Call) -> Outcome:
    return assignments.declare(call.state, call.name, call.arguments, call.place) or UNFOLLOWED


def _unset(call: Call) -> Outcome:
    return assignments.unset(call.state, call.arguments, call.place) or UNFOLLOWED


def _let(call: Call) -> Outcome:
    numbers = [arithmetic.calculate(text, call.state, call.place) for text in call.texts]
    return bool(numbers[-1]) if numbers and numbers[-1] is not None else None


def _cd(call: Call) -> Outcome:
    """Any folder is taken to exist where the script runs."""
    state, names = call.state, [text for text in call.texts if not re.fullmatch("-[LP-]", text)]
    here, stack = state.get("PWD"), fields(state.get("DIRSTACK"))
    if call.name == "popd":
        name = spelled(stack.pop()) if stack and not names and not uncounted(stack) else HOLE
    elif call.name == "pushd":
        name = names[-1] if names and not re.match("[-+]", names[-1]) else HOLE
        stack.append((Text("", OUTSIDE), *here))
    elif names in ([], ["-"]):
        name = spelled(state.get("OLDPWD" if names else "HOME")) or HOLE
    else:
        name = names[-1]
    folder = paths.joined(state.scope.folder, name)
    state.set("DIRSTACK", array(stack))
    state.set("OLDPWD", here)
    state.set("PWD", (not_followed("a folder", call.place) if HOLE in folder else Text(folder, OUTSIDE),))
    if call.name != "cd" or names == ["-"]:
        state.scope.write((output_of(call.place),))
    return True


def _shift(call: Call) -> Outcome:
    held, count = fields(call.state.get("@")), arithmetic.integer("".join(call.texts) or "1")
    if count is None or uncounted(held[:count]):
        call.state.set("@", (not_followed("a shift of unknown arguments", call.place), None))
        return None
    if 0 <= count <= len(held):
        call.state.set("@", array(held[count:]))
    return 0 <= count <= len(held)


def _set(call: Call) -> Outcome:
    rest = list(call.arguments)
    while rest and re.fullmatch("[-+][a-zA-Z]+", text := spelled(rest[0])):
        del rest[0]
        names = [_LETTERS.get(letter, "?") for letter in text[1:] if letter not in _HARMLESS_LETTERS]
        names += [spelled(rest.pop(0)) for _ in range(min(text.count("o"), len(rest)))]
        if not _switch(call, names, is_on=text[0] == "-"):
            return UNFOLLOWED
    if rest:
        call.state.set("@", array(rest[1:] if spelled(rest[0]) in ("--", "-") else rest))
    return True


def _shopt(call: Call) -> Outcome:
    letters = "".join(text for text in call.texts if text.startswith("-"))
    if "s" not in letters and "u" not in letters:
        return _harmless(call)
    names = [text for text in call.texts if not text.startswith("-")]
    return _switch(call, names, is_on="s" in letters) or UNFOLLOWED


def _switch(call: Call, names: Sequence[str], *, is_on: bool) -> bool:
    scope = call.state.scope
    scope.options = {**scope.options, **dict.fromkeys(names, is_on)}
    return all(name in _OPTIONS for name in names)


def _printf(call: Call) -> Outcome:
    is_stored = call.texts[:1] == ["-v"] and call.arguments[1:]
    if not is_stored and call.state.scope.output is None:
        return None
    text = printing.printf(call.arguments[2:] if is_stored else call.arguments, call.place)
    if is_stored:
        return call.assign(call.texts[1], (call.unknown,) if text is None else text)
    call.state.scope.write((output_of(call.place),) if text is None else text)
    return None


_HARMLESS = "wait kill ulimit umask type hash jobs disown bg fg times dirs caller help history unalias complete compgen"
BUILTINS: dict[str, Callable[[Call], Outcome]] = {
    **dict.fromkeys(_HARMLESS.split(), _harmless),
    **dict.fromkeys(["enable", "coproc", "fc", "bind", "logout", "suspend"], lambda call: UNFOLLOWED),
    **dict.fromkeys([":", "true", "false"], lambda call: call.name != "false"),
    **dict.fromkeys(["[", "test"], _test),
    **dict.fromkeys(["export", "local", "declare", "typeset", "readonly"], _declare),
    **dict.fromkeys(["cd", "pushd", "popd"], _cd),
    **dict.fromkeys(["mapfile", "readarray"], reading.mapfile),
    "unset": _unset,
    "let": _let,
    "shift": _shift,
    "set": _set,
    "shopt": _shopt,
    "printf": _printf,
    "read": reading.read,
    "getopts": reading.getopts,
}
