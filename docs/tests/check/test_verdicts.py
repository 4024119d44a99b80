"""Verdicts, findings and fixes. The verdicts here and in cases.json are model-labelled."""

import json
from pathlib import Path

import pytest

from rl_sampling.behaviours import BEHAVIOURS

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
G, R = "policy.generation.", "actor_rollout_ref.rollout."
NEMO, VERL, TRL = ["base.yaml"], ["--target", "verl@0.9.1", f"{R}name=vllm"], ["--target", "trl/grpo-vllm@1.21.0"]
PROCESSED = f"+{G}vllm_cfg.logprobs_mode=processed_logprobs"
FUSED = "+policy.megatron_cfg={enabled:true,use_fused_linear_logprobs:true}"
GYM = "+env.should_use_nemo_gym=true"


def assert_fixes_clear(check, arguments, result):
    for finding in result.findings:
        assert finding["doc"] == BEHAVIOURS[finding["id"]].doc
        if finding["verdict"] == "unchecked":
            continue
        assert finding["overrides"] or finding["drop"], finding
        kept = [text for text in arguments if text not in finding["drop"]]
        after = check(*kept, *finding["overrides"])
        assert after.code < 2
        assert (finding["id"], finding["key"]) not in [(f["id"], f["key"]) for f in after.findings]
        assert after.verdict != "fails" or finding["message"].startswith("Hydra")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_cases(check, write, case):
    arguments = list(case.get("args", []))
    if "config" in case:
        arguments.append(write("config.yaml", case["config"]))
    if "generation_config" in case:
        write("model/generation_config.json", case["generation_config"])
        arguments += ["--generation-config", "model"]
    result = check(*arguments)
    assert result.verdict == case["verdict"]
    assert result.code == bool(result.findings) == (case["verdict"] not in ("ok", "skipped"))
    assert_fixes_clear(check, arguments, result)


