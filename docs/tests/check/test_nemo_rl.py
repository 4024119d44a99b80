"""What the checker says of NeMo-RL's configs, release by release."""

import itertools
import random
from unittest import mock

import pytest

from conformance import recording, replay
from rl_sampling import Rejected, Unsupported, trace
from rl_sampling.frameworks.nemo_rl import trainer as nemo_trainer
from rl_sampling.frameworks.nemo_rl.releases import Release

PIN = "7ea279ab"
G = "++policy.generation."
GYM = "++env.should_use_nemo_gym=true"
NO_CHECKPOINT = f"{G}vllm_kwargs.generation_config=vllm"
SERVER = "++env.nemo_gym.policy_model.responses_api_models.vllm_model."
PROCESSED = f"{G}vllm_cfg.logprobs_mode=processed_logprobs"
IN_REWARD = "++loss_fn.use_kl_in_reward=true"
REINFORCE = "++grpo.adv_estimator.name=reinforce_plus_plus"
NEUTRAL = {"backend": "vllm", "temperature": 1.0, "top_p": 1.0, "top_k": None}
VALIDATION = {f"val_{name}": f"${{.{name}}}" for name in ("temperature", "top_p", "top_k")}


@pytest.fixture
def config(write):
    """Write a neutral config that has the keys of a release, and the section of a launcher."""

    def config(version, launcher="grpo", **sections):
        generation = NEUTRAL | (VALIDATION if version == PIN else {})
        return write("run.yaml", {launcher: {"seed": 1}, "policy": {"generation": generation}, **sections})

    return config


@pytest.fixture
def on(check, config):
    def on(version, arguments, launcher="grpo", **sections):
        return check(config(version, launcher, **sections), "--target", f"nemo-rl@{version}", *arguments.split())

    return on


def outcome(result):
    return " ".join([result.verdict, *(finding["id"] for finding in result.findings)])


