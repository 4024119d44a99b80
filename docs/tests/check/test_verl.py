"""verl's verdicts and fixes. What verl itself does is held by the recordings, in `conformance`."""

import pytest

from conformance import recording, replay
from conformance.probes import verl_inputs
from rl_sampling import trace
from rl_sampling.frameworks.verl import adapter as verl
from rl_sampling.frameworks.verl import layout
from rl_sampling.frameworks.verl import trainer as verl_trainer
from rl_sampling.frameworks.verl.keys import full_name
from rl_sampling.frameworks.verl.releases import Release

CORRECTION = "algorithm.rollout_correction."
IS, BYPASS = f"{CORRECTION}rollout_is=token", f"{CORRECTION}bypass_mode=True"
KEPT = "calculate_log_probs=True"
TEACHER = "distillation.teacher_models.teacher_model.inference."
DETERMINISTIC = "+engine_kwargs.sglang.enable_deterministic_inference=True"
SEPARATE_LORA = "model.lora_rank=8 checkpoint_engine.backend=nccl trainer.v1.trainer_mode=separate_async"
MERGED_LORA = "model.lora_rank=8 model.lora.merge=True actor.strategy=fsdp2"
ORIGINAL = "SGLANG_RETURN_ORIGINAL_LOGPROB"
MEGATRON = "--config-name=ppo_megatron_trainer"


def spelt_out(words):
    """Overrides whose keys are named as the adapter names them, with their full names."""
    for word in words.split():
        key = word.lstrip("+~")
        yield word if word.startswith("--") else word.removesuffix(key) + full_name(key)


@pytest.fixture
def run(check):
    """Check overrides on a target, which is on vLLM unless it or they name another engine."""

    def run(target, words):
        path = "" if target.startswith("/") or "name=" in words.replace("-name=", "") else "/vllm"
        return check("--target", f"verl{path}{target}", *spelt_out(words))

    return run


@pytest.fixture
def script(check, write):
    def script(entry, words, *arguments):
        launch = " ".join(["python3 -m", entry, *words.split()])
        return check(write("run.sh", f"#!/bin/bash\n{launch}\n"), *arguments)

    return script


def outcome(result):
    return result.verdict, *(finding["id"] for finding in result.findings)


