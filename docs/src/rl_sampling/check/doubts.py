"""What to try in place of a value or a checkpoint that is not known, and what the trials then show."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from rl_sampling.check.findings import Finding, verdict_of
from rl_sampling.frameworks.settings import Settings
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.read.checkpoint import Checkpoint

#: The most combinations of unknown switches that are tried, to see whether they matter.
MAX_TRIALS = 512
#: An ordinary checkpoint. Published ones seldom set other keys, so those get only a note.
CHECKPOINT = Checkpoint(
    "", {name: PARAMETERS[name].ordinary for name in ("temperature", "top_p", "top_k", "repetition_penalty")}
)
#: One value for each unknown key, in their order.
Values = tuple[Any, ...]


def values_to_try(settings: Settings[Any]) -> list[Values]:
    """List each combination of the unknown switches, with all the unknown numbers off and then on.

    The list is empty where some unknown could be anything.
    """
    choices = {key: _choices(key, settings) for key in settings.unknown}
    switches = {key: own for key, own in choices.items() if own}
    numbers = {key: _numbers(key, settings) for key in choices if key not in switches}
    if not all(numbers.values()) or prod(map(len, switches.values())) > MAX_TRIALS:
        return []
    together = list(zip(*numbers.values(), strict=True)) or [()]
    trials = []
    for of_numbers, of_switches in product(together, product(*switches.values())):
        chosen = dict(zip([*numbers, *switches], [*of_numbers, *of_switches], strict=True))
        trials.append(tuple(chosen[key] for key in choices))
    return list(dict.fromkeys(trials))


def _choices(key: str, settings: Settings[Any]) -> tuple[Any, ...]:
    return settings.keys[key].choices if key in settings.keys else ()


def _numbers(key: str, settings: Settings[Any]) -> tuple[Any, ...]:
    """Give a sampling key's off value, an ordinary one, and that of another key for the same parameter."""
    parameter = PARAMETERS.get(parameter_of(key))
    if key not in settings.keys or parameter is None or parameter.ordinary is None:
        return ()
    off = settings.keys[key].off
    known = {other: value for other, value in settings.values.items() if other not in settings.unknown}
    echoes = (value for other, value in known.items() if parameter_of(other) == parameter.name)
    return parameter.neutral if off is REMOVE else off, parameter.ordinary, next(echoes, parameter.ordinary)


def deciding(settings: Settings[Any], trials: Mapping[Values, list[Finding]]) -> list[str]:
    """List the unknown keys that could change the verdict. A number always could, since not all are tried."""
    unknown = list(settings.unknown)
    found = [key for index, key in enumerate(unknown) if not _choices(key, settings) or _decides(index, trials)]
    return found if trials else found or unknown


def _decides(index: int, trials: Mapping[Values, list[Finding]]) -> bool:
    """Whether two trials that differ in this one value alone have different verdicts."""
    outcomes = {(values[:index] + values[index + 1 :], verdict_of(found)) for values, found in trials.items()}
    return len(outcomes) > len({others for others, _ in outcomes})


def agree(trials: Sequence[list[Finding]]) -> bool:
    return all(_kinds(found) == _kinds(trials[0]) for found in trials)


def held(trials: Sequence[list[Finding]]) -> list[Finding]:
    """Give the first trial's findings if every trial has its verdict, and otherwise those that all of them have."""
    if not trials:
        return []
    if len({verdict_of(found) for found in trials}) == 1:
        return trials[0]
    shared = set.intersection(*map(_kinds, trials))
    return [finding for finding in trials[0] if (finding.verdict, finding.id) in shared]


def _kinds(findings: list[Finding]) -> set[tuple[str, str]]:
    return {(finding.verdict, finding.id) for finding in findings}


def of_value(key: str, settings: Settings[Any]) -> Finding:
    message = f"The verdict depends on this value, which is {settings.unknown[key].reason}."
    return Finding("unchecked", "unknown-value", key, message, is_doubt=True)


def of_checkpoint(inherited: Collection[str], *, is_named: bool) -> Finding:
    names = ", ".join(name for name in CHECKPOINT.values if name in inherited)
    lack = "was not found on this disk" if is_named else "is not named"
    message = (
        f"This run takes {names} from the checkpoint's generation_config.json, and the checkpoint {lack}. "
        "Values such as Qwen's and Llama's would change the answer."
    )
    return Finding("unchecked", "unknown-checkpoint", "--generation-config", message, is_doubt=True)
