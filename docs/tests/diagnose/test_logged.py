"""What a run's metrics alone tell."""

import json

import numpy as np
import pytest
from samples import dumped, figures, logged, plain, state

GAP = "sampling/sampling_logp_difference/mean"
WEIGHT = "sampling/importance_sampling_ratio/mean"
CUT = "policy: {generation: {backend: vllm, temperature: 1, top_p: 0.9, top_k: null}}"


def steps(rows):
    return [row | {"step": step} for step, row in enumerate(rows, 1)]


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("defaults", "numerics"),
        ("t0.7-token", "numerics"),
        ("synced", "numerics"),
        ("top-p-0.9", "biased"),
        ("min-p-0.1-token", "biased"),
        ("stale", "drifting"),
        ("logprobs5", "unexplained"),
        ("kwargs-t0.6-token", "inconclusive"),
    ],
)
def test_real_runs(diagnose, write, run, cause):
    result = diagnose(write(state(figures(run)), "trainer_state.json"))
    assert (result.causes, result.code, result.tokens) == ([cause], int(cause != "numerics"), None)
    assert len(result.data["dumps"]) == 1


@pytest.mark.parametrize("run", ["defaults", "t0.7-token", "synced", "top-p-0.9", "min-p-0.1-token", "logprobs5"])
def test_any_one_step_of_a_real_run_has_its_exit_code(diagnose, write, run):
    codes = {diagnose(write([row])).code for row in figures(run)}
    assert codes == {int(run not in ("defaults", "t0.7-token", "synced"))}


def test_drift_has_its_first_step_and_its_worst(diagnose, write):
    result = diagnose(write(figures("stale")))
    assert (result.findings[0]["estimates"], result.step, result.metrics[GAP]) == ({"from_step": 2}, 10, 0.6846)
    assert "grows from step 2 on: it is 0.03193 at step 1, and 0.6846 at step 10" in result.message


@pytest.mark.parametrize(
    ("gaps", "cause", "estimates"),
    [
        ([0.02] * 700 + np.linspace(0.02, 0.2, 301).tolist(), "drifting", {"from_step": 718}),
        ([0.02] * 500 + [0.3] * 30 + [0.02] * 500, "drifting", {"from_step": 501}),
        ([0.02] * 500 + [0.3] * 2, "drifting", {"from_step": 501}),
        ([0.02] * 50 + [0.3] + [0.02] * 50, "outliers", {"steps": 1}),
        (np.linspace(0.01, 0.035, 100).tolist(), "numerics", None),
        (np.random.default_rng(0).lognormal(-3.6, 0.2, 20_000).tolist(), "numerics", None),
        ([0.03] * 5 + [None] * 5, "inconclusive", None),
    ],
    ids=["slowly", "for-a-while", "at-the-end", "once", "within-rounding", "scatter", "nan"],
)
def test_the_gap_over_the_steps(diagnose, write, gaps, cause, estimates):
    result = diagnose(write(steps({GAP: gap} for gap in gaps)))
    assert result.causes == [cause] and estimates in (None, result.findings[0]["estimates"])


def test_a_setting_that_comes_with_a_resumed_job(diagnose, write):
    result = diagnose(write(steps([{GAP: 0.03, WEIGHT: 0.999}] * 30 + [{GAP: 0.04, WEIGHT: 0.97}] * 10)))
    assert result.causes == ["biased"] and "from step 31 to 40" in result.message


@pytest.mark.parametrize(("length", "cause"), [(100, "biased"), (8000, "numerics")])
def test_a_responses_weight_is_held_against_its_length(diagnose, write, length, cause):
    assert diagnose(write(steps([{GAP: 0.02, WEIGHT: 0.05, "completions/mean_length": length}] * 9))).causes == [cause]


@pytest.mark.parametrize("framework", ["verl", "nemo-rl"])
@pytest.mark.parametrize(
    ("name", "cause"),
    [("none", "numerics"), ("noise", "inconclusive"), ("engine-cut", "biased"), ("raw-temperature-cut", "biased")],
)
def test_the_other_frameworks_figures(diagnose, write, framework, name, cause):
    assert diagnose(write(steps([logged(plain(name), framework)] * 5))).causes == [cause]


@pytest.mark.parametrize("framework", ["verl", "nemo-rl"])
def test_stale_weights_in_the_other_frameworks_figures(diagnose, write, framework):
    lines = [[line for line in dumped(f"stale-{step}") if all(line["mask"])] for step in (1, 3, 10)]
    assert diagnose(write(steps(logged(each, framework) for each in lines))).causes == ["drifting"]


