"""TRL's verdicts and fixes. What TRL itself does is held by the recordings, in `conformance`."""

import pytest

from conformance import recording, replay
from rl_sampling import Distribution, Rejected, Unsupported, request, trace
from rl_sampling.frameworks.trl import adapter as trl
from rl_sampling.frameworks.trl.releases import Release

VLLM = {"use_vllm": True}
FILTERS = {"top_p": 0.9, "top_k": 50}
REGEX = {"vllm_structured_outputs_regex": "yes|no"}
NO_CORRECTION = {"vllm_importance_sampling_correction": False}
RLOO = {"normalize_advantages": True}
SCHEMA = {"json": {"type": "object", "properties": {"temperature": {"type": "number"}}}}


def inside(**keys):
    return {"generation_kwargs": keys}


@pytest.fixture
def run(check, write):
    def run(version, config, *arguments):
        return check(write("run.yaml", {"num_generations": 8, **config}), "--target", f"trl{version}", *arguments)

    return run


@pytest.mark.parametrize(
    ("version", "config", "verdict", "finding"),
    [
        ("@0.14.0", VLLM, "mismatch", "trl-unscored-temperature"),
        ("@0.15.2", {"temperature": 1.0}, "mismatch", "trl-defaults"),
        ("@0.15.2", VLLM | {"temperature": 1.0, "top_p": 0.9}, "ignored", "trl-fields"),
        ("@0.17.0", VLLM, "mismatch", "trl-defaults"),
        ("@0.17.0", {"top_k": 50}, "mismatch", "kept-set-replay"),
        ("@0.17.0", VLLM | {"top_k": 0}, "fails", "off-and-greedy-values"),
        ("@0.18.2", inside(top_k=5), "ignored", "trl-fields"),
        ("@0.18.2", {"temprature": 0.7}, "ignored", "stray-key"),
        ("@0.19.0", {"temprature": 0.7}, "fails", "stray-key"),
        ("@0.22.2", VLLM | NO_CORRECTION, "fails", "trl-fields"),
        ("@0.26.2", VLLM | {"temperature": 0.6}, "mismatch", "trl-raw-logprobs"),
        ("@0.26.2", VLLM | {"temperature": 0.6} | NO_CORRECTION, "ok", None),
        ("@0.26.2", VLLM | REGEX, "fails", "trl-fields"),
        ("@0.26.2", VLLM | {"vllm_guided_decoding_regex": "yes|no"}, "mismatch", "trl-structured-outputs"),
        ("@0.28.0", VLLM | inside(structured_outputs=SCHEMA), "unchecked", "trl-structured-outputs"),
        ("@0.28.0", VLLM | {"top_k": None}, "fails", "grpo-paths"),
        ("@1.9.2", {"generation_kwargs": '{"seed": 1}'}, "fails", "trl-fields"),
        ("@1.16.0", VLLM | {"vllm_mode": "server"} | inside(suppress_tokens=[7]), "ignored", "other-keys"),
        ("@1.17.1", VLLM | FILTERS | {"vllm_mode": "server"}, "mismatch", "kept-set-replay"),
        ("@1.17.1", VLLM | {"repetition_penalty": 1.1, "top_k": 50}, "mismatch", "trl-penalties"),
        ("@1.21.0", VLLM | {"top_k": 50} | inside(structured_outputs=SCHEMA), "ok", None),
        ("@1.21.0", VLLM | {"top_k": 50} | inside(bad_words=["wait"]), "ok", None),
        ("@1.21.0", VLLM | {"top_k": 50} | inside(logit_bias={7: -2.0}), "mismatch", "trl-structured-outputs"),
        ("@1.21.0", VLLM | inside(frequency_penalty=0.5), "mismatch", "trl-penalties"),
        ("@1.21.0", VLLM | inside(frequency_penalty=0.0, max_tokens=64), "ok", None),
        ("@1.21.0", VLLM | inside(thinking_token_budget=64), "unchecked", "other-keys"),
        ("@1.21.0", VLLM | inside(topp=0.9), "fails", "stray-key"),
        ("@1.21.0", inside(topp=0.9), "ignored", "stray-key"),
        ("@1.21.0", inside(presence_penalty=1.5), "ignored", "other-keys"),
        ("@1.21.0", inside(suppress_tokens=[7]), "mismatch", "trl-structured-outputs"),
        ("@1.21.0", inside(num_beams=4), "unchecked", "other-keys"),
        ("@1.21.0", {"presence_penalty": 1.5}, "fails", "trl-fields"),
        ("@1.21.0", REGEX, "ignored", "trl-structured-outputs"),
        ("@1.21.0", {"use_vllm": "false", "top_p": 0.9}, "mismatch", "kept-set-replay"),
        ("@1.21.0", {"judge": {"temperature": 0}, "regex": "answer: (.*)", "max_length": 512}, "ok", None),
        ("@1.21.0", RLOO | VLLM | FILTERS, "mismatch", "rloo"),
        ("@1.21.0", RLOO | VLLM | {"temperature": 0.7}, "ok", None),
        ("@1.21.0", RLOO | {"use_transformers_paged": True, "repetition_penalty": 1.1}, "ignored", "grpo-paths"),
        ("@1.21.0", RLOO | VLLM | {"top_p": 0.9} | NO_CORRECTION, "fails", "trl-fields"),
        ("@0.19.0", VLLM | {"vllm_mode": "colocate"}, "fails", "grpo-paths"),
        ("@0.21.0", {"rloo_k": 4, "temperature": 0.7}, "unchecked", "no-adapter"),
        ("@1.21.0", {"max_concurrent_rollouts": 64, "repetition_penalty": 1.1}, "fails", "async-payload"),
    ],
)
def test_verdict(run, version, config, verdict, finding):
    result = run(version, config)
    assert (result.verdict, [each["id"] for each in result.findings]) == (verdict, [finding] if finding else [])