@pytest.mark.parametrize(
    ("version", "arguments", "expected"),
    [
        ("0.3.0", f"{G}temperature=0.6", "mismatch unscored-before-0-6"),
        ("0.3.1", f"{G}top_k=0", "ok"),
        ("0.3.1", f"{G}backend=megatron {G}temperature=0.6", "ignored megatron-unconfigured"),
        ("0.4.0", f"{G}temperature=0.6", "mismatch patched-logprobs"),
        ("0.4.0", f"{G}temperature=0.6 {G}vllm_cfg.async_engine=true", "ok"),
        ("0.4.0", f"{G}temperature=0.6 {G}vllm_cfg.tensor_parallel_size=2", "ok"),
        (
            "0.4.0",
            f"{G}temperature=0.6 {G}vllm_cfg={{async_engine:true,precision:float32}}",
            "unchecked patched-logprobs",
        ),
        ("0.4.0", f"{G}backend=megatron", "fails megatron-refused"),
        ("0.5.0", f"{G}temperature=0.6", "ok"),
        ("0.5.0", f"{G}top_k=7999", "fails filter-thresholds"),
        ("0.5.0", f"{G}top_k=8000", "mismatch unscored-before-0-6"),
        ("0.6.0", f"{G}backend=megatron {G}top_k=50", "fails accepted-ranges"),
        ("0.7.0", f"{G}backend=megatron {G}top_k=50", "mismatch reported-logprobs"),
        (PIN, f"{G}backend=megatron {G}top_k=50", "ok"),
        ("0.7.0", f"{G}temperature=2.5", "ok"),
        (PIN, f"{G}temperature=2.5 {PROCESSED}", "fails accepted-ranges"),
        # Keys that a release does not read
        ("0.7.0", f"{G}val_temperature=0.5", "ignored validation-sampling"),
        ("0.7.0", f"{G}top_p=0.9 {G}vllm_cfg.logprobs_mode=raw_logprobs", "ignored reported-logprobs"),
        ("0.7.0", f"{G}vllm_kwargs.logprobs_mode=processed_logprobs", "fails engine-arguments"),
        ("0.6.0", f"{G}frequency_penalty=0.5", "ignored unread-keys"),
        ("0.6.0", f"{G}frequency_penalty=0", "ok"),
        # Banned words
        ("0.7.0", f"{G}bad_words=[wait]", "ignored bad-words"),
        (PIN, f"{G}bad_words=[wait]", "unchecked bad-words"),
        (PIN, f"{G}bad_words=[wait] {G}vllm_cfg.skip_tokenizer_init=false", "mismatch bad-words"),
        (PIN, f"{G}bad_words=['<image>','</think>'] {G}stop_strings=[end]", "mismatch bad-words"),
        (PIN, f"{G}bad_words=[wait] {GYM}", "ignored bad-words"),
        (PIN, f"{G}bad_words=[]", "ok"),
        # The engine's arguments
        (PIN, f"{G}vllm_kwargs.max_num_seqs=${{oc.env:NOT_SET_ANYWHERE}}", "ok"),
        (PIN, f"{G}vllm_kwargs.logits_processors=[mine]", "unchecked other-keys"),
        (PIN, f"{G}vllm_kwargs.logits_processors=[mine] {G}backend=sglang", "ok"),
        (PIN, f"++mine.logits_processors=[mine] {G}vllm_kwargs=${{mine}}", "unchecked other-keys"),
        (PIN, f"{G}vllm_kwargs.repetition_penalty=1.1", "fails stray-key"),
        (PIN, f"{G}trtllm_kwargs.mine=1 {G}backend=trtllm", "unchecked other-keys"),
        (
            PIN,
            f"{G}dynamo_cfg.worker_args.extra_cli_args=[--logits-processors,x] {G}backend=dynamo",
            "unchecked other-keys",
        ),
        (PIN, f"{G}vllm_kwargs.speculative_config.method=mtp", "ok"),
        (PIN, f"{G}vllm_kwargs.speculative_config.method=mtp {G}backend=dynamo", "fails engine-arguments"),
        ("0.7.0", f"{G}backend=megatron {G}mcore_generation_config.num_speculative_tokens=2", "ok"),
        (PIN, f"{GYM} {G}vllm_kwargs.generation_config=/configs", "unchecked checkpoint-defaults"),
        (PIN, f"{GYM} {G}vllm_kwargs.override_generation_config.min_p=0.1", "mismatch checkpoint-defaults"),
        # NeMo-Gym
        ("0.6.0", f"{GYM} {G}backend=sglang", "fails paths"),
        ("0.5.0", f"{GYM} {SERVER}extra_body.presence_penalty=1.5", "mismatch gym-request-keys"),
        ("0.5.0", f"{GYM} ++env.mine.min_p=0.1 {SERVER}extra_body=${{env.mine}}", "mismatch gym-request-keys"),
        ("0.5.0", f"{SERVER}extra_body.presence_penalty=1.5", "ok"),
        (PIN, f"{GYM} {SERVER}extra_body.temperature=0.7", "ignored gym-request-keys"),
        (PIN, f"{GYM} {SERVER}extra_body.top_k=20", "fails http-rollouts"),
        (
            PIN,
            f"{GYM} {SERVER}extra_body.chat_template_kwargs.enable_thinking=false {NO_CHECKPOINT}",
            "ok",
        ),
        (PIN, f"{GYM} {SERVER}extra_body.use_beam_search=true", "unchecked other-keys"),
        (PIN, f"{GYM} {SERVER}sampling_overrides.temperature=1.0 {NO_CHECKPOINT}", "ok"),
        (PIN, f"{GYM} {SERVER}sampling_overrides.temperature=0.7", "fails http-rollouts"),
        (PIN, f"{GYM} {SERVER}sampling_overrides.top_p=0.7 {G}backend=megatron", "mismatch gym-request-keys"),
        (PIN, f"{GYM} {SERVER}sampling_overrides.top_p=1.0 {G}val_top_p=0.7", "ignored validation-sampling"),
        ("0.7.0", f"{GYM} {SERVER}sampling_overrides.temperature=0.7", "ignored gym-request-keys"),
        (
            PIN,
            f"{GYM} ++env.nemo_gym.judge.responses_api_models.vllm_model.extra_body.min_p=0.1 {NO_CHECKPOINT}",
            "ok",
        ),
        # The loss and the reward
        ("0.6.0", f"{IN_REWARD} {REINFORCE} {G}top_k=20", "mismatch kl-in-the-reward"),
        ("0.6.0", f"{IN_REWARD} {REINFORCE} {G}temperature=0.7", "ok"),
        ("0.6.0", f"{IN_REWARD} {G}top_k=20", "ok"),
        ("0.4.0", "++grpo.async_grpo.enabled=true", "fails logprobs-in-the-loss"),
        ("0.7.0", f"++on_policy_distillation.enabled=true {G}top_p=0.9", "fails distillation-teachers"),
        ("0.7.0", f"++on_policy_distillation.enabled=true {G}temperature=0.7", "ok"),
    ],
)
def test_grpo(on, version, arguments, expected):
    assert outcome(on(version, arguments)) == expected