@pytest.mark.parametrize(
    ("target", "words", "expected"),
    [
        # 0.1 and 0.2
        ("@0.1", "temperature=0.6", "ok"),
        ("@0.2", "top_p=0.95", "mismatch full-vocabulary-trainer"),
        ("@0.2.0.post1", "+min_p=0.05", "mismatch full-vocabulary-trainer"),
        ("@0.2.0.post2", "+val_temperature=0.6", "ignored stray-key"),
        ("@0.2", "val_kwargs.temperature=0.6", "fails verl-no-such-key"),
        ("@0.2", "+val_kwargs.do_sample=True +val_kwargs.top_p=0.9", "ignored verl-validation verl-validation"),
        ("@0.2", "+trainer.val_only=True top_p=0.9", "ok"),
        ("@0.1", "+trainer.val_only=True top_p=0.9", "mismatch full-vocabulary-trainer"),
        ("@0.1", f"{MEGATRON} temperature=0.7", "mismatch verl-megatron-temperature"),
        ("@0.2", "name=sglang", "unchecked no-adapter"),
        # The hf rollout, with the transformers that reads no checkpoint
        ("@0.2", "name=hf temperature=0.7", "ok"),
        ("@0.2", "name=hf top_k=20", "mismatch full-vocabulary-trainer"),
        ("@0.2", "name=hf +repetition_penalty=1.2", "ignored verl-extra-keys"),
        ("@0.2", f"{MEGATRON} name=hf", "fails verl-hf-rollout"),
        # Added keys
        ("@0.3.0.post0", "+min_p=0.05", "mismatch full-vocabulary-trainer"),
        ("@0.4.1", "+presence_penalty=1.5", "mismatch full-vocabulary-trainer"),
        ("@0.5.0", "+bad_words=[wait]", "mismatch full-vocabulary-trainer"),
        ("@0.5.0", "+logit_bias={7:-100}", "mismatch full-vocabulary-trainer"),
        ("@0.5.0", "+stop=[done]", "fails verl-extra-keys"),
        ("@0.5.0", "+stop=[done] +detokenize=True", "ok"),
        ("@0.5.0", "+best_of=4", "unchecked other-keys"),
        ("@0.5.0", "+regex=yes", "ignored verl-extra-keys"),
        ("@0.5.0", "+val_kwargs.min_p=0.1", "ignored verl-extra-keys"),
        ("@0.5.0", "mode=async +min_p=0.05", "ignored verl-extra-keys"),
        ("/sglang@0.5.0", "mode=async +min_p=0.05", "mismatch full-vocabulary-trainer"),
        ("/sglang@0.5.0", "+repetition_penalty=1.2", "ignored older-releases"),
        ("@0.4.1", "use_fire_sampling=True", "unchecked verl-extra-keys"),
        ("@0.6.0", "+repetition_penalty=1.2", "fails verl-extra-keys"),
        ("@0.9.1", "+stop=[done]", "fails verl-extra-keys"),
        ("@0.9.1", "+val_kwargs.max_tokens=9", "fails verl-extra-keys"),
        ("@0.9.1", "+enable_sleep_mode=False", "ok"),
        # Hydra, and misplaced keys
        ("@0.9.1", "repetition_penalty=1.2", "fails penalty-needs-a-plus"),
        ("@0.9.1", "+top_k=20", "fails verl-key-exists"),
        ("@0.9.1", "max_tokens=100", "fails verl-no-such-key"),
        ("@0.4.0", KEPT, "fails verl-no-such-key"),
        ("@0.6.1", "logprobs_mode=processed_logprobs", "fails verl-no-such-key"),
        ("@0.9.1", "actor.tis_imp_ratio_cap=2", "fails verl-rollout-correction"),
        ("@0.7.1", f"{CORRECTION}rollout_token_veto_threshold=1e-4", "fails verl-rollout-correction"),
        ("@0.5.0", "+topk=20", "ignored stray-key"),
        ("@0.9.1", "+topk=20", "fails stray-key"),
        ("@0.9.1", "+model.temperature=0.7", "fails stray-key"),
        ("@0.9.1", "+trainer.temperature=0.7", "ignored stray-key"),
        ("@0.9.1", "mode=sync", "fails verl-sync-removed"),
        ("@0.10.0", "+model.use_fused_kernels=False", "fails verl-key-exists"),
        ("@0.3.0.post1", "+model.use_fused_kernels=False", "ok"),
        ("@0.4.1", "+trainer.val_before_train=False", "fails verl-key-exists"),
        ("@0.2", "trainer.val_before_train=False", "fails verl-no-such-key"),
        ("@0.6.1", f"{MEGATRON} trainer.val_only=True", "fails verl-no-such-key"),
        ("@0.9.1", f"+{IS}", "ok"),
        # The engine's arguments
        ("@0.9.1", "+engine_kwargs.vllm.kv_cache_dtype=fp8", "ok"),
        ("@0.9.1", "+engine_kwargs.vllm.speculative_config.method=ngram", "ok"),
        ("@0.9.1", "+engine_kwargs.vllm.logits_processors=[mine:Processor]", "unchecked other-keys"),
        ("@0.9.1", "+engine_kwargs.sglang.sampling_backend=pytorch", "ok"),
        ("/sglang@0.9.1", "+engine_kwargs.sglang.speculative_accept_threshold_acc=0.5", "unchecked other-keys"),
        ("@0.9.1", "+engine_kwargs.vllm.override_generation_config.min_p=0.1", "ignored stray-key"),
        # Async mode before agent loops sent everything
        ("@0.4.0", "mode=async", "unchecked verl-custom-loop"),
        ("@0.4.1", "mode=async top_k=20", "mismatch full-vocabulary-trainer verl-retokenised"),
        ("/sglang@0.4.1", "mode=async top_k=20", "mismatch verl-retokenised top-k-per-engine"),
        ("/sglang@0.5.0", "mode=async top_k=20", "mismatch full-vocabulary-trainer"),
        ("@0.7.0", "val_kwargs.temperature=0.6 val_kwargs.top_k=20", "ignored top-k-per-engine"),
        ("@0.7.1", "algorithm.adv_estimator=remax", "ignored do-sample-is-ignored"),
        ("@0.6.1", "algorithm.adv_estimator=remax", "ok"),
        ("@0.9.1", "algorithm.adv_estimator=remax trainer.use_v1=False", "ok"),
        ("@0.10.0", "algorithm.adv_estimator=remax trainer.use_v1=False", "unchecked do-sample-is-ignored"),
        ("@0.10.0", "top_k=20 topk_log_probs=32", "unchecked verl-score-centering"),
        ("@0.10.0", "top_k=20", "mismatch full-vocabulary-trainer"),
        ("@0.10.0", "temperature=0", "fails verl-temperature-zero"),
        (
            "@0.10.0",
            "temperature=0 model.use_fused_kernels=False calculate_log_probs=False",
            "mismatch greedy-training",
        ),
        ("@0.9.1", "agent.default_agent_loop=tool_agent", "ok"),
        ("@0.9.1", "agent.default_agent_loop=mine", "unchecked verl-custom-loop"),
        ("@0.6.1", "agent.agent_loop_config_path=loop.yaml", "ok"),
        ("@0.4.1", "name=sglang_async", "ok"),
        # Phases that never run
        ("/sglang@0.9.1", "trainer.val_only=True top_k=0 +repetition_penalty=1.2", "ok"),
        ("@0.9.1", "trainer.val_only=True val_kwargs.top_p=0.9", "ignored verl-validation"),
        (
            "@0.9.1",
            "trainer.val_only=True trainer.val_before_train=False top_p=0.9",
            "mismatch full-vocabulary-trainer",
        ),
        ("/sglang@0.9.1", "trainer.val_before_train=False val_kwargs.temperature=1 val_kwargs.top_k=0", "ok"),
        (
            "@0.9.1",
            "trainer.val_before_train=False trainer.test_freq=5 val_kwargs.top_p=0.9",
            "ignored verl-validation",
        ),
        ("/sglang@0.3.0.post1", "val_kwargs.do_sample=True val_kwargs.temperature=0.6", "ignored verl-validation"),
        ("@0.9.1", "temperature=0 val_kwargs.do_sample=True", "fails verl-validation-guard"),
        # The trainer
        ("@0.5.0", f"{MEGATRON} temperature=0.7", "mismatch verl-megatron-temperature"),
        ("@0.5.0", f"{MEGATRON} temperature=0", "mismatch verl-megatron-temperature greedy-training"),
        ("@0.6.0", f"{MEGATRON} temperature=0.7", "ok"),
        ("@0.7.1", "temperature=0", "fails verl-temperature-zero"),
        ("@0.8.0", "temperature=0", "mismatch greedy-training"),
        ("@0.8.0", "temperature=0 model_engine=torchtitan", "fails verl-temperature-zero"),
        ("@0.8.0", "temperature=0 model_engine=megatron model.use_fused_kernels=True", "fails verl-temperature-zero"),
        (
            "@0.9.0",
            f"temperature=0 {MEGATRON} model.use_fused_kernels=True calculate_log_probs=False",
            "mismatch greedy-training",
        ),
        # The engine's logprobs
        ("@0.4.0", "temperature=0.7", "mismatch verl-raw-logprobs"),
        ("@0.6.1", f"temperature=0.7 {KEPT}", "mismatch verl-raw-logprobs"),
        ("@0.9.1", "temperature=0.7 logprobs_mode=raw_logprobs", "mismatch engine-logprobs"),
        ("/sglang@0.6.1", f"temperature=0.7 {KEPT}", "ok"),
        ("/sglang@0.6.1", f"temperature=0.7 {KEPT} multi_turn.enable=True", "mismatch engine-logprobs"),
        ("/trtllm@0.9.1", "temperature=0.7", "unchecked verl-trtllm-logprobs"),
        ("/trtllm@0.9.1", "temperature=0.7 calculate_log_probs=False", "ok"),
        ("@0.8.0", IS, "ignored verl-rollout-correction"),
        ("@0.9.0", IS, "ok"),
        ("@0.9.1", f"{IS} {CORRECTION}rollout_is_threshold=null", "ignored verl-rollout-correction"),
        ("@0.9.1", "+algorithm.rollout_is=True", "ignored verl-rollout-correction"),
        ("@0.6.0", f"algorithm.rollout_is=True {KEPT}", "ignored verl-rollout-correction"),
        ("@0.5.0", f"+actor.tis_imp_ratio_cap=2 {KEPT}", "ignored verl-rollout-correction"),
        ("@0.9.1", f"{BYPASS} calculate_log_probs=False", "fails verl-bypass-mode"),
        ("@0.9.1", "algorithm.use_kl_in_reward=True top_p=0.9", "mismatch full-vocabulary-trainer"),
        (
            "@0.9.1",
            f"algorithm.use_kl_in_reward=True top_p=0.9 {BYPASS}",
            "mismatch full-vocabulary-trainer verl-kl-in-reward",
        ),
        # Teachers
        ("@0.8.0", "distillation.enabled=True temperature=0.7", "fails verl-teacher-temperature"),
        ("@0.9.1", "distillation.enabled=True temperature=0.7", "ok"),
        ("@0.9.1", f"{TEACHER}temperature=0.7", "ok"),
        ("@0.9.1", f"distillation.enabled=True +{TEACHER}top_p=0.9", "ignored verl-teacher-temperature"),
        (
            "@0.8.0",
            "distillation.enabled=True temperature=0.7 +distillation.teacher_models.math.model_path=org/math",
            "ok",
        ),
    ],
)
def test_verdicts(run, target, words, expected):
    assert outcome(run(target, words)) == tuple(expected.split())


