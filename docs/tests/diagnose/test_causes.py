"""Each cause is named where it is, and nowhere else."""

import numpy as np
import pytest
from samples import nemo_rl, plain, seeded

from rl_sampling import Distribution, trace
from rl_sampling.diagnose import selection
from rl_sampling.diagnose.estimates import mean
from rl_sampling.model.filters import MinP, Penalty, PresencePenalty, Temperature, TopK, TopP

REAL = {
    "none": ["numerics"],
    "noise": ["numerics"],
    "matched-cut": ["outside-kept-set"],
    "raw-temperature": ["temperature"],
    "trainer-temperature": ["temperature"],
    "engine-cut": ["engine-truncates"],
    "trainer-cut": ["trainer-truncates"],
    "raw-temperature-cut": ["temperature", "trainer-truncates"],
    "penalty": ["penalty"],
    "shifted": ["shifted"],
}
SOUND = (["numerics"], ["outside-kept-set"])
RAW = Distribution()


def engine_alone(*steps, **options):
    return seeded(Distribution(*steps), Distribution(*steps), RAW, **options)


@pytest.mark.parametrize("form", [plain, nemo_rl])
@pytest.mark.parametrize("name", REAL)
def test_a_real_models_pairs_get_their_causes(diagnose, write, name, form):
    result = diagnose(write(form(name)))
    assert (result.causes, result.tokens, result.code) == (REAL[name], 12 * 128, int(REAL[name] not in SOUND))


@pytest.mark.parametrize("name", REAL)
def test_without_masks_only_a_penalty_is_lost(diagnose, write, name):
    result = diagnose(write(nemo_rl(name, masked=False)))
    assert result.causes == (["inconclusive"] if name == "penalty" else REAL[name])
    assert 0.9 * 12 * 128 < result.tokens <= 12 * 128
    assert "no mask" in result.words and "no token ids" in result.words


@pytest.mark.parametrize(
    ("target", "config", "causes"),
    [
        ("nemo-rl/vllm@7ea279ab", {"temperature": 0.6}, ["temperature"]),
        ("nemo-rl/vllm@7ea279ab", {"top_p": 0.9}, ["trainer-truncates"]),
        ("nemo-rl/vllm@7ea279ab", {"temperature": 0.7, "top_p": 0.95}, ["temperature", "trainer-truncates"]),
        ("verl/vllm@0.9.1", {"temperature": 0.7}, ["numerics"]),
        ("verl/vllm@0.9.1", {"temperature": 0.7, "top_p": 0.9}, ["engine-truncates"]),
        ("verl/vllm@0.9.1", {"top_k": 3}, ["engine-truncates"]),
        ("trl/grpo-vllm@1.16.0", {"min_p": 0.1}, ["engine-truncates"]),
        ("trl/grpo-vllm@1.16.0", {"repetition_penalty": 1.1}, ["penalty"]),
    ],
)
def test_what_the_adapters_say_of_a_config_shows_in_its_logprobs(diagnose, write, target, config, causes):
    run = trace(target, config)
    assert diagnose(write(seeded(run.applied, run.reported, run.scored))).causes == causes


@pytest.mark.parametrize(
    ("steps", "causes"),
    [
        ([PresencePenalty(0.5)], ["penalty"]),
        ([Penalty(1.1), TopP(0.9)], ["engine-truncates", "penalty"]),
        ([Temperature(1.4), TopP(0.95)], ["temperature", "engine-truncates"]),
        ([Temperature(0.6), MinP(0.02)], ["temperature", "engine-truncates"]),
        ([Temperature(0.2)], ["temperature"]),  # its many exact zeros are no cut
        ([PresencePenalty(1), Temperature(0.6)], ["temperature", "penalty"]),
    ],
)
def test_other_settings_and_combinations(diagnose, write, steps, causes):
    assert diagnose(write(engine_alone(*steps))).causes == causes


@pytest.mark.parametrize(
    ("engine", "trainer", "causes"),
    [
        ([], [TopP(0.9)], ["trainer-truncates"]),
        ([], [TopK(3)], ["trainer-truncates"]),
        ([TopP(0.7)], [TopP(0.98)], ["engine-truncates"]),
        ([Temperature(0.7), TopP(0.95)], [TopP(0.95)], ["temperature"]),
        ([TopP(0.9)], [TopP(0.9)], ["outside-kept-set"]),
    ],
)
def test_a_trainer_that_cuts(diagnose, write, engine, trainer, causes):
    engine = Distribution(*engine)
    assert diagnose(write(seeded(engine, engine, Distribution(*trainer), tokens=16384))).causes == causes


