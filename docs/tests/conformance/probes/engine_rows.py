"""Turn an engine's sampler and the shared cases into rows."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from conformance.probes import observe, rounded
from conformance.probes.draws import distribution
from conformance.probes.engine_inputs import LOGITS, Case

# Run before the cases and outside `observe`: if it raises, the probe no longer fits the engine.
ORDINARY = Case("", LOGITS, {"temperature": 0.8, "top_k": 3}, [0], [1])


def probabilities(engine: str, cases: Iterable[Case], sample: Callable[[Case], int]) -> Iterator[dict]:
    """Yield the distribution from which ``sample`` draws its token, for each case."""

    def result(case: Case) -> list[float]:
        return rounded(distribution(partial(sample, case), len(case.logits)))

    if max(result(ORDINARY)) == 1:
        raise RuntimeError(f"{engine} samples in a way that conformance.probes.draws does not recognise")
    for case in cases:
        row = observe(case.behaviour, "probabilities", _given(engine, case), partial(result, case))
        yield row | {"ties": True} if case.ties and "result" in row else row


def reported(
    engine: str, cases: Iterable[Case], modes: list[str], logprobs: Callable[[Case, str], list[float]]
) -> Iterator[dict]:
    """Yield the ``logprobs`` of every token, as probabilities, for each case and mode."""

    def result(case: Case, mode: str) -> list[float]:
        return rounded(map(math.exp, logprobs(case, mode)))

    for mode in modes:
        result(ORDINARY, mode)
    for case in cases:
        for mode in modes:
            given = _given(engine, case) | {"mode": mode}
            yield observe(case.behaviour, "reported", given, partial(result, case, mode))


def _given(engine: str, case: Case) -> dict:
    history = {name: tokens for name, tokens in (("prompt", case.prompt), ("output", case.output)) if tokens}
    return {"engine": engine, "logits": case.logits, "params": case.params} | history