def test_what_cannot_be_settled_links_to_the_lines_that_write_a_dump(diagnose, write):
    result = diagnose(write(figures("kwargs-t0.6-token")))
    assert result.findings[0]["doc"].endswith("#write-a-dump") and "quantisation" in result.message
    assert f"Give {GAP} too" in diagnose(write(steps([{WEIGHT: 1}]))).message


def test_only_the_config_clears_a_run_that_cuts_on_both_sides(diagnose, write):
    log = write(steps([logged(plain("matched-cut"), "nemo-rl")] * 20))
    assert diagnose(log).causes == ["inconclusive"]
    assert diagnose(log, "--config", write(CUT, "run.yaml")).causes == ["outside-kept-set"]
    raw = write(CUT.replace("null", "null, val_temperature: 1, val_top_p: 0.9, val_top_k: null"), "raw.yaml")
    assert diagnose(log, "--config", raw, "--target", "nemo-rl@7ea279ab").causes == ["biased"]


def test_the_config_clears_heavy_noise_but_not_a_small_gap_that_it_predicts(diagnose, write):
    config = "actor_rollout_ref: {rollout: {name: vllm, calculate_log_probs: true, top_k: %d}}"
    options = ["--target", "verl@0.9.1", "--config", "run.yaml"]
    write(config % -1, "run.yaml")
    assert diagnose(write(steps([logged(plain("noise"), "verl")] * 5)), *options).causes == ["numerics"]
    write(config % 50, "run.yaml")
    assert diagnose(write(steps([logged(plain("none"), "verl")] * 5)), *options).causes == ["inconclusive"]


@pytest.mark.parametrize(
    ("run", "fields", "key"),
    [
        ("top-p-0.9", {"top_p": 0.9}, "top_p"),
        ("min-p-0.1-token", {"min_p": 0.1}, "min_p"),
        ("kwargs-t0.6-token", {"generation_kwargs": {"temperature": 0.6}}, "generation_kwargs.temperature"),
    ],
)
def test_the_config_names_the_key_that_gives_the_figure(diagnose, write, run, fields, key):
    config = write(json.dumps({"use_vllm": True, "vllm_mode": "colocate"} | fields), "run.json")
    result = diagnose(write(figures(run)), "--config", config)
    assert (result.causes, result.findings[0]["key"], result.config["borne_out"]) == (["biased"], key, True)
    predicted = float(result.config["message"].split(f"{GAP} of ")[1].split()[0])
    assert predicted == pytest.approx(result.metrics[GAP], rel=0.5)


def test_the_config_names_a_hazard_that_no_distribution_shows(diagnose, write):
    config = write("{use_vllm: true, vllm_mode: colocate, vllm_enable_sleep_mode: true}", "run.yaml")
    result = diagnose(write(figures("stale")), "--config", config, "--target", "trl@1.9.2")
    assert (result.findings[0]["key"], result.config["borne_out"]) == ("vllm_enable_sleep_mode", True)


def test_the_config_names_the_key_that_reports_another_token(diagnose, write):
    config = write("{use_vllm: true, vllm_mode: colocate, generation_kwargs: {logprobs: 5}}", "run.yaml")
    for evidence in (figures("logprobs5"), dumped("likeliest")):
        assert diagnose(write(evidence), "--config", config).findings[0]["key"] == "generation_kwargs.logprobs"


def test_a_gap_that_the_config_lacks_is_sought_in_the_checkpoint(diagnose, write):
    config = write("{use_vllm: false, model_name_or_path: some/model}", "run.yaml")
    result = diagnose(write(figures("top-p-0.9")), "--config", config, "--target", "trl@0.24.0")
    assert result.config["verdict"] == "unchecked" and "Look first in the checkpoint" in result.config["message"]


def test_a_kl_that_stays_below_zero(diagnose, write):
    assert diagnose(write(steps([{"rollout_corr/kl": -0.05}] * 5))).causes == ["biased"]
    assert diagnose(write(steps({"rollout_corr/kl": kl} for kl in (0.001, -0.001, 0.002, -0.0005)))).code == 0


@pytest.mark.parametrize(("bounded", "cause"), [(0.03, "numerics"), (0.0, "biased")])
def test_a_mean_weight_that_bounds_have_lowered_is_no_lean(diagnose, write, bounded, cause):
    row = {"train/token_mult_prob_error": 1.03, "train/sampling_importance_ratio": 0.975, "train/is_oob_ratio": bounded}
    assert diagnose(write(steps([row] * 20))).causes == [cause]