@pytest.mark.parametrize(
    ("arguments", "verdict", "ids"),
    [
        ([*NEMO, PROCESSED, f"{G}temperature=0.001"], "mismatch", ["temperature-floor"]),
        ([*NEMO, PROCESSED, f"{G}top_k=1"], "mismatch", ["greedy-training"]),
        ([*NEMO, PROCESSED, f"{G}top_k=1000000"], "fails", ["config-keys"]),
        ([*NEMO, f"{G}backend=megatron", f"{G}top_p=null"], "fails", ["config-keys"]),
        ([*NEMO, f"~{G}top_p", f"{G}val_top_p=1.0"], "fails", ["config-keys"]),
        (
            [*NEMO, f"{G}backend=sglang", f"{G}top_p=0.9", f"{G}top_k=5"],
            "mismatch",
            ["filter-order", "reported-logprobs"],
        ),
        ([*NEMO, f"{G}backend=sglang", GYM], "fails", ["paths"]),
        ([*NEMO, f"{G}backend=other"], "unchecked", ["no-adapter"]),
        ([*NEMO, f"{G}backend=dynamo", f"+{G}vllm_cfg.logprobs_mode=raw_logprobs"], "fails", ["reported-logprobs"]),
        ([*NEMO, f"{G}temperature=0.8", f"+{G}vllm_kwargs.logprobs_mode=processed_logprobs"], "ok", []),
        ([*NEMO, PROCESSED[1:]], "fails", ["overrides"]),
        ([*NEMO, f"+{G}top_k=1", f"+{G}top_p=0.5"], "fails", ["overrides"]),
        ([*NEMO, PROCESSED, FUSED, f"{G}top_p=0.9"], "fails", ["fused-logprobs"]),
        ([*NEMO, PROCESSED, FUSED, f"{G}temperature=0.8"], "mismatch", ["fused-temperature"]),
        ([*NEMO, GYM, f"{G}val_temperature=0", f"+{G}vllm_kwargs.generation_config=vllm"], "ok", []),
        ([*NEMO, GYM, f"{G}val_temperature=3"], "fails", ["accepted-ranges"]),
        ([*NEMO, GYM, f"{G}val_top_k=5"], "fails", ["validation-sampling"]),
        ([*NEMO, "+ppo.steps=1", f"{G}val_temperature=0.6"], "ignored", ["validation-sampling"]),
        ([*NEMO, f"+{G}min_p=0.1", f"+{G}do_sample=false"], "ignored", ["unread-keys"] * 2),
        ([*NEMO, f"+{G}repetition_penalty=1.0"], "ok", []),
        ([*NEMO, f"+{G}vllm_cfg.logprobs_mode=processed"], "fails", ["engine-logprobs"]),
        (
            [*VERL, f"{R}temperature=0.7", f"+{R}engine_kwargs.vllm.logprobs_mode=raw_logprobs"],
            "mismatch",
            ["engine-logprobs"],
        ),
        (["--config", *NEMO, f"{G}top_k=0"], "fails", ["turning-top-k-off"]),
        ([*TRL, "top_p=0.9", "top_k=-1"], "fails", ["kept-set-replay"]),
        ([*TRL, "top_k=null"], "fails", ["grpo-paths"]),
        ([*TRL, "do_sample=false"], "fails", ["trl-fields"]),
        ([*TRL, "temperature=0"], "fails", ["greedy-in-trl"]),
        ([*TRL, "top_k=50", 'generation_kwargs={"top_p":0.9}'], "ok", []),
        ([*TRL, "top_k=50", "generation_kwargs.top_k=5"], "ignored", ["generation-kwargs"]),
        ([*TRL, "top_k=50", "vllm_importance_sampling_correction=False"], "mismatch", ["kept-set-replay"]),
        (["--target", "trl@1.21.0", "top_k=null"], "mismatch", ["checkpoint-fills-none"]),
        (
            ["--target", "trl@1.21.0", "generation_kwargs.do_sample=false"],
            "mismatch",
            ["generation-kwargs", "greedy-training"],
        ),
        (["--target", "trl/grpo-continuous-batching@1.21.0", "repetition_penalty=1.1"], "ignored", ["grpo-paths"]),
        (["--target", "trl/async-grpo@1.21.0", "min_p=0.05", "top_k=-1"], "mismatch", ["kept-set-replay"]),
        (["--target", "trl@0.13.0"], "unchecked", ["no-adapter"]),
        ([*VERL, f"{R}name=hf"], "unchecked", ["no-adapter"]),
        ([*VERL, f"{R}name=sglang", f"{R}top_k=0"], "fails", ["off-and-greedy-values"]),
        ([*VERL, f"{R}temperature=0.7", f"{R}logprobs_mode=raw_logprobs"], "mismatch", ["engine-logprobs"]),
        ([*VERL, f"{R}do_sample=False"], "ignored", ["do-sample-is-ignored"]),
        ([*VERL, f"{R}val_kwargs.top_p=0.7"], "ignored", ["verl-validation"]),
        ([*VERL, f"{R}val_kwargs.temperature=1.0", f"{R}val_kwargs.top_p=0.7"], "ok", []),
        ([*VERL, f"{R}val_kwargs.temperature=1.0", f"{R}val_kwargs.do_sample=False"], "ignored", ["verl-validation"]),
        ([*VERL, f"+{R}min_p=0.1"], "fails", ["verl-extra-keys"]),
        ([*VERL, f"+{R}top_k=20"], "fails", ["verl-key-exists"]),
        (["--target", "verl@0.7.0", f"{R}top_k=20"], "ignored", ["top-k-per-engine"]),
        (["--target", "verl@0.7.0", f"{R}temperature=0"], "fails", ["verl-temperature-zero"]),
    ],
)
def test_kinds(check, base, arguments, verdict, ids):
    result = check(*arguments)
    assert (result.verdict, [finding["id"] for finding in result.findings]) == (verdict, ids)
    assert_fixes_clear(check, arguments, result)