@pytest.mark.parametrize(
    ("target", "words", "fix"),
    [
        ("@0.7.0", BYPASS, "set actor_rollout_ref.rollout.calculate_log_probs=true"),
        ("@0.6.1", f"{BYPASS} {KEPT}", "move to verl 0.7.0"),
        ("@0.8.0", IS, "set actor_rollout_ref.rollout.calculate_log_probs=true"),
        ("@0.6.1", f"temperature=0.7 {KEPT}", "engine_kwargs.vllm.logprobs_mode=processed_logprobs"),
        ("@0.5.0", f"temperature=0.7 {KEPT}", "set actor_rollout_ref.rollout.calculate_log_probs=false"),
        ("@0.4.0", "temperature=0.7", "move to verl 0.4.1"),
        ("@0.8.0", "distillation.enabled=True temperature=0.7", f"set {TEACHER}temperature=1.0"),
        ("@0.9.1", "mode=sync", "set actor_rollout_ref.rollout.mode=async"),
    ],
)
def test_the_first_fix_keeps_the_sampling(run, target, words, fix):
    first = run(target, words).findings[0]["fix"].split("; or ")[0]
    assert fix in first
    assert "changes the experiment" not in first


def test_turning_the_logprobs_off_is_no_free_fix_where_they_correct_the_loss(run):
    words = f"temperature=0.7 {KEPT} algorithm.rollout_is=True algorithm.rollout_is_threshold=2"
    fixes = run("@0.6.0", words).findings[0]["fix"].split("; or ")
    assert all("changes the experiment" in fix for fix in fixes)


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("temperature=0.7", "unchecked"),
        ("temperature=0.7 checkpoint_engine.backend=nccl", "ok"),
        ("temperature=0.7 model_engine=megatron", "ok"),
        ("+repetition_penalty=1.2", "unchecked"),
        ("val_kwargs.do_sample=True val_kwargs.temperature=0.6", "ok"),
        ("+trainer.val_before_train=False temperature=0.7", "ok"),
        ("trainer.val_only=True top_p=0.9", "ok"),
        ("+seed=1 +min_p=0.1", "unchecked"),
    ],
)
def test_a_key_that_only_some_releases_have_narrows_them(run, words, verdict):
    assert run("", words).verdict == verdict


