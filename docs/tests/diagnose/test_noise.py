"""`numerics` means that noise explains the whole gap. Whatever else is there is named, with its place."""

import numpy as np
import pytest
from samples import SECRET, dumped, nemo_rl, plain, seeded

from rl_sampling import Distribution
from rl_sampling.diagnose import selection
from rl_sampling.model.filters import Temperature, TopP

RAW = Distribution()
ENGINE, TRAINER = "engine_logprobs", "trainer_logprobs"


def places(result):
    return [(spot["line"], spot["first"], spot["last"]) for spot in result.findings[-1]["where"]]


@pytest.mark.parametrize("tokens", [2048, 30_000])
@pytest.mark.parametrize("noise", [{"noise": 0.3}, {"flips": 0.03}, {"noise": 0.2, "flips": 0.1}], ids=str)
@pytest.mark.parametrize("both", [RAW, Distribution(Temperature(0.8), TopP(0.9))], ids=["raw", "cut"])
def test_the_noise_of_fp8_and_of_experts_is_noise(diagnose, write, both, noise, tokens):
    assert diagnose(write(seeded(both, both, both, tokens=tokens, **noise))).code == 0


def test_a_real_run_whose_engine_reported_its_likeliest_token(diagnose, write):
    result = diagnose(write(dumped("likeliest")))
    assert (result.causes, result.code) == (["unexplained"], 1) and "leans to one side" in result.message
    assert len(places(result)) == 5


@pytest.mark.parametrize("filler", [0, -1, -9999])
def test_a_tools_output_that_no_mask_covers(diagnose, write, filler):
    lines = plain("none")
    for line in lines[2:5]:
        line[ENGINE][40:70], line[TRAINER][40:70] = [filler] * 30, np.linspace(-3, -9, 30).tolist()
    result = diagnose(write(lines))
    assert result.causes == ["unmasked"] and sorted(places(result)) == [(3, 40, 69), (4, 40, 69), (5, 40, 69)]
    assert result.findings[0]["metrics_without"]["token_mult_prob_error"] < 1.05


@pytest.mark.parametrize(("name", "causes"), [("none", []), ("raw-temperature", ["temperature"])])
def test_unmasked_prompts_hide_no_other_cause(diagnose, write, name, causes):
    lines = [{ENGINE: line["generation_logprobs"], TRAINER: line["prev_logprobs"]} for line in nemo_rl(name)]
    for line in lines:
        line[ENGINE], line[TRAINER] = line[ENGINE][0][:-20], line[TRAINER][0][:-20]
    assert diagnose(write(lines)).causes == [*causes, "unmasked"]


@pytest.mark.parametrize(("start", "lag", "count"), [(96, 1, 12), (64, -1, 12), (50, 1, 1), (0, 2, 12)])
def test_a_shift_in_a_part_of_a_response(diagnose, write, start, lag, count):
    lines = plain("none")
    for line in lines[:count]:
        line[ENGINE][start:] = np.roll(line[ENGINE], lag)[start:].tolist()
    result = diagnose(write(lines))
    assert result.causes == ["shifted"] and result.findings[0]["estimates"]["positions"] == lag
    assert all(line <= count and first >= start - 8 for line, first, _ in places(result))


def test_one_corrupt_response_is_found_though_it_is_not_drawn(diagnose, write, monkeypatch):
    monkeypatch.setattr(selection, "CAPACITY", 2000)
    monkeypatch.setattr(selection, "WORST_BLOCKS", 16)
    lines = [line | {"content": SECRET} for line in seeded(RAW, RAW, RAW, tokens=128 * 256)]
    lines[77][TRAINER][200:] = np.random.default_rng(0).uniform(-9, -3, 56).tolist()
    result = diagnose(write(lines))
    assert (result.causes, places(result)) == (["outliers"], [(78, 200, 255)])
    assert "at: line 78, positions 200 to 255" in result.text and SECRET not in f"{result.text}{result.data}"


@pytest.mark.parametrize("side", [ENGINE, TRAINER])
def test_a_placeholder_for_a_logprob(diagnose, write, side):
    lines = plain("none")
    lines[6][side][17] = -9999
    result = diagnose(write(lines))
    assert (result.causes, places(result)) == (["outliers"], [(7, 17, 17)]) and "placeholder" in result.message


def test_the_config_is_not_borne_out_beside_a_huge_metric(diagnose, write):
    lines = plain("none")
    lines[6][TRAINER][17] -= 24
    result = diagnose(write(lines), "--config", write("use_vllm: true", "run.yaml"), "--target", "trl@1.21.0")
    assert result.metrics["token_mult_prob_error"] > 1e7
    assert result.causes == ["outliers"] and result.config["borne_out"] is False and "bear that out" not in result.words


def rough(values, draw):
    return (np.array(values) * np.exp(draw.normal(0, 0.4, len(values)))).tolist()


def test_a_gap_that_depends_on_the_position(diagnose, write):
    draw, lines = np.random.default_rng(0), seeded(RAW, RAW, RAW, tokens=8192, noise=0.02)
    for line in lines:
        line[TRAINER][64:] = rough(line[TRAINER][64:], draw)
    result = diagnose(write(lines))
    assert result.causes == ["unexplained"] and "depends on the position" in result.message


def test_a_gap_that_only_some_responses_have(diagnose, write):
    draw, lines = np.random.default_rng(0), seeded(RAW, RAW, RAW, tokens=8192, noise=0.02)
    for line in lines[::3] + lines[1::3]:
        line[TRAINER] = rough(line[TRAINER], draw)
    result = diagnose(write(lines))
    assert result.causes == ["unexplained"] and "in some responses" in result.message


@pytest.mark.parametrize(
    ("position", "words"), [(lambda row: 0, "at position 0"), (lambda row: 5 * row, "few have a middling one")]
)
def test_one_wrong_token_in_every_response(diagnose, write, position, words):
    lines = plain("none")
    for row, line in enumerate(lines):
        line[TRAINER][position(row)] -= 3 if words == "at position 0" else 6
    result = diagnose(write(lines))
    assert result.causes == ["unexplained"] and words in result.message


def test_tokens_that_the_engine_would_not_have_drawn(diagnose, write):
    draw, lines = np.random.default_rng(0), plain("noise")
    for line in lines:
        for position in range(3, 128, 20):
            line[ENGINE][position] -= draw.uniform(2, 5)
    result = diagnose(write(lines))
    assert result.causes == ["unexplained"] and "would hardly have drawn" in result.message


def test_many_tokens_without_a_logprob_are_not_cleared(diagnose, write):
    lines = plain("none")
    lines[0][ENGINE][:40] = [None] * 40
    assert diagnose(write(lines)).causes == ["inconclusive"]
