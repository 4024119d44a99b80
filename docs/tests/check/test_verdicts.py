"""Verdicts, findings and fixes. The verdicts here and in cases.json are model-labelled."""

import json
import random
from pathlib import Path

import pytest

from rl_sampling.behaviours import BEHAVIOURS

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
G, R = "policy.generation.", "actor_rollout_ref.rollout."
NEMO, VERL, TRL = ["base.yaml"], ["--target", "verl", f"{R}name=vllm"], ["--target", "trl/grpo-vllm"]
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
        ([*NEMO, PROCESSED, f"{G}top_k=1"], "ok", []),
        ([*NEMO, PROCESSED, f"{G}top_k=1000000"], "fails", ["config-keys"]),
        ([*NEMO, f"{G}backend=megatron", f"{G}top_p=null"], "fails", ["config-keys"]),
        ([*NEMO, f"~{G}top_p", f"{G}val_top_p=1.0"], "fails", ["config-keys"]),
        (
            [*NEMO, f"{G}backend=sglang", f"{G}top_p=0.9", f"{G}top_k=5"],
            "mismatch",
            ["filter-order", "reported-logprobs"],
        ),
        ([*NEMO, f"{G}backend=sglang", GYM], "unchecked", ["no-adapter"]),
        ([*NEMO, f"{G}backend=other"], "unchecked", ["no-adapter"]),
        ([*NEMO, f"{G}backend=dynamo", f"+{G}vllm_cfg.logprobs_mode=raw_logprobs"], "fails", ["reported-logprobs"]),
        ([*NEMO, f"{G}temperature=0.8", f"+{G}vllm_kwargs.logprobs_mode=processed_logprobs"], "ok", []),
        ([*NEMO, PROCESSED[1:]], "fails", ["overrides"]),
        ([*NEMO, f"+{G}top_k=1", f"+{G}top_p=0.5"], "fails", ["overrides"]),
        ([*NEMO, PROCESSED, FUSED, f"{G}top_p=0.9"], "fails", ["fused-logprobs"]),
        ([*NEMO, PROCESSED, FUSED, f"{G}temperature=0.8"], "mismatch", ["fused-temperature"]),
        ([*NEMO, GYM, f"{G}val_temperature=0"], "ok", []),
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
        ([*TRL, "do_sample=false"], "fails", ["grpo-paths"]),
        ([*TRL, "temperature=0"], "fails", ["greedy-in-trl"]),
        ([*TRL, "top_k=50", 'generation_kwargs={"top_p":0.9}'], "ok", []),
        ([*TRL, "top_k=50", "generation_kwargs.top_k=5"], "ignored", ["generation-kwargs"]),
        ([*TRL, "top_k=50", "vllm_importance_sampling_correction=False"], "mismatch", ["kept-set-replay"]),
        (["--target", "trl", "top_k=null"], "mismatch", ["checkpoint-fills-none"]),
        (["--target", "trl", "generation_kwargs.do_sample=false"], "mismatch", ["generation-kwargs"]),
        (["--target", "trl/grpo-continuous-batching", "repetition_penalty=1.1"], "ignored", ["grpo-paths"]),
        (["--target", "trl/async-grpo", "min_p=0.05", "top_k=-1"], "mismatch", ["kept-set-replay"]),
        (["--target", "trl@1.0.0"], "unchecked", ["no-adapter"]),
        ([*VERL, f"{R}name=hf"], "unchecked", ["no-adapter"]),
        ([*VERL, f"{R}name=sglang", f"{R}top_k=0"], "fails", ["off-and-greedy-values"]),
        ([*VERL, f"{R}temperature=0.7", f"{R}logprobs_mode=raw_logprobs"], "mismatch", ["engine-logprobs"]),
        ([*VERL, f"{R}do_sample=False"], "ignored", ["do-sample-is-ignored"]),
        ([*VERL, f"{R}val_kwargs.top_p=0.7"], "ignored", ["verl-validation"]),
        ([*VERL, f"{R}val_kwargs.temperature=1.0", f"{R}val_kwargs.top_p=0.7"], "ok", []),
        ([*VERL, f"{R}val_kwargs.temperature=1.0", f"{R}val_kwargs.do_sample=False"], "ignored", ["verl-validation"]),
        ([*VERL, f"+{R}min_p=0.1"], "fails", ["penalty-needs-a-plus"]),
        ([*VERL, f"+{R}top_k=20"], "fails", ["penalty-needs-a-plus"]),
        (["--target", "verl@0.7.0", f"{R}top_k=20"], "ignored", ["top-k-per-engine"]),
        (["--target", "verl@0.7.0", f"{R}temperature=0"], "fails", ["full-vocabulary-trainer"]),
    ],
)
def test_kinds(check, base, arguments, verdict, ids):
    result = check(*arguments)
    assert (result.verdict, [finding["id"] for finding in result.findings]) == (verdict, ids)
    assert_fixes_clear(check, arguments, result)