@pytest.mark.parametrize(
    "section", ["rollout:\n  temperature: 0.7", "rollout:\n    temperature:0.7", "rollout:\n    val_kwargs:\n    n: 2"]
)
def test_a_broken_section_is_an_error(check, write, section):
    result = check(write("run.yaml", f"actor_rollout_ref:\n  {section}\n"), "--target", "verl@0.9.1")
    assert result.code == 2
    assert "must be a section" in result.errors


def test_a_file_that_inherits_the_megatron_config_has_that_actor(check, write):
    write("run.yaml", "defaults: [ppo_megatron_trainer, _self_]\nactor_rollout_ref: {rollout: {temperature: 0.7}}\n")
    assert outcome(check("run.yaml", "--target", "verl@0.5.0")) == ("mismatch", "verl-megatron-temperature")


def test_a_recipe_with_no_checkout_is_unchecked_and_shows_its_values(script):
    entry, words = "recipe.one_step_off_policy.main_ppo", " ".join(spelt_out("name=vllm top_p=0.9"))
    alone = script(entry, words, "--target", "verl@0.7.0")
    assert outcome(alone) == ("unchecked", "verl-entry-points")
    assert alone.written["top_p"] == 0.9


@pytest.mark.parametrize(
    ("entry", "config", "expected"),
    [
        ("recipe.one_step_off_policy.main_ppo", "one_step_off_ppo_trainer", ("fails", "verl-bypass-mode")),
        ("recipe.dapo.main_dapo", "dapo_trainer", ("unchecked", "verl-entry-points")),
        ("recipe.prime.main_prime", "prime_trainer", ("unchecked", "verl-entry-points")),
    ],
)
def test_a_recipe_in_a_checkout(script, write, entry, config, expected):
    folder = entry.rpartition(".")[0].replace(".", "/")
    write("verl/version/version", "0.7.1")
    write(entry.replace(".", "/") + ".py", "")
    write(
        f"{folder}/config/{config}.yaml",
        "defaults: [ppo_trainer]\nalgorithm: {rollout_correction: {bypass_mode: true}}",
    )
    assert outcome(script(entry, "actor_rollout_ref.rollout.name=vllm")) == expected


