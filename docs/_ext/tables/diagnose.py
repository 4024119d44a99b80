"""The tables of `rl-sampling diagnose`: its options and limits."""

from rl_sampling.diagnose import command, decision, estimates, selection, signs, source, trend
from tables.parts import part, table


@part
def diagnose_options() -> str:
    options = [action for action in command.parser()._actions if action.option_strings and action.dest != "help"]
    rows = [[f"`{option.option_strings[0]} {option.metavar}`", option.help] for option in options]
    return table(["Option", "Meaning"], rows)


@part
def diagnose_limits() -> str:
    rows: list[list[object]] = [
        ["Longest line", f"{source.LINE_LIMIT >> 20} MiB"],
        ["Fewest tokens", decision.LEAST_TOKENS],
        ["Most tokens drawn for the tests; the metrics use all", f"{selection.CAPACITY:,}"],
        ["Standard errors by which a sign must stand out", estimates.SURE],
        ["Smallest difference in temperature that is named", f"{signs.LEAST_TEMPERATURE_STEP:.0%}"],
        ["Smallest share of the probability that a named cut drops", f"{signs.LEAST_MASS:.1%}"],
        ["Smallest penalty that is named, in logits", signs.LEAST_PENALTY],
        ["Largest mean gap that metrics alone clear", f"{trend.MOST_ROUNDING:.3f}"],
        ["Growth beyond that which is drift", f"{trend.GROWTH} times"],
    ]
    return table(["Limit", "Value"], rows)