@pytest.mark.parametrize(
    ("launcher", "version", "arguments", "expected"),
    [
        ("ppo", "0.7.0", f"{IN_REWARD} {G}top_p=0.9", "mismatch kl-in-the-reward"),
        ("ppo", "0.7.0", f"{G}backend=megatron", "fails paths"),
        ("ppo", "0.6.0", "", "unchecked no-adapter"),
        ("async_rl", PIN, f"{G}val_top_p=0.7", "ignored validation-sampling"),
        ("async_rl", PIN, f"{G}backend=trtllm", "fails paths"),
        ("distillation", PIN, f"{G}top_p=0.9", "ok"),
        ("distillation", "0.4.0", "++teacher.generation.temperature=0", "fails temperature-zero"),
        ("distillation", PIN, "++teacher.generation.top_k=20", "ignored distillation-teachers"),
        ("distillation", PIN, f"{G}backend=sglang", "unchecked no-adapter"),
        ("sft", "0.7.0", "", "ok"),
        ("dpo", "0.7.0", f"{G}temperature=0.7", "ignored runs-without-generation"),
        ("rm", "0.5.0", f"{G}temperature=0", "fails temperature-zero"),
    ],
)
def test_other_launchers(on, launcher, version, arguments, expected):
    assert outcome(on(version, arguments, launcher)) == expected


@pytest.mark.parametrize("version", Release.VERSIONS)
def test_banning_placeholders_is_a_note(on, version):
    result = on(version, f"{G}bad_words=['<image>','</img>','<so_start>','<|video_pad|>']")
    assert result.verdict == "ok"
    assert any("bans only placeholders" in note for note in result.notes)


def test_a_teacher_keeps_the_temperature_of_its_anchor(check, write):
    write("run.yaml", f"distillation: {{seed: 1}}\npolicy: &p\n  generation: {NEUTRAL | {'top_k': -1}}\nteacher: *p\n")
    arguments = ["run.yaml", "--target", "nemo-rl@0.7.0", "policy.generation.temperature=0.7"]
    assert "divided by 0.7 and the teacher's by 1" in " ".join(check(*arguments).notes)
    assert not check(*arguments, "teacher.generation.temperature=0.7").notes


@pytest.mark.parametrize("generation", [{}, {"generation": None}])
def test_a_config_that_never_generates_is_skipped(check, write, generation):
    assert (
        check(write("run.yaml", {"sft": {"seed": 1}, "policy": {"model_name": "m", **generation}})).verdict == "skipped"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy:\n  generation:\n  temperature: 0.7\n", "3: policy.generation must be a section, and is null"),
        ("policy:\n  generation:\n    top_p:0.7\n", "policy.generation must be a section, and is <hidden>"),
        ("policy:\ngeneration:\n  top_p: 0.7\n", "policy must be a section"),
        ("policy:\n  generation:\n    vllm_cfg:\n    logprobs_mode: x\n", "vllm_cfg must be a section"),
    ],
)
def test_a_broken_section_is_an_error(check, write, base, text, message):
    result = check(write("run.yaml", f"defaults: {base}\n{text}"))
    assert result.code == 2
    assert message in result.errors


def test_a_whole_config_of_any_launcher_needs_the_validation_keys(check, config):
    whole = config("0.7.0", "ppo", cluster={"num_nodes": 1})
    assert check(whole, "--target", f"nemo-rl@{PIN}").verdict == "fails"
    assert check(whole, "--target", "nemo-rl@0.7.0").verdict == "ok"