def test_another_trainer_has_keys_of_its_own(script):
    assert outcome(script("verl.trainer.main", "worker.rollout.top_p=0.9")) == ("unchecked", "other-framework")


def test_the_values_of_a_validation_that_never_runs_are_shown_and_need_not_be_known(script):
    words = "trainer.val_before_train=False val_kwargs.top_p=0.7 val_kwargs.top_k=$(shuf)"
    result = script("verl.trainer.main_ppo", " ".join(spelt_out(words)), "--target", "verl@0.9.1")
    assert (result.verdict, result.written["val_kwargs.top_p"]) == ("ok", 0.7)


def test_a_fork_has_its_own_defaults_and_keys(script, write):
    write("verl/version/version", "0.6.1")
    write("verl/trainer/config/rollout/rollout.yaml", "top_p: 0.95\nmax_searches: 2\n")
    words = " ".join(spelt_out("name=vllm max_searches=4"))
    assert outcome(script("verl.trainer.main_ppo", words)) == ("mismatch", "full-vocabulary-trainer")
    assert outcome(script("verl.trainer.main_ppo", words, "--target", "verl@0.7.1"))[0] == "mismatch"


@pytest.mark.parametrize(
    ("entry", "words", "target", "expected"),
    [
        ("main_generation", "rollout.temperature=0.6 rollout.top_p=0.95", "verl", "ok"),
        ("main_generation", "rollout.top_k=0", "verl@0.5.0", "fails off-and-greedy-values"),
        ("main_generation", "rollout.temperature=0.6", "verl@0.9.1", "unchecked verl-entry-points"),
        ("main_generation_server", "top_p=0.7 top_k=50", "verl/vllm", "ok"),
        ("main_generation_server", "top_k=50", "verl/sglang@0.9.1", "ignored top-k-per-engine"),
        ("main_generation_server", "temperature=0 n=4", "verl@0.9.1", "fails verl-entry-points"),
    ],
)
def test_generation_trains_nothing(script, entry, words, target, expected):
    words = words if entry == "main_generation" else " ".join(spelt_out(words))
    assert outcome(script(f"verl.trainer.{entry}", words, "--target", target)) == tuple(expected.split())


@pytest.mark.parametrize(
    ("target", "words", "expected"),
    [
        ("@0.9.1", "n=8 full_determinism=True", "mismatch verl-full-determinism"),
        ("@0.9.1", "full_determinism=True", "ok"),
        ("@0.9.1", "n=8 full_determinism=True trainer.val_only=True", "ok"),
        ("/sglang@0.9.1", "n=8 full_determinism=True", "ok"),
        ("/sglang@0.9.1", f"n=8 {DETERMINISTIC}", "mismatch verl-sglang-determinism"),
        ("/sglang@0.6.1", f"n=8 {DETERMINISTIC}", "ok"),
        ("/sglang@0.6.1", f"n=8 mode=async {DETERMINISTIC}", "mismatch verl-sglang-determinism"),
        ("@0.4.1", "mode=async", "mismatch verl-retokenised"),
        ("@0.6.0", "mode=async model.lora_rank=8", "mismatch verl-lora-request"),
        ("@0.6.0", "model.lora_rank=8", "ok"),
        ("@0.6.1", "mode=async model.lora_rank=8", "ok"),
        ("@0.9.1", SEPARATE_LORA, "mismatch verl-lora-transfer"),
        ("@0.9.1", f"{SEPARATE_LORA} model.lora.merge=True", "ok"),
        ("@0.9.1", f"{SEPARATE_LORA} checkpoint_engine.backend=delta_sharded", "unchecked verl-lora-transfer"),
        ("@0.9.1", f"{SEPARATE_LORA} model_engine=megatron model.lora.rank=8", "mismatch verl-lora-transfer"),
        ("@0.9.1", "model.lora_rank=8 checkpoint_engine.backend=nccl", "ok"),
        ("@0.8.0", MERGED_LORA, "mismatch verl-lora-merge"),
        ("@0.9.0", MERGED_LORA, "ok"),
    ],
)
def test_hazards(run, target, words, expected):
    assert outcome(run(target, words)) == tuple(expected.split())


