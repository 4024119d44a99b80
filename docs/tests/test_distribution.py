"""What a distribution takes as logits, and when two are equal."""

import math
import subprocess
import sys

import numpy as np
import pytest

from rl_sampling import Rejected, Unsupported, engines, probabilities, trace
from rl_sampling.model.distribution import RAW, asked
from rl_sampling.model.filters import VOCABULARY

CUTS = [
    {"structured_outputs": {"regex": "left|right"}},
    {"bad_words": ["wait"]},
    {"allowed_token_ids": [0, 1]},
    {"min_tokens": 5},
]
SHIFTS = [{"logit_bias": {1: -2.0}}, {"presence_penalty": 1.5}, {"frequency_penalty": 0.5}]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int64])
def test_numpy_arrays_give_what_lists_give(dtype):
    params = {"repetition_penalty": 1.5, "frequency_penalty": 0.5, "top_k": 3}
    expected = probabilities("vllm", [2, 1, 0, -1], prompt=[0], output=[1, 1], **params)
    logits, ids = np.array([2, 1, 0, -1], dtype), np.array([0, 1, 1], np.int32)
    assert probabilities("vllm", logits, prompt=ids[:1], output=ids[1:], **params) == expected
    assert probabilities("vllm", list(logits), prompt=list(ids[:1]), output=tuple(ids[1:]), **params) == expected


def test_a_constraint_takes_numpy_ids():
    ids = np.array([1, 2])
    assert probabilities("vllm", [0, 0, 0], allowed_token_ids=ids) == [0, 0.5, 0.5]
    assert probabilities("vllm", [0, 0, 1], logit_bias={ids[1]: np.float32(-1)}) == pytest.approx([1 / 3] * 3)


def test_numpy_is_not_imported():
    code = "import sys, rl_sampling; rl_sampling.probabilities('vllm', [0, 1]); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("logits", "seen", "cause"),
    [
        ([], (), "empty"),
        ([0, math.nan], (), "finite"),
        ([0, math.inf], (), "finite"),
        ([-math.inf], (), "finite"),
        ([[0, 1]], (), "flat sequence"),
        (np.zeros((2, 1)), (), "flat sequence"),
        (np.float32(1), (), "not float"),
        ([10**400], (), "too large"),
        (None, (), "not NoneType"),
        ({0: 1.0, 1: 2.0}, (), "not dict"),
        ({1.0, 2.0}, (), "not set"),
        ("123", (), "not str"),
        (b"12345678", (), "not bytes"),
        (["1", "2"], (), "not str"),
        ([0, 1], [2], "token id 2 is outside"),
        ([0, 1], [-1], "token id -1 is outside"),
        ([0, 1], np.array([1.0]), "output must be a flat sequence of token ids"),
        ([0, 1], "01", "output must be"),
    ],
)
def test_bad_logits_are_not_blamed_on_the_engine(logits, seen, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        probabilities("vllm", logits, output=seen)
    assert not isinstance(caught.value, Rejected)


def test_the_last_token_is_inside_the_vocabulary():
    assert probabilities("vllm", [0, 0], output=[1], presence_penalty=2)[1] < 0.5


def test_top_k_is_off_once_it_holds_the_whole_vocabulary():
    assert engines.applied("vllm", {"top_k": VOCABULARY}) == RAW
    assert engines.applied("vllm", {"top_k": VOCABULARY - 1}) != RAW


def test_top_p_is_greedy_once_any_best_token_reaches_it():
    assert engines.applied("vllm", {"top_p": 0.999 / VOCABULARY}).greedy
    assert not engines.applied("vllm", {"top_p": 1.001 / VOCABULARY}).greedy


def test_nan_does_not_pass_as_on_policy():
    with pytest.raises(Unsupported, match="top_p=nan is not a number"):
        trace("trl/grpo-transformers", {"top_p": math.nan})


@pytest.mark.parametrize("params", CUTS + SHIFTS, ids=str)
@pytest.mark.parametrize("temperature", [0.8, 0.0])
def test_a_constraint_or_penalty_makes_another_distribution(params, temperature):
    free = engines.applied("vllm", {"temperature": temperature})
    applied = engines.applied("vllm", {"temperature": temperature} | params)
    assert applied != free
    assert applied.differences(free) == list(params)


def test_constraints_are_equal_only_if_their_values_are():
    assert engines.applied("vllm", {"bad_words": ["a"]}) == asked("bad_words", ("a",))
    assert engines.applied("vllm", {"bad_words": ["a"]}) != asked("bad_words", ["b"])


@pytest.mark.parametrize("params", CUTS + SHIFTS, ids=str)
def test_replay_covers_what_only_cuts(params):
    applied = engines.applied("vllm", {"temperature": 0.8, "top_k": 3} | params)
    assert applied.differences(applied.replayed(0.8)) == ([] if params in CUTS else list(params))
    assert (applied.replayed(0.8) == applied) == (params in CUTS)
    assert applied.differences(applied.replayed(1.0))[0] == "temperature"


def test_replay_at_another_temperature_keeps_the_constraints_tokens():
    applied = engines.applied("vllm", {"temperature": 0.5, "allowed_token_ids": [1, 2]})
    assert applied.replayed(1.0)([5, math.log(3), 0]) == pytest.approx([0, 0.75, 0.25])


@pytest.mark.parametrize(
    ("engine", "params"), [("vllm", CUTS[0]), ("vllm", CUTS[1]), ("vllm", CUTS[3]), ("sglang", {"ebnf": "root ::= a"})]
)
def test_a_constraint_that_needs_the_tokenizer_gives_no_numbers(engine, params):
    with pytest.raises(Unsupported, match="depends on the tokenizer"):
        probabilities(engine, [0, 1], **params)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"suppress_tokens": [2]}, "names token 2, outside"),
        ({"suppress_tokens": [0, 1]}, "leaves no token"),
        ({"suppress_tokens": ["a"]}, "suppress_tokens cannot be"),
        ({"bad_words_ids": [1]}, "bad_words_ids cannot be"),
    ],
)
def test_a_constraint_that_does_not_fit_says_why(params, cause):
    with pytest.raises(ValueError, match=cause):
        probabilities("transformers", [0, 1], **params)


def test_token_ids_are_not_applied_to_the_recorded_logits():
    t = trace("trl/grpo-vllm", {"generation_kwargs": {"allowed_token_ids": [1, 2]}})
    with pytest.raises(Unsupported, match="recorded logits"):
        t.typical_weight()