@pytest.mark.parametrize(
    ("version", "launcher", "arguments", "fitting"),
    [
        (PIN, "grpo", "", f"{PIN}"),
        ("0.7.0", "grpo", "", "0.3.0 to 0.7.0"),
        ("0.7.0", "grpo", f"{G}backend=sglang", "0.6.0 to 0.7.0"),
        ("0.7.0", "grpo", f"{GYM} {NO_CHECKPOINT}", "0.5.0 to 0.7.0"),
        ("0.7.0", "ppo", "", "0.7.0"),
    ],
)
def test_the_releases_that_a_config_fits(check, config, version, launcher, arguments, fitting):
    result = check(config(version, launcher), *arguments.split())
    assert result.verdict == "ok"
    assert [each["releases"] for each in result.ranges] == [fitting]


def test_the_script_names_the_launcher(check, config, write):
    config(PIN)
    write("run.sh", "uv run examples/run_grpo_single_controller.py --config run.yaml policy.generation.val_top_p=0.7\n")
    assert outcome(check("run.sh")) == "ignored validation-sampling"


@pytest.mark.parametrize(
    ("version", "arguments", "fix"),
    [
        (PIN, f"{G}val_top_p=0.7", "evaluate each checkpoint with examples/run_eval.py"),
        ("0.5.0", f"{G}top_p=0.9", "move to NeMo-RL 0.6.0"),
        ("0.5.0", f"{G}top_k=0", "set policy.generation.top_k=null"),
        ("0.7.0", f"{GYM} {SERVER}extra_body.top_p=0.9", "set policy.generation.top_p=0.9"),
        ("0.7.0", f"{IN_REWARD} {REINFORCE} {G}top_p=0.9", "set loss_fn.use_kl_in_reward=false"),
    ],
)
def test_the_first_fix_keeps_the_sampling(on, version, arguments, fix):
    first = on(version, arguments).findings[0]["fix"].split("; or ")[0]
    assert fix in first
    assert "changes the experiment" not in first


@pytest.mark.parametrize("path", ["vllm-http", "dynamo"])
def test_one_argument_keeps_the_checkpoint_out(path):
    checkpoint = {"repetition_penalty": 1.1}
    assert not trace(f"nemo-rl/{path}", {}, generation_config=checkpoint).on_policy
    assert trace(f"nemo-rl/{path}", {"vllm_kwargs.generation_config": "vllm"}, generation_config=checkpoint).on_policy


def test_every_gap_has_a_recorded_cause():
    server = SERVER.removeprefix("++")
    values = {
        "temperature": (0, 0.005, 0.7),
        "top_p": (0.9, 0.995),
        "top_k": (-1, 1, 50, 9000),
        "bad_words": (["wait"],),
        "vllm_cfg.skip_tokenizer_init": (False,),
        "vllm_cfg.logprobs_mode": ("raw_logprobs", "processed_logprobs"),
        "megatron_cfg.use_fused_linear_logprobs": (True,),
        f"{server}extra_body.min_p": (0.1,),
        f"{server}sampling_overrides.temperature": (0.7,),
    }
    draw, gaps = random.Random(0), 0
    for version, _ in itertools.product(Release.VERSIONS, range(150)):
        config = {key: draw.choice(own) for key, own in values.items() if draw.random() < 0.3}
        try:
            run = trace(f"nemo-rl/{draw.choice(Release(version).paths)}@{version}", config)
        except (Rejected, Unsupported):
            continue
        gaps += not run.on_policy
        assert run.on_policy != bool(run.causes_at("scored", "reported", "rollout", "correction")), (version, config)
    assert gaps > 100


