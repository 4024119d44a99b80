"""Turn an engine's sampler and the shared cases into rows. A target is ``engine@version``."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from conformance.probes import observe, rounded
from conformance.probes.draws import distribution
from conformance.probes.engine_inputs import LOGITS, Case

# Run before the cases and outside `observe`: if it raises, the probe no longer fits the engine.
ORDINARY = Case("", LOGITS, {"temperature": 0.8, "top_k": 3}, [0], [1])

Sample = Callable[[Case], int]
Logprobs = Callable[[Case, str | None], list[float]]


def probabilities(target: str, cases: Iterable[Case], sample: Sample) -> Iterator[dict]:
    """Yield the distribution from which ``sample`` draws its token, for each case."""
    if max(_sampled(sample, ORDINARY)) == 1:
        raise RuntimeError(f"{target} samples in a way that conformance.probes.draws does not recognise")
    for case in cases:
        row = observe(case.behaviour, "probabilities", _given(target, case), partial(_sampled, sample, case))
        yield row | {"ties": True} if case.ties and "result" in row else row


def reported(target: str, cases: Iterable[Case], modes: list[str | None], logprobs: Logprobs) -> Iterator[dict]:
    """Yield the ``logprobs`` of every token, as probabilities, for each case and mode."""
    for mode in modes:
        _reported(logprobs, ORDINARY, mode)
    for case in cases:
        for mode in modes:
            given = _given(target, case) | {"mode": mode}
            yield observe(case.behaviour, "reported", given, partial(_reported, logprobs, case, mode))


def effects(
    target: str, constraints: list[dict], sample: Sample, modes: Iterable[str | None] = (), logprobs: Logprobs = None
) -> Iterator[dict]:
    """Yield what each constraint does to the sampler and to each mode's logprobs: nothing, a cut or a shift.

    This is for the constraints whose numbers the adapters cannot give, because they depend on the tokenizer.
    """
    free = Case("constraints", LOGITS, {}, [0], [1])
    stages = {"applied": partial(_sampled, sample)} | {
        mode or "default": partial(_reported, logprobs, mode=mode) for mode in modes
    }

    def result(case: Case) -> dict[str, str]:
        return {name: _effect(stage(free), stage(case)) for name, stage in stages.items()}

    for params in constraints:
        given = {"target": target, "params": params, "modes": list(modes)}
        yield observe(free.behaviour, "effects", given, partial(result, replace(free, params=params)))


def keywords(target: str, names: Iterable[str]) -> dict:
    """Return the row that lists the public keys of an engine's sampling parameters."""
    public = sorted(name for name in names if not name.startswith("_"))
    return observe("other-keys", "keywords", {"target": target}, lambda: public)


def construct(function: Callable, **arguments: object) -> object:
    """Call ``function`` with those of the arguments that it takes in this release."""
    return function(**{name: arguments[name] for name in inspect.signature(function).parameters if name in arguments})


def _effect(before: list[float], after: list[float]) -> str:
    kept = sum(old for old, new in zip(before, after, strict=True) if new)
    if any(new and not math.isclose(new, old / kept, abs_tol=1e-5) for old, new in zip(before, after, strict=True)):
        return "shift"
    return "nothing" if all(after) else "cut"


def _sampled(sample: Sample, case: Case) -> list[float]:
    return rounded(distribution(partial(sample, case), len(case.logits)))


def _reported(logprobs: Logprobs, case: Case, mode: str | None) -> list[float]:
    return rounded(map(math.exp, logprobs(case, mode)))


def _given(target: str, case: Case) -> dict:
    history = {name: tokens for name, tokens in (("prompt", case.prompt), ("output", case.output)) if tokens}
    return {"target": target, "logits": case.logits, "params": case.params} | history