@pytest.mark.parametrize(
    ("version", "config", "fix"),
    [
        ("@0.16.0", VLLM, "set top_k=null"),
        ("@0.24.0", VLLM | {"temperature": 0.6}, "set vllm_mode=colocate"),
        ("@1.9.2", VLLM | FILTERS, "move to TRL 1.17.1"),
        ("@1.17.1", VLLM | FILTERS | {"vllm_mode": "server"}, "set vllm_mode=colocate"),
        ("@1.21.0", VLLM | REGEX, "set top_k=512"),
        ("@1.21.0", VLLM | FILTERS | NO_CORRECTION, "set vllm_importance_sampling_correction=true"),
        ("@1.21.0", FILTERS, "set use_vllm=true"),
        ("@1.21.0", RLOO | VLLM | {"top_p": 0.9}, "set top_p=1.0 (changes the experiment)"),
    ],
)
def test_the_first_fix_keeps_the_sampling_where_one_can(run, version, config, fix):
    assert run(version, config).findings[0]["fix"].partition("; or ")[0] == fix


@pytest.mark.parametrize(
    "keys",
    [
        {"teacher_model_name_or_path": "org/teacher"},
        {"max_new_tokens": 64},
        {"max_length": 512, "beta": 0.1},
        {"loss_type": "ipo"},
        {"num_ppo_epochs": 4},
        {"num_generations": 8, "num_remains_in_group": 4},
        {"max_staleness": 4, "teacher_top_k": 8},
    ],
)
@pytest.mark.parametrize("target", ["trl@1.21.0", "trl/grpo-vllm@1.21.0"])
def test_another_trainer_is_never_read_as_grpo(check, write, keys, target):
    assert check(write("run.yaml", {"temperature": 0.9, **keys}), "--target", target).verdict == "unchecked"
    with pytest.raises(Unsupported):
        trace(target, keys)


def test_a_hydra_section_is_not_trls(check, write):
    result = check(write("rollout.yaml", {"_target_": "a.B", "response_length": 512, "temperature": 1.0}))
    assert "trl/" not in result.text


def test_a_scripts_own_key_can_be_left_out(run):
    assert "'~max_new_tokens'" in run("@1.21.0", {"max_new_tokens": 64}).text
    assert run("@1.21.0", {"max_new_tokens": 64}, "~max_new_tokens").verdict == "ok"