@pytest.mark.parametrize(
    ("target", "words", "is_noted"),
    [
        ("@0.7.0", "n=8", True),
        ("@0.7.0", "n=1", False),
        ("@0.7.1", "n=8", False),
        ("@0.9.1", "n=8 +engine_kwargs.vllm.seed=0", True),
        ("/sglang@0.9.1", "n=8 +engine_kwargs.sglang.random_seed=1", True),
    ],
)
def test_a_seed_that_replicas_share_is_only_a_note(run, target, words, is_noted):
    result = run(target, words)
    assert (result.verdict, "two replicas" in " ".join(result.notes)) == ("ok", is_noted)


def test_merging_is_not_offered_where_the_merge_is_undone(run):
    words = "model.lora_rank=8 checkpoint_engine.backend=nccl actor.strategy=fsdp2"
    fixes = run("@0.8.0", words).findings[0]["fix"].split("; or ")
    assert fixes[0].startswith("move to verl 0.9.0")
    assert not any(fix.startswith("set actor_rollout_ref.model.lora.merge") for fix in fixes)


@pytest.mark.parametrize(
    ("before", "words", "target", "expected"),
    [
        (f"export {ORIGINAL}=1", f"temperature=0.7 {IS}", "0.9.1", "mismatch verl-sglang-variable"),
        (f"export {ORIGINAL}=0", "temperature=0.7", "0.9.1", "ok"),
        (f"export {ORIGINAL}=1", "temperature=1.0", "0.9.1", "ok"),
        (f"export {ORIGINAL}=1", "temperature=0.7 calculate_log_probs=False", "0.9.1", "ok"),
        (f"export {ORIGINAL}=$(cat flag)", "temperature=0.7", "0.9.1", "unchecked verl-sglang-variable"),
        (f"export {ORIGINAL}=$(cat flag)", "temperature=1.0", "0.9.1", "ok"),
        (f"export {ORIGINAL}=1", f"temperature=0.7 {KEPT}", "0.6.0", "ok"),
        ("export RETURN_ORIGINAL_LOGPROB=True", f"temperature=0.7 {KEPT}", "0.6.0", "mismatch verl-sglang-variable"),
    ],
)
def test_sglangs_variable(check, write, before, words, target, expected):
    launch = " ".join(["python3 -m verl.trainer.main_ppo", *spelt_out(f"name=sglang {words}")])
    result = check(write("run.sh", f"{before}\n{launch}\n"), "--target", f"verl@{target}")
    assert outcome(result) == tuple(expected.split())


def test_sglangs_variable_in_the_config_is_cured_by_removing_its_key(check):
    key = f"ray_kwargs.ray_init.runtime_env.env_vars.{ORIGINAL}"
    result = check("--target", "verl/sglang@0.9.1", *spelt_out("temperature=0.7"), f"+{key}='true'")
    assert outcome(result) == ("mismatch", "verl-sglang-variable")
    assert result.findings[0]["overrides"] == [f"~{key}"]


@pytest.mark.parametrize(
    ("target", "words", "verdict"),
    [
        ("@0.9.1", "actor.use_kl_loss=True", "fails"),
        ("@0.9.1", "algorithm.use_kl_in_reward=True", "fails"),
        ("@0.9.1", "actor.use_kl_loss=True model.lora_rank=8", "ignored"),
        ("@0.9.1", "", "ignored"),
        ("@0.7.1", "actor.use_kl_loss=True", "ignored"),
    ],
)
def test_a_temperature_for_the_reference_raises_where_one_is_built(check, target, words, verdict):
    result = check("--target", f"verl/vllm{target}", "+actor_rollout_ref.ref.temperature=0.7", *spelt_out(words))
    assert outcome(result) == (verdict, "stray-key")


