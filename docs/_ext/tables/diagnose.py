"""The tables of `rl-sampling diagnose`: its causes, options and limits."""

from rl_sampling.diagnose import command, decision, estimates, lines, selection, signs
from rl_sampling.diagnose.causes import CAUSES
from tables.parts import part, table


@part
def causes() -> str:
    rows = [[f"[`{cause.id}`](#{cause.id})", cause.meaning, int(not cause.sound)] for cause in CAUSES]
    return table(["Cause", "Meaning", "Exit code"], rows)


@part
def diagnose_options() -> str:
    options = [action for action in command.parser()._actions if action.option_strings and action.dest != "help"]
    rows = [[f"`{option.option_strings[0]} {option.metavar}`", option.help] for option in options]
    return table(["Option", "Meaning"], rows)


@part
def diagnose_limits() -> str:
    rows: list[list[object]] = [
        ["Longest line", f"{lines.LINE_LIMIT >> 20} MiB"],
        ["Fewest tokens", decision.LEAST_TOKENS],
        ["Most tokens drawn for the tests; the metrics use all", f"{selection.CAPACITY:,}"],
        ["Standard errors by which a sign must stand out", estimates.SURE],
        ["Smallest difference in temperature that is named", f"{signs.LEAST_TEMPERATURE_STEP:.0%}"],
        ["Smallest share of the probability that a named cut drops", f"{signs.LEAST_MASS:.1%}"],
        ["Smallest penalty that is named, in logits", signs.LEAST_PENALTY],
    ]
    return table(["Limit", "Value"], rows)
