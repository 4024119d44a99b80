"""Properties that hold for any logits, and the cases that the conformance suite cannot repeat."""

import json
import math
import random
from pathlib import Path

import pytest

from conformance import recording
from rl_sampling import Rejected, Unsupported, engines, probabilities, trace
from rl_sampling.engines import ENGINES
from rl_sampling.model.filters import softmax

SAMPLERS = [(engine, sampler) for engine, module in ENGINES.items() for sampler in module.SAMPLERS]
OBSERVED = [json.loads(line) for line in Path(__file__).with_name("observed.jsonl").read_text().splitlines()]
OFF = {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}


def off(engine):
    return {"sglang": OFF | {"top_k": -1}, "megatron": {"temperature": 1.0, "top_p": 0.0, "top_k": 0}}.get(engine, OFF)


def cases(engine, sampler):
    draw = random.Random(f"{engine} {sampler}")
    for _ in range(100):
        logits = [draw.gauss(0, 4) for _ in range(draw.randint(2, 80))]
        params = {
            "temperature": draw.uniform(0.02, 2),
            "top_p": draw.uniform(0.001, 1),
            "top_k": draw.randint(1, len(logits) - 1),
            "min_p": draw.random(),
        }
        if (engine, sampler) == ("megatron", "torch"):
            del params[draw.choice(["top_p", "top_k"])]
        yield logits, {key: value for key, value in params.items() if key in off(engine)}


@pytest.mark.parametrize(("engine", "sampler"), SAMPLERS)
def test_sums_to_one_and_keeps_the_best_tokens(engine, sampler):
    for logits, params in cases(engine, sampler):
        result = probabilities(engine, logits, sampler=sampler, **params)
        ranked = [p for _, p in sorted(zip(logits, result, strict=True), reverse=True)]
        assert sum(result) == pytest.approx(1)
        assert ranked[0] > 0
        assert ranked == sorted(ranked, reverse=True)
        assert sum(p > 0 for p in result) <= params.get("top_k", math.inf)


@pytest.mark.parametrize(("engine", "sampler"), SAMPLERS)
def test_neutral_values_change_nothing(engine, sampler):
    for logits, _ in cases(engine, sampler):
        assert probabilities(engine, logits, sampler=sampler, prompt=[0], output=[1], **off(engine)) == softmax(logits)


@pytest.mark.parametrize(("engine", "sampler"), SAMPLERS)
def test_shifting_the_logits_changes_nothing(engine, sampler):
    for logits, params in cases(engine, sampler):
        shifted = probabilities(engine, [x + 1000 for x in logits], sampler=sampler, **params)
        assert shifted == pytest.approx(probabilities(engine, logits, sampler=sampler, **params))


@pytest.mark.parametrize("row", OBSERVED, ids=lambda row: row["engine"])
def test_observed_samplers(row):
    result = probabilities(row["engine"], row["logits"], sampler=row["sampler"], **row["params"])
    assert result == pytest.approx(row["probs"], abs=1e-6)


@pytest.mark.parametrize("engine", ["sglang", "trtllm", "megatron"])
def test_flashinfer_keeps_every_token_that_ties_at_a_cut(engine):
    assert probabilities(engine, [0, 0, 0, 0], top_p=0.5) == [0.25] * 4
    assert probabilities(engine, [0, 0, 0, -50], top_k=2) == pytest.approx([1 / 3] * 3 + [0])


def test_min_p_changes_the_order_of_sglang_on_a_gpu():
    logits = [math.log(p) for p in (0.4, 0.3, 0.15, 0.1, 0.05)]
    assert probabilities("sglang", logits, top_k=3, top_p=0.8)[2] > 0
    assert probabilities("sglang", logits, top_k=3, top_p=0.8, min_p=0.01)[2] == 0


def test_masked_tokens_stay_masked():
    assert probabilities("vllm", [0, -math.inf, 0], temperature=0.5, top_k=3, top_p=0.99) == [0.5, 0, 0.5]


@pytest.mark.parametrize(
    ("engine", "options", "listed"),
    [("vlm", {}, "sglang"), ("vllm", {"sampler": "x"}, "triton"), ("vllm", {"typical_p": 0.9}, "min_p")],
)
def test_what_is_not_modelled_lists_what_is(engine, options, listed):
    with pytest.raises(Unsupported, match=listed):
        probabilities(engine, [0], **options)


@pytest.mark.parametrize(("engine", "sampler"), SAMPLERS)
def test_a_value_of_the_wrong_type_is_rejected_by_name(engine, sampler):
    for key in ("temperature", "top_p", "top_k"):
        with pytest.raises(Rejected, match=key):
            probabilities(engine, [0, 1], sampler=sampler, **{key: [1]})


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("top_p", [0.001, 0.5, 0.99])
def test_top_p_on_a_large_vocabulary_keeps_what_a_full_sort_keeps(top_p, digits):
    draw = random.Random(digits)
    logits = [round(draw.gauss(0, 2), digits) for _ in range(20_000)]
    full, kept, mass = softmax(logits), set(), 0
    for token in sorted(range(len(logits)), key=lambda token: -logits[token]):
        if mass < top_p:
            kept.add(token)
            mass += full[token]
    assert {token for token, p in enumerate(probabilities("vllm", logits, top_p=top_p)) if p} == kept


@pytest.mark.parametrize("engine", ["vllm", "sglang", "transformers"])
def test_a_version_that_was_not_examined_is_not_answered_silently(engine):
    (newest,) = recording.read(recording.RECORDINGS / "latest" / f"{engine}.jsonl")[0]["versions"]
    major, minor, _ = newest.split(".")
    assert engines.caveat(f"{engine}@{newest}") == ""
    with pytest.warns(UserWarning, match=f"The answer is for {newest}"):
        probabilities(f"{engine}@{major}.{int(minor) + 1}.0", [0.0, 0.0])
    with pytest.raises(Unsupported, match="no adapter"):
        probabilities(f"{engine}@9.0.0", [0.0, 0.0])


def test_a_trace_notes_an_engine_that_was_not_examined():
    assert "was not examined" in trace("trl/grpo-vllm", {}, engine_versions={"vllm": "0.99.0"}).notes[0]


def test_the_oldest_vllm_has_no_floor():
    assert str(engines.applied("vllm@0.5.4", {"temperature": 0.001})) == "temperature 0.001"
    assert engines.applied("vllm@0.5.4", {"temperature": 1e-6}).greedy
    assert str(engines.applied("vllm@0.5.5", {"temperature": 0.001})) == "temperature 0.01"