@pytest.mark.parametrize(
    ("target", "word", "meant"),
    [
        ("@0.9.1", "+minp=0.1", None),
        ("@0.5.0", "+minp=0.1", "min_p"),
        ("@0.6.1", "+rep_penalty=1.1", None),
        ("@0.2", "+val_temperature=0.6", None),
        ("@0.4.1", "+val_temperature=0.6", "val_kwargs.temperature"),
    ],
)
def test_a_hint_names_only_a_key_that_the_release_takes(run, target, word, meant):
    hint = f"You probably meant {full_name(meant)}." if meant else "It has no key for this setting."
    assert hint in run(target, word).findings[0]["message"]


@pytest.mark.parametrize(
    ("target", "words", "expected"),
    [
        ("@0.9.1", "temperature=0.7", "ok"),
        ("@0.9.1", "top_p=0.9", "mismatch full-vocabulary-trainer"),
        ("@0.9.1", "top_k=0", "unchecked unknown-value"),
        ("@0.5.0", "top_k=0", "fails off-and-greedy-values"),
    ],
)
def test_an_engine_that_is_not_named_matters_only_where_engines_differ(check, target, words, expected):
    assert outcome(check("--target", f"verl{target}", *spelt_out(words))) == tuple(expected.split())


@pytest.mark.parametrize(
    ("target", "words", "by_sequence"),
    [
        ("@0.9.1", {f"{CORRECTION}rollout_is": "sequence"}, True),
        ("@0.9.1", {f"{CORRECTION}rollout_is": "token"}, False),
        ("@0.9.1", {f"{CORRECTION}rollout_is": "sequence", f"{CORRECTION}bypass_mode": True}, False),
    ],
)
def test_only_a_weight_for_the_sequence_is_a_product(target, words, by_sequence):
    assert trace(f"verl{target}", words).by_sequence == by_sequence


def test_the_probe_looks_for_every_switch():
    assert set(verl_inputs.SWITCHES.split()) == set(layout.HYDRA_SWITCHES)


def test_a_file_with_val_kwargs_was_not_written_for_a_release_without_them(check, write):
    file = write("run.yaml", "actor_rollout_ref: {rollout: {val_kwargs: {do_sample: true, temperature: 0.6}}}\n")
    assert check(file).verdict == "ok"
    assert check(file, "--target", "verl@0.2").verdict == "ignored"


def test_the_hf_rollout_lets_the_checkpoint_replace_a_written_value(check, write):
    checkpoint = write("generation_config.json", {"top_p": 0.8})
    result = check("--target", "verl@0.5.0", "--generation-config", checkpoint, *spelt_out("name=hf top_p=1.0"))
    assert outcome(result) == ("mismatch", "verl-hf-rollout")
    assert result.findings[0]["overrides"] == ["actor_rollout_ref.rollout.name=vllm"]


def test_a_chat_request_inherits_min_p_from_the_checkpoint():
    run = trace("verl/vllm@0.4.1", {"mode": "async"}, generation_config={"min_p": 0.1, "repetition_penalty": 1.1})
    assert run.applied.parameters == {"min_p": 0.1}


@pytest.mark.parametrize(
    ("owner", "name", "wrong"),
    [
        (verl_trainer, "scored", lambda run, p, applied: applied),
        (verl_trainer, "weighted", lambda run, p, reported, scored: False),
        (verl_trainer, "weighted", lambda run, p, reported, scored: reported is not None),
        (verl, "_reported", lambda run, p, way, applied, scored: applied),
        (Release, "has_logprobs_mode", False),
        *((Release, "has_veto", value) for value in (True, False)),
        *((Release, name, True) for name in ("megatron_divides", "sends_top_k", "turns_keep_logprobs")),
        *((Release, name, False) for name in ("always_keeps_logprobs", "has_old_actors", "loop_wraps_sync_sglang")),
    ],
)
def test_a_wrong_adapter_fails_a_recorded_step(monkeypatch, owner, name, wrong):
    monkeypatch.setattr(owner, name, wrong)
    assert any(replay.disagreement("verl", row) for row in recording.rows("verl") if row["call"] == "step")