@pytest.mark.parametrize(
    ("version", "feature", "wrong"),
    [
        ("0.3.1", "trainer_tempers", True),
        ("0.3.1", "configures_megatron", True),
        ("0.4.0", "refuses_filters", False),
        ("0.5.0", "trainer_filters", True),
        ("0.5.0", "kl_in_reward", True),
        ("0.6.0", "kl_leaves_loss", True),
        ("0.6.0", "checks_types", True),
        ("0.6.0", "teacher_pools", True),
        ("0.7.0", "vllm_logprobs_mode", "raw_logprobs"),
        ("0.7.0", "sends_bad_words", True),
        ("0.7.0", "masks_by_error", ()),
        (PIN, "reads_logprobs_mode", False),
        (PIN, "megatron_processed", False),
        (PIN, "trainer_filters", False),
        (PIN, "fused_logprobs", False),
    ],
)
def test_a_wrong_feature_fails_a_recorded_row(version, feature, wrong):
    with mock.patch.object(Release, feature, wrong):
        assert replay.disagreements("nemo-rl", recording.rows("nemo-rl", version))


def test_a_wrong_score_outside_the_cut_fails_a_recorded_row(monkeypatch):
    monkeypatch.setattr(nemo_trainer, "OUTSIDE", 0.5)
    assert replay.disagreements("nemo-rl", recording.rows("nemo-rl", PIN))


@pytest.mark.parametrize(
    ("version", "arguments", "verdict"),
    [
        (PIN, f"{G}temperature=0.7", "ok"),
        ("0.5.0", f"{G}top_p=0.999", "ok"),
        ("0.7.0", f"{G}temperature=0", "ok"),
        ("0.7.0", f"{G}top_k=0", "fails"),
        ("0.3.1", f"{G}temperature=0.7", "mismatch"),  # it takes one step all the same
    ],
)
def test_a_run_of_no_steps_only_validates(on, version, arguments, verdict):
    assert on(version, f"++grpo.max_num_steps=0 {arguments}").verdict == verdict


@pytest.mark.parametrize(
    ("version", "variable", "arguments", "verdict"),
    [
        ("0.3.1", "NRL_VLLM_USE_V1=0", "", "ok"),
        ("0.3.1", "NRL_VLLM_USE_V1=1", "", "mismatch"),
        ("0.3.1", "NRL_VLLM_USE_V1=0", "++policy.megatron_cfg.enabled=true", "mismatch"),
        ("0.3.1", "NRL_VLLM_USE_V1=0", f"{G}top_p=0.9", "mismatch"),
        ("0.3.1", "NRL_VLLM_USE_V1=$(cat v1)", "", "unchecked"),
        ("0.4.0", "NRL_VLLM_USE_V1=0", "", "ok"),
        ("0.7.0", "NRL_VLLM_USE_V1=$(cat v1)", "", "ok"),
        ("0.7.0", "SGLANG_RETURN_ORIGINAL_LOGPROB=true", f"{G}backend=sglang", "mismatch"),
        ("0.7.0", "SGLANG_RETURN_ORIGINAL_LOGPROB=false", f"{G}backend=sglang", "ok"),
        ("0.7.0", "SGLANG_RETURN_ORIGINAL_LOGPROB=true", "", "ok"),
    ],
)
def test_environment_variables(check, config, write, version, variable, arguments, verdict):
    launch = f"uv run examples/run_grpo.py --config {config(version)} {G}temperature=0.7 {arguments}"
    assert check(write("run.sh", f"export {variable}\n{launch}\n"), "--target", f"nemo-rl@{version}").verdict == verdict


SHIPPED = "responses_api_models/vllm_model/configs/vllm_model_for_training.yaml"
PENALTY = {"policy_model": {"responses_api_models": {"vllm_model": {"extra_body": {"repetition_penalty": 1.3}}}}}


