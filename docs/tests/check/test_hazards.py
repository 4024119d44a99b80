"""Settings that spoil a run in ways that no distribution shows."""

import pytest

from rl_sampling import trace

SLEEPING = {"use_vllm": True, "vllm_mode": "colocate", "vllm_enable_sleep_mode": True}


@pytest.mark.parametrize(
    ("version", "is_sound"), [("0.27.2", True), ("0.28.0", False), ("1.9.2", False), ("1.10.0", True)]
)
def test_a_run_with_a_hazard_is_not_on_policy(version, is_sound):
    run = trace(f"trl@{version}", SLEEPING)
    assert run.applied == run.reported == run.scored
    assert run.on_policy is is_sound


COLOCATED = "use_vllm=true vllm_mode=colocate"
SERVED = "use_vllm=true vllm_mode=server"
CORRECTION = "vllm_importance_sampling_correction"


@pytest.mark.parametrize(
    ("target", "arguments", "expected"),
    [
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.seed=7", "mismatch trl-shared-seed"),
        ("trl/rloo-vllm@1.21.0", "generation_kwargs.seed=0", "mismatch trl-shared-seed"),
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.seed=-1", "ok"),
        ("trl@1.21.0", f"{SERVED} generation_kwargs.seed=7", "ok"),
        ("trl@0.29.0", f"{SERVED} generation_kwargs.logprobs=1", "mismatch trl-likeliest-logprob"),
        ("trl@0.28.0", f"{SERVED} generation_kwargs.logprobs=1", "ok"),
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.logprobs=0", "ok"),
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.logprobs=5 {CORRECTION}=false", "ok"),
        ("trl/rloo-vllm@1.21.0", "generation_kwargs.logprobs=5", "ok"),
        ("trl@0.29.0", f"{SERVED} vllm_enable_sleep_mode=true", "ok"),
        ("trl@0.26.0", f"{COLOCATED} vllm_enable_sleep_mode=true eval_strategy=steps", "mismatch trl-sleep-unsynced"),
        ("trl@0.22.2", f"{COLOCATED} vllm_enable_sleep_mode=true", "fails trl-fields"),
        ("trl@0.24.0", f"{COLOCATED} use_liger_loss=true {CORRECTION}=true", "ignored trl-liger-loss"),
        (
            "trl@0.28.0",
            f"{COLOCATED} use_liger_kernel=true vllm_importance_sampling_mode=token_mask",
            "ignored trl-liger-loss",
        ),
        ("trl@0.26.0", f"{COLOCATED} use_liger_kernel=true use_liger_loss=false {CORRECTION}=true", "ok"),
        ("trl@0.24.0", f"{COLOCATED} use_liger_kernel=true {CORRECTION}=true", "ok"),
        ("trl@0.29.0", f"{COLOCATED} use_liger_kernel=true {CORRECTION}=true", "ok"),
        ("trl@1.21.0", f"{COLOCATED} top_k=1", "mismatch greedy-training"),
        ("verl@0.8.0", "actor_rollout_ref.rollout.temperature=0", "mismatch greedy-training"),
        ("verl@0.9.1", "actor_rollout_ref.rollout.val_kwargs.temperature=0", "ok"),
        # Keys that leave the distribution alone, and change the answer.
        ("trl@1.21.0", f"{SERVED} generation_kwargs.n=16", "unchecked trl-own-keys"),
        ("trl@1.21.0", f"{SERVED} generation_kwargs.n=1", "unchecked trl-own-keys"),
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.n=1", "ok"),
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.logprobs=null", "unchecked trl-own-keys"),
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.truncate_prompt_tokens=64", "unchecked trl-own-keys"),
        ("trl@1.21.0", "generation_kwargs.num_return_sequences=4", "unchecked trl-own-keys"),
        ("trl@1.21.0", f"{COLOCATED} generation_kwargs.prompt_logprobs=1 generation_kwargs.detokenize=false", "ok"),
    ],
)
def test_verdict(check, target, arguments, expected):
    result = check("--target", target, *arguments.split())
    assert " ".join([result.verdict, *(finding["id"] for finding in result.findings)]) == expected


@pytest.mark.parametrize(
    ("version", "arguments", "words"),
    [
        ("0.28.0", f"{COLOCATED} use_liger_kernel=true", "never reaches the loss"),
        ("0.26.0", f"{COLOCATED} vllm_enable_sleep_mode=true", "first generation"),
        ("1.21.0", "generation_kwargs.eos_token_id=7", "trains on the padding"),
    ],
)
def test_what_is_only_likely_or_not_asked_for_is_a_note(check, version, arguments, words):
    result = check("--target", f"trl@{version}", *arguments.split())
    assert (result.verdict, words in " ".join(result.notes)) == ("ok", True)