@pytest.mark.parametrize(
    ("extra", "reach"),
    [
        ([], "only the metrics"),
        (["+loss_fn.use_importance_sampling_correction=true"], "reaches the loss"),
        (["+loss_fn.use_on_policy_kl_approximation=true"], "reaches the loss"),
        (["+grpo.seq_logprob_error_threshold=2"], "reaches the loss"),
    ],
)
def test_a_mismatch_says_how_far_it_reaches(check, base, extra, reach):
    (finding,) = check(base, f"{G}temperature=0.8", *extra).findings
    assert reach in finding["message"]
    assert "illustration" in finding["message"]


def test_only_a_finding_that_rests_on_reading_says_so(check, base):
    assert "TRT-LLM code that was only read" in check(base, f"{G}backend=trtllm", f"{G}top_k=-1").text
    assert "only read" not in check(base, f"{G}backend=sglang", f"{G}top_k=0").text


def test_a_path_that_inherits_asks_for_the_checkpoint(check, write, base):
    assert "--generation-config" in check(base, GYM).text
    assert "--generation-config" not in check(base).text
    result = check(base, GYM, "--generation-config", write("g.json", {"top_k": 20, "eos_token_id": [1]}))
    assert (result.verdict, result.notes) == ("ok", [])


def test_an_inherited_value_is_laid_at_the_checkpoint(check, write, base):
    (finding,) = check(base, f"{G}backend=dynamo", "--generation-config", write("g.json", {"min_p": 0.1})).findings
    assert (finding["file"], finding["changes_experiment"]) == ("g.json", False)
    assert check(base, f"{G}backend=dynamo", "--generation-config", write("g.json", {})).verdict == "ok"


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ([*TRL, "top_p=0.9", "--ignore", "trl-guards"], "were not checked"),
        ([*TRL, "top_k=50"], "The verdict is mismatch with 0.27.1"),
    ],
)
def test_ok_says_what_it_leaves_open(check, arguments, note):
    result = check(*arguments)
    assert (result.verdict, note in " ".join(result.notes)) == ("ok", True)


def test_ignore(check, base):
    result = check(base, f"{G}temperature=0.8", f"+{G}min_p=0.1", "--ignore", "reported-logprobs")
    assert (result.verdict, [finding["id"] for finding in result.findings]) == ("ignored", ["unread-keys"])
    assert check(base, "--ignore", "no-such-id").code == 2


def test_all_paths(check, base):
    result = check(base, PROCESSED, f"{G}top_k=-1", f"+{G}vllm_kwargs.generation_config=vllm", "--all-paths")
    fine = [config["target"].partition("@")[0] for config in result.configs if config["verdict"] == "ok"]
    assert fine == ["nemo-rl/vllm", "nemo-rl/sglang", "nemo-rl/megatron", "nemo-rl/dynamo"]
    assert (len(result.configs), result.code) == (9, 1)


def test_a_mismatch_outranks_an_ignored_value(check, base):
    result = check(base, f"+{G}min_p=0.1", f"{G}temperature=0.8")
    assert (result.verdict, [finding["verdict"] for finding in result.findings]) == (
        "mismatch",
        ["mismatch", "ignored"],
    )


def test_a_gap_is_given_in_the_frameworks_own_metric(check, base):
    assert "token_mult_prob_error would be 1.14" in check(base, f"{G}temperature=0.8").findings[0]["message"]


def test_a_finding_names_its_true_cause(check):
    """Not vLLM's floor, and not vLLM's code that was only read."""
    assert check("--target", "trl@1.21.0", "temperature=0.005").verdict == "ok"
    assert "only read" not in check("--target", "trl/grpo-vllm@1.16.0", "top_p=0.9").text


@pytest.mark.parametrize(
    ("values", "verdict"),
    [("temperature: 0, top_p: 1, top_k: -1", "ok"), ("temperature: 0.7, top_p: 1, top_k: 1", "ignored")],
)
def test_greedy_decoding_voids_only_what_asks_for_something(check, write, values, verdict):
    file = write("eval.yaml", f"eval: {{num_tests_per_prompt: 1}}\ngeneration: {{backend: vllm, {values}}}")
    assert check(file, "--target", "nemo-rl@0.7.0").verdict == verdict
