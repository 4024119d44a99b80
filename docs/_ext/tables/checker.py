"""The tables of `rl-sampling check`, from its own parser and constants."""

from rl_sampling.check import command
from rl_sampling.check.findings import PASSING, VERDICTS
from rl_sampling.read import document, inheritance, interpolation, scalars
from tables.parts import part, table


@part
def check_verdicts() -> str:
    rows = [[f"`{verdict}`", meaning, int(verdict not in PASSING)] for verdict, meaning in VERDICTS.items()]
    return table(["Verdict", "Meaning", "Exit"], rows)


@part
def check_options() -> str:
    rows = [
        [f"`{action.option_strings[0]}{f' {action.metavar}' if action.metavar else ''}`", action.help]
        for action in command.parser()._actions
        if action.option_strings and action.dest != "help"
    ]
    return table(["Option", "Effect"], rows)


@part
def check_limits() -> str:
    limits = {
        "Size of a file, also with its aliases expanded": f"{document.MAX_BYTES >> 20} MiB",
        "Nesting": f"{document.MAX_DEPTH} levels",
        "Keys and values in a file, with its aliases expanded": f"{document.MAX_NODES:,}",
        "Digits in an integer": scalars.MAX_DIGITS,
        "A chain of parents": f"{inheritance.MAX_CHAIN} files",
        "Parents of one file, in all": inheritance.MAX_PARENTS,
        "References behind one value": f"{interpolation.MAX_REFERENCES:,}",
        "Text behind one value": f"{interpolation.MAX_LENGTH:,} characters",
    }
    return table(["Limit", "Value"], limits.items())