@pytest.mark.parametrize(
    ("script", "target"),
    [
        ("trl rloo --use_vllm", "rloo-vllm"),
        ("python train_rloo.py --num_generations 4", "rloo-transformers"),
        ("python examples/scripts/online_dpo.py --use_vllm --temperature 0.9", "onlinedpo"),
        ("python train_grpo.py --num_generations 4 --max_staleness 4", "async-grpo"),
    ],
)
def test_the_launch_names_the_trainer(check, write, script, target):
    assert check(write("run.sh", script), "--target", "trl@1.21.0").target == f"trl/{target}@1.21.0"


def test_it_says_where_it_assumes_grpo(run):
    assert "read as GRPO" in run("@1.21.0", VLLM | FILTERS).text
    assert "read as GRPO" not in run("@1.21.0", VLLM | FILTERS | {"loss_type": "dapo"}).text


@pytest.mark.parametrize(
    ("version", "checkpoint", "finding"),
    [
        ("@0.15.2", {"temperature": 0.6}, "trl-defaults"),
        ("@0.24.0", {"temperature": 0.6}, "checkpoint-replaces-defaults"),
        ("@0.24.0", {"temperature": 0.6, "transformers_version": "4.37.0"}, None),
        ("@0.26.2", {"temperature": 0.6, "min_p": 0.1}, None),
        ("@0.26.2", {"suppress_tokens": [7]}, "checkpoint-fills-none"),
        ("@1.21.0", {"min_p": 0.1}, "checkpoint-fills-none"),
        ("@1.21.0", {"no_repeat_ngram_size": 3}, "checkpoint-fills-none"),
    ],
)
def test_the_checkpoint_on_this_disk(run, write, version, checkpoint, finding):
    write("model/generation_config.json", checkpoint)
    result = run(version, {"model_name_or_path": "model", "temperature": 1.0})
    assert [each["id"] for each in result.findings] == ([finding] if finding else [])


def test_replay_needs_a_vllm_that_returns_the_kept_set():
    old = {"engine_versions": {"vllm": "0.27.1"}}
    assert not trace("trl/grpo-vllm", FILTERS, **old).on_policy
    assert not trace("trl/async-grpo", FILTERS, **old).on_policy
    with pytest.raises(Rejected, match="need the candidate set"):
        trace("trl/grpo-vllm", FILTERS | REGEX, **old)


@pytest.mark.parametrize(
    ("version", "key", "weighted"),
    [("0.24.0", "use_liger_loss", False), ("0.28.0", "use_liger_kernel", False), ("0.29.0", "use_liger_kernel", True)],
)
def test_liger_left_the_weight_out(version, key, weighted):
    assert trace(f"trl/grpo-vllm@{version}", {key: True}).weighted == weighted


def test_python_takes_generation_kwargs_as_json_where_trl_does():
    assert request("trl@1.11.0", {"generation_kwargs": '{"top_k": 5}'})["top_k"] == 5
    with pytest.raises(Rejected, match="not a mapping"):
        request("trl@1.10.0", {"generation_kwargs": '{"top_k": 5}'})


@pytest.mark.parametrize(
    ("owner", "name", "wrong"),
    [
        (Release, "scores_temperature", True),
        (Release, "processed_in", ("colocate", "server")),
        (Release, "mask_reads_reported", False),
        (Release, "overrides_checkpoint", False),
        (Release, "batching_drops_penalty", True),
        (Distribution, "replayed", lambda self, temperature: self),
        (
            Distribution,
            "replayed",
            lambda self, t, real=Distribution.replayed: real(Distribution() if self.greedy else self, t),
        ),
        (trl, "corrects", lambda path, p: path.endswith("vllm")),
    ],
)
def test_a_wrong_adapter_fails_a_recorded_step(monkeypatch, owner, name, wrong):
    monkeypatch.setattr(owner, name, wrong, raising=False)  # a feature can be read only from a release
    assert any(replay.disagreement("trl", row) for row in recording.rows("trl") if row["call"] == "step")


@pytest.mark.parametrize("version", ["1.17.1", "1.21.0"])
def test_min_p_without_a_top_k_is_refused_as_top_p_is(check, version):
    result = check("--target", f"trl@{version}", "--use_vllm", "--min_p", "0.1")
    assert [(each["id"], each["key"], each["overrides"]) for each in result.findings] == [
        ("trl-guards", "min_p", ["top_k=512"])
    ]