@pytest.mark.parametrize(
    ("files", "listed", "arguments", "expected"),
    [
        ({}, [SHIPPED, "resources_servers/mcqa/configs/mcqa.yaml"], "", "ok"),
        ({}, ["mine.yaml"], "", "unchecked gym-config-paths"),
        ({}, ["mine.yaml"], f"{SERVER}entrypoint=app.py", "ok"),
        ({}, ["mine.yaml"], f"{SERVER}extra_body.min_p=0.1", "mismatch gym-request-keys"),
        ({"mine.yaml": PENALTY}, [SHIPPED, "mine.yaml"], "", "mismatch gym-request-keys"),
        ({"mine.yaml": PENALTY}, ["mine.yaml"], f"{SERVER}extra_body.repetition_penalty=1.0", "ok"),
        ({f"3rdparty/Gym-workspace/Gym/{SHIPPED}": PENALTY}, [SHIPPED], "", "mismatch gym-request-keys"),
        (
            {"outer.yaml": {"config_paths": ["outer.yaml", "inner.yaml"]}, "inner.yaml": PENALTY},
            ["outer.yaml"],
            "",
            "mismatch gym-request-keys",
        ),
        ({}, [SHIPPED], f"{SERVER}extra_body.seed=7", "mismatch gym-seed"),
    ],
)
def test_gyms_files(on, write, files, listed, arguments, expected):
    for name, content in files.items():
        write(name, content)
    result = on("0.7.0", f"{GYM} {NO_CHECKPOINT} {arguments}", env={"nemo_gym": {"config_paths": listed}})
    assert (result.verdict, *(finding["id"] for finding in result.findings)) == tuple(expected.split())


def test_a_finding_in_one_of_gyms_files_points_at_that_file(on, write):
    listed = [write("mine.yaml", PENALTY)]
    result = on("0.7.0", f"{GYM} {NO_CHECKPOINT}", env={"nemo_gym": {"config_paths": listed}})
    assert (result.findings[0]["file"], result.findings[0]["overrides"]) == (
        "mine.yaml",
        [f"{SERVER[1:]}extra_body.repetition_penalty=null"],
    )


@pytest.mark.parametrize(
    ("version", "arguments", "is_noted"),
    [
        ("0.7.0", "", True),
        ("0.7.0", "++grpo.async_grpo.recompute_kv_cache_after_weight_updates=true", True),
        (PIN, "++grpo.async_grpo.recompute_kv_cache_after_weight_updates=true", False),
        ("0.6.0", f"{G}vllm_cfg.enable_prefix_caching=false", False),
        ("0.5.0", f"{G}vllm_cfg.enable_prefix_caching=false", True),
    ],
)
def test_a_stale_prefix_cache_is_only_a_note(on, version, arguments, is_noted):
    asynchronous = "++grpo.async_grpo.enabled=true ++loss_fn.use_importance_sampling_correction=true"
    result = on(version, f"{asynchronous} {arguments}")
    assert (result.verdict, "prefix cache" in " ".join(result.notes)) == ("ok", is_noted)


@pytest.mark.parametrize(
    ("version", "values", "verdict"),
    [
        ("0.7.0", {}, "ok"),
        ("0.7.0", {"temperature": 0.7}, "unchecked"),
        ("0.7.0", {"min_p": 0.1}, "ignored"),
        ("0.4.0", {"top_p": 0.9}, "fails"),
    ],
)
def test_a_backend_that_is_not_named_matters_only_where_backends_differ(check, write, version, values, verdict):
    generation = {key: value for key, value in (NEUTRAL | values).items() if key != "backend"}
    result = check(write("run.yaml", {"policy": {"generation": generation}}), "--target", f"nemo-rl@{version}")
    assert result.verdict == verdict


@pytest.mark.parametrize(("version", "verdict"), [("0.5.0", "ignored"), ("0.6.0", "ok")])
def test_only_later_releases_replace_a_parents_section(check, write, version, verdict):
    write("parent.yaml", {"policy": {"generation": NEUTRAL | {"min_p": 0.1}}})
    write("run.yaml", {"defaults": "parent.yaml", "policy": {"_override_": True, "generation": NEUTRAL}})
    assert check("run.yaml", "--target", f"nemo-rl@{version}").verdict == verdict


@pytest.mark.parametrize(("version", "verdict"), [("0.5.0", "ignored"), ("0.6.0", "ok")])
def test_earlier_releases_look_for_every_parent_beside_the_config(check, write, version, verdict):
    write("base.yaml", {"policy": {"generation": NEUTRAL | {"min_p": 0.1}}})
    write("team/base.yaml", {"policy": {"generation": NEUTRAL}})
    write("team/parent.yaml", {"defaults": "base.yaml"})
    assert (
        check(write("run.yaml", {"defaults": "team/parent.yaml"}), "--target", f"nemo-rl@{version}").verdict == verdict
    )