@pytest.mark.parametrize("temperature", [0.5, 0.8, 0.95, 1.3])
def test_the_ratio_of_the_temperatures_and_the_side_at_fault(diagnose, write, temperature):
    warm = Distribution(Temperature(temperature))
    raw, unscored = diagnose(write(seeded(warm, RAW, warm))), diagnose(write(seeded(warm, warm, RAW)))
    assert raw.findings[0]["estimates"]["temperature_ratio"] == pytest.approx(1 / temperature, rel=0.05)
    assert unscored.findings[0]["estimates"]["temperature_ratio"] == pytest.approx(temperature, rel=0.05)
    assert "the trainer's are the ones" not in raw.words and "the engine's are the ones" not in unscored.words
    assert temperature != 0.5 or "the engine's are the ones to correct" in raw.words


def test_the_kept_mass_is_the_mean_weight(diagnose, write):
    result = diagnose(write(plain("engine-cut")))
    kept = result.findings[0]["estimates"]["kept_mass"]
    assert kept == pytest.approx(result.metrics["sampling_importance_ratio"]) and 0.8 < kept < 0.95


@pytest.mark.parametrize("lag", [1, -1])
@pytest.mark.parametrize("name", ["none", "engine-cut"])
def test_a_shift_either_way_hides_no_other_cause(diagnose, write, name, lag):
    lines = [line | {"engine_logprobs": np.roll(line["engine_logprobs"], lag).tolist()} for line in plain(name)]
    result, aligned = diagnose(write(lines)), diagnose(write(plain(name)))
    assert result.causes == [*aligned.causes[: aligned.code], "shifted"]
    assert result.findings[-1]["estimates"] == {"positions": lag}
    without = result.findings[-1]["metrics_without"]["token_mult_prob_error"]
    assert without == pytest.approx(aligned.metrics["token_mult_prob_error"], abs=0.005)


def test_metrics_without_the_tokens_outside_the_kept_set(diagnose, write):
    result = diagnose(write(nemo_rl("matched-cut")))
    assert (
        result.findings[0]["metrics_without"]["token_mult_prob_error"] < 1.04 < result.metrics["token_mult_prob_error"]
    )


@pytest.mark.parametrize(
    ("scored", "noise"),
    [(Distribution(Temperature(0.98)), 0.05), (Distribution(PresencePenalty(-0.03)), 0.05), (RAW, 0.4)],
)
def test_a_slight_lean_that_a_large_dump_makes_sure_is_numerics(diagnose, write, scored, noise):
    assert diagnose(write(seeded(RAW, RAW, scored, tokens=100_000, noise=noise))).causes == ["numerics"]


def test_a_cut_that_neither_side_reports_is_said_to_be_out_of_sight(diagnose, write):
    result = diagnose(write(seeded(Distribution(TopP(0.8)), RAW, RAW)))
    assert result.causes == ["numerics"] and "neither side reports leaves no gap" in result.words


@pytest.mark.parametrize("name", ["none", "matched-cut", "raw-temperature", "engine-cut"])
def test_logprobs_that_were_rounded_for_printing(diagnose, write, name):
    lines = [{key: [round(value, 4) for value in values] for key, values in line.items()} for line in plain(name)]
    assert diagnose(write(lines)).causes == REAL[name]


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize(("bias", "spread", "highest"), [(0, 0.02, 0), (0, 0.05, np.inf), (-0.002, 0, 0)])
def test_an_error_of_one_size_in_every_logprob_is_numerics(diagnose, write, bias, spread, highest, ids):
    draw, lines = np.random.default_rng(0), engine_alone(tokens=20_000)
    for line in lines:
        errors = draw.normal(bias, spread, len(line["tokens"]))
        line["trainer_logprobs"] = np.minimum(line["engine_logprobs"] + errors, highest).tolist()
        line["tokens"] = line["tokens"] if ids else None
    assert diagnose(write(lines)).causes == ["numerics"]


def test_a_few_wild_tokens_are_outliers_and_pass_for_no_setting(diagnose, write):
    lines = plain("none")
    for line in lines[:4]:
        line["trainer_logprobs"][50] -= 30
    assert diagnose(write(lines)).causes == ["outliers"]


@pytest.mark.parametrize("noise", [0.4, 0.6])
@pytest.mark.parametrize("raw", [True, False])
def test_heavy_noise_hides_no_temperature(diagnose, write, noise, raw):
    warm = Distribution(Temperature(0.88))
    lines = seeded(warm, *((RAW, warm) if raw else (warm, RAW)), tokens=30_000, noise=noise, seed=1)
    assert diagnose(write(lines)).causes == ["temperature"]