@pytest.mark.parametrize("seed", range(60))
def test_every_finding_of_a_random_config_has_a_fix_that_clears_it(check, base, seed):
    draw = random.Random(seed)
    start, prefix = draw.choice([(NEMO, f"++{G}"), (VERL, f"++{R}"), (TRL, ""), (TRL, "generation_kwargs.")])
    values = {
        "temperature": [0.0, 0.001, 0.7, 3.0],
        "top_p": [0.0, 0.9, 1.5],
        "top_k": ["null", -1, 0, 1, 50],
        "min_p": [0.1],
        "repetition_penalty": [1.2],
    }
    arguments = [*start, *(f"{prefix}{key}={draw.choice(values[key])}" for key in draw.sample(list(values), 3))]
    result = check(*arguments)
    assert result.code < 2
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


def test_a_value_that_only_the_checkpoint_can_change(check, write, base):
    (finding,) = check(base, f"{G}backend=dynamo", "--generation-config", write("g.json", {"min_p": 0.1})).findings
    assert finding["fix"] == "remove min_p from generation_config.json"
    assert check(base, f"{G}backend=dynamo", "--generation-config", write("g.json", {})).verdict == "ok"


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ([*TRL, "generation_kwargs={top_p:0.9,seed:1}"], "remove generation_kwargs.top_p and set top_p=0.9 top_k=512"),
        ([*TRL, "generation_kwargs={do_sample:true,seed:1}"], "remove generation_kwargs.do_sample"),
        ([*VERL, f"{R}val_kwargs.temperature=1", f"{R}val_kwargs.top_k=20.0"], f"set {R}val_kwargs.top_k=20"),
        (["eval.yaml", "generation.backend=sglang"], "set generation.backend=vllm"),
        (["eval.yaml", "--target", "nemo-rl/sglang"], "set generation.backend=vllm"),
    ],
)
def test_a_fix_keeps_what_it_can(check, write, arguments, fix):
    write("eval.yaml", {"eval": {}, "generation": {"backend": "vllm", "temperature": 0, "top_p": 1, "top_k": -1}})
    assert [finding["fix"] for finding in check(*arguments).findings] == [fix]


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ([*VERL, f"{R}agent.agent_loop_config_path=loops.yaml"], "agent loops are not read"),
        ([*TRL, "top_p=0.9", "--ignore", "trl-guards"], "were not checked"),
        ([*TRL, "top_k=50"], "vLLM 0.28"),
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
    result = check(base, PROCESSED, f"{G}top_k=-1", "--all-paths")
    fine = [config["target"].partition("@")[0] for config in result.configs if config["verdict"] == "ok"]
    assert fine == ["nemo-rl/vllm", "nemo-rl/sglang", "nemo-rl/megatron", "nemo-rl/dynamo"]
    assert (len(result.configs), result.code) == (9, 1)
