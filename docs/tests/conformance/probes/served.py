"""The request bodies and checkpoints that show what a server does with omitted, null and odd fields."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from conformance.probes import observe
from conformance.probes.engine_inputs import ADDITIVE, FIVE

CHECKPOINT = {"temperature": 0.6, "top_k": 7, "top_p": 0.85, "min_p": 0.02, "repetition_penalty": 1.3}
NEUTRAL = {"temperature": 1.0, "top_k": -1, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
FILTERED = {"temperature": 0.8, "top_k": 50, "top_p": 0.9, "min_p": 0.05, "repetition_penalty": 1.1}

INHERITING = [
    {},
    dict.fromkeys(FIVE),
    NEUTRAL,
    {"temperature": 1.0, "top_p": 1.0},
    {"temperature": 0},
    {"top_k": 0},
    {"top_k": None},
]
ODD = [
    *({"top_k": value} for value in ("50", 50.0, True, 2.5, "many", -2)),
    *({"temperature": value} for value in ("0.8", 1e-7, -1, 2.5)),
    *({"top_p": value} for value in (0, 1.5)),
    {"min_p": 1.5},
    {"repetition_penalty": 0},
    *({name: value} for name in ADDITIVE for value in (0.5, "0.5", 2.5)),
    {"suppress_tokens": [0]},
    {"do_sample": False},
]
OTHER_CHECKPOINTS = [
    {},
    {"top_k": 40},
    {"top_k": None, "top_p": 0.8},
    {"do_sample": False},
    {"do_sample": False, "temperature": 0.6},
    {"do_sample": True, "temperature": 0.0},
    {"presence_penalty": 1.5, "frequency_penalty": 0.5},
]
# From temperature alone, in its first releases, to pull request 5418, which merges `generation_kwargs` over all five.
ASYNC_PAYLOADS = [
    {"temperature": 0.7},
    {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "repetition_penalty": 1.0},
    FILTERED,
    NEUTRAL | {"top_k": 0},
    NEUTRAL | {"top_k": 0, "min_p": None},
    FILTERED | {"presence_penalty": 0.5, "seed": 7},
]

Requests = Iterable[tuple[dict, dict | None]]


def omitted_fields() -> Requests:
    """Yield each body with the checkpoint's ``generation_config.json``, or None where it has none."""
    yield from ((body, checkpoint) for body in INHERITING for checkpoint in (None, CHECKPOINT))
    yield from ((body, None) for body in ODD)
    yield from (({}, checkpoint) for checkpoint in OTHER_CHECKPOINTS)


def async_payloads() -> Requests:
    """Yield each shape of payload that TRL's async trainer sends, with and without a checkpoint."""
    return ((body, checkpoint) for body in ASYNC_PAYLOADS for checkpoint in (None, CHECKPOINT))


def rows(
    target: str, behaviour: str, requests: Requests, serve: Callable[[dict, str], object], **options: str
) -> Iterator[dict]:
    """Yield the sampling parameters that ``serve`` builds from a body and a model folder."""

    def result(body: dict, checkpoint: dict | None) -> dict:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config.json").write_text('{"model_type": "gpt2"}', encoding="utf-8")
            if checkpoint is not None:
                Path(folder, "generation_config.json").write_text(json.dumps(checkpoint), encoding="utf-8")
            params = serve(body, folder)
        words = {"bad_words": params.bad_words} if "bad_words" in body else {}
        return {name: getattr(params, name) for name in FIVE + ADDITIVE} | words

    # Outside `observe`: if this raises, the probe no longer fits the engine.
    result(FILTERED, CHECKPOINT)
    for body, checkpoint in requests:
        given = {"target": target, "body": body, "generation_config": checkpoint} | options
        yield observe(behaviour, "served", given, partial(result, body, checkpoint))