@pytest.mark.parametrize("short_of_zero", [0, 1.2e-7])
@pytest.mark.parametrize("top_p", [0.9, 0.95])
def test_a_cut_on_peaked_logits_is_no_temperature(diagnose, write, top_p, short_of_zero):
    draw = np.random.default_rng(1)
    logits = draw.normal(size=(64, 128, 60)) + 6 * (np.arange(60) == 0)
    chances = -np.sort(-np.exp(logits) / np.exp(logits).sum(-1, keepdims=True))
    kept = np.where(chances.cumsum(-1) - chances < top_p, chances, 0)
    kept /= kept.sum(-1, keepdims=True)
    drawn = (kept.cumsum(-1) < draw.random((64, 128, 1))).sum(-1, keepdims=True)
    engine, trainer = (np.log(np.take_along_axis(side, drawn, -1)[..., 0]) for side in (kept, chances))
    rows = zip((engine - short_of_zero).tolist(), trainer.tolist(), strict=True)
    lines = [{"engine_logprobs": own, "trainer_logprobs": other, "tokens": [*range(128)]} for own, other in rows]
    assert diagnose(write(lines)).causes == ["engine-truncates"]


def test_a_cut_that_misses_zero_by_rounding_is_no_temperature(diagnose, write):
    lines = [line | {"engine_logprobs": [x - 1.2e-7 for x in line["engine_logprobs"]]} for line in plain("engine-cut")]
    assert diagnose(write(lines)).causes == ["engine-truncates"]


def test_a_temperature_has_stale_weights_as_its_other_reading_unless_the_tokens_rule_them_out(diagnose, write):
    cold = Distribution(Temperature(0.5))
    assert "Stale weights look the same" in diagnose(write(seeded(RAW, RAW, cold))).message
    assert "Stale weights" not in diagnose(write(seeded(cold, RAW, cold))).message


@pytest.mark.parametrize("seed", range(8))
def test_a_small_noisy_dump_gets_its_cause_or_none(diagnose, write, seed):
    lines = engine_alone(Temperature(0.88), tokens=300, noise=0.3, seed=seed)
    assert diagnose(write(lines)).causes in (["inconclusive"], ["temperature"])


def zeroed(side, lines):
    return [line | {side: [0.0] * 128} for line in lines]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (plain("raw-temperature")[:1], "Only 128 tokens"),
        (plain("none")[:1] * 100, "identical responses once"),
        ([line | {"prev_logprobs": [[0] * len(line["token_ids"][0])]} for line in nemo_rl("none")], "From 0.7.0 on"),
        (plain("none") + zeroed("trainer_logprobs", plain("raw-temperature")), "trainer's logprobs are 0"),
        (zeroed("engine_logprobs", plain("none")), "engine's logprobs are 0"),
        ([line | {"mask": [0] * 128} for line in plain("none")], "No sampled token"),
        ([line | {"engine_logprobs": line["engine_logprobs"][::-1]} for line in plain("none")], "different responses"),
    ],
)
def test_inconclusive_says_why(diagnose, write, lines, reason):
    result = diagnose(write(lines))
    assert (result.causes, result.code) == (["inconclusive"], 1) and reason in result.words


def test_a_dump_beyond_the_capacity_is_drawn_from_and_its_metrics_stay_exact(diagnose, write, monkeypatch):
    lines = engine_alone(TopP(0.9), tokens=20_000)
    whole = diagnose(write(lines))
    monkeypatch.setattr(selection, "CAPACITY", 2000)
    drawn, reordered = diagnose(write(lines)), diagnose(write(lines[::-1]))
    assert (drawn.causes, drawn.tokens, drawn.metrics) == (whole.causes, 20_000, whole.metrics)
    estimates = [each.findings[0]["estimates"]["kept_mass"] for each in (whole, drawn, reordered)]
    assert estimates[0] != estimates[1] == pytest.approx(estimates[2])


def test_the_error_allows_for_neighbours_that_move_together():
    independent = np.random.default_rng(0).normal(size=6400)
    assert mean(independent).error == pytest.approx(1 / 80, rel=0.3)
    assert mean(np.repeat(independent[:64], 100)).error == pytest.approx(1 / 8, rel=0.3)


@pytest.mark.parametrize(("lost", "every"), [(-np.inf, 3), (-np.inf, 12), (np.nan, 1)])
def test_tokens_that_the_trainer_has_lost_wholesale_are_not_called_sound(diagnose, write, lost, every):
    lines = plain("none")
    for line in lines[:8] if every == 1 else lines:
        trainer = np.array(line["trainer_logprobs"])
        trainer[::every] = lost
        line["trainer_logprobs"] = trainer.tolist()
    assert diagnose(write(lines)).causes == ["inconclusive"]


def test_chance_is_seldom_taken_for_an_effect():
    """A run has thousands of steps, and none of them may raise an alarm by luck."""
    samples = np.random.default_rng(0).normal(size=(3000, 256))
    assert sum(mean(sample).exceeds(0) for sample in samples) <= 2
