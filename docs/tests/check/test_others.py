"""Frameworks that have no adapter, and files in a folder that are no training config."""

import pytest

SWIFT_YAML = "rlhf_type: grpo\nuse_vllm: true\nnum_generations: 8\ntop_k: 80\n"
AREAL_YAML = "gconfig:\n  temperature: 0.7\nactor:\n  temperature: ${gconfig.temperature}\n"
AREAL = {"gconfig.temperature": 0.7, "actor.temperature": 0.7}
PRIME_TOML = "[orchestrator.train.sampling]\ntemperature = 0.8\n"
PRIME = {"orchestrator.train.sampling.temperature": 0.8}
EASY_YAML = "algorithm:\n  adv_estimator: grpo\nworker:\n  rollout:\n    top_p: 0.99\n"
TARGETS = pytest.mark.parametrize("target", [(), ("--target", "trl@1.21.0"), ("--target", "verl@0.9.1")])


def named(result):
    (config,) = result.configs
    (finding,) = config["findings"]
    assert (result.code, finding["id"], config["target"]) == (1, "other-framework", None)
    return finding["message"].split()[5].rstrip(","), config["written"]


@TARGETS
@pytest.mark.parametrize(
    ("name", "text", "framework", "written"),
    [
        ("a.yaml", SWIFT_YAML, "ms-swift", {"top_k": 80}),
        ("a.yaml", AREAL_YAML, "AReaL", AREAL),
        ("a.yaml", EASY_YAML, "EasyR1", {"worker.rollout.top_p": 0.99}),
        ("a.toml", PRIME_TOML, "prime-rl", PRIME),
    ],
)
def test_a_config_is_named(name, text, framework, written, target, check, write):
    assert named(check(write(name, text), *target)) == (framework, written)


def test_bare_flags_are_named(check):
    assert named(check("--rlhf_type", "grpo", "--use_vllm", "true", "--top_k", "80")) == ("ms-swift", {"top_k": 80})


def test_an_offline_config_is_passed_over(check, write):
    assert check(write("a.yaml", SWIFT_YAML.replace("grpo", "dpo"))).verdict == "skipped"


def test_broken_toml_is_refused(check, write):
    result = check(write("a.toml", "[orchestrator\n"))
    assert result.code == 2
    assert "cannot be read as TOML" in result.errors


@TARGETS
@pytest.mark.parametrize(
    ("text", "framework", "written"),
    [
        ("swift rollout &\nswift rlhf --rlhf_type grpo --num_generations 8 --top_k 80", "ms-swift", {"top_k": 80}),
        ("megatron rlhf swift.yaml --top_p $(cat p)", "ms-swift", {"top_k": 80, "top_p": "unknown"}),
        ("ssh node 'swift rlhf --num_generations 8'", "ms-swift", {}),
        ("python own.py --use_vllm true --num_generations 8 --top_p 0.9", "ms-swift", {"top_p": 0.9}),
        ("ray job submit -- python3 -m openrlhf.cli.train_ppo_ray --top_p 0.9", "OpenRLHF", {"top_p": 0.9}),
        ("python3 -m verl.trainer.main config=easy.yaml", "EasyR1", {"worker.rollout.top_p": 0.99}),
        ("A=(--num-rollout 9 --rollout-top-p .9); python3 train.py ${A[@]}", "slime", {"rollout_top_p": 0.9}),
        (
            "uv run -m mine.main trainer.policy.model.path=m generator.sampling_params.top_k=5",
            "SkyRL",
            {"generator.sampling_params.top_k": 5},
        ),
        ("uv run rl @ prime.toml", "prime-rl", PRIME),
        ("python3 gsm8k_grpo.py --config areal.yaml", "AReaL", AREAL),
    ],
)
def test_a_command_is_named(text, framework, written, target, check, write):
    for name, config in {"swift.yaml": SWIFT_YAML, "easy.yaml": EASY_YAML, "areal.yaml": AREAL_YAML}.items():
        write(name, config)
    write("prime.toml", PRIME_TOML)
    write("own.py", "from swift.llm import rlhf_main\nrlhf_main()")
    assert named(check(write("run.sh", text), *target)) == (framework, written)


@pytest.mark.parametrize(
    "text",
    [
        "swift infer --temperature 0",
        "swift rlhf --rlhf_type dpo --num_generations 2",
        "deepspeed --module openrlhf.cli.train_sft --learning_rate 1e-5",
        "python3 train.py --num-rollout 3 --loss-type sft_loss",
    ],
)
def test_a_command_that_is_not_rl_is_passed_over(text, check, write):
    assert check(write("run.sh", text)).verdict == "skipped"


@TARGETS
@pytest.mark.parametrize(
    ("text", "framework", "written"),
    [
        ("import trl\nfrom swift.trainers import GRPOConfig\nGRPOConfig(top_p=0.9)", "ms-swift", {"top_p": 0.9}),
        ("from areal.api.cli_args import GRPOConfig\nload(sys.argv, GRPOConfig)", "AReaL", {}),
    ],
)
def test_a_python_file_is_named(text, framework, written, target, check, write):
    assert named(check(write("train.py", text), *target)) == (framework, written)


def test_a_helper_from_another_framework_leaves_a_launch_trls(check, write):
    text = "from swift.llm import get_template\nfrom trl import GRPOConfig\nGRPOConfig(temperature=0.7)"
    assert check(write("train.py", text), "--target", "trl@1.21.0").target == "trl/grpo-transformers@1.21.0"


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        ("embed/base.yaml", "pooling: cls\ntemperature: 0.02\nlearning_rate: 1e-5\n", "skipped"),
        ("dataset_filtering/demo.yaml", "num_generations: 8\ntop_p: 0.95\nuse_vllm: true\n", "skipped"),
        ("filtering/demo.yaml", "num_generations: 8\ntop_p: 0.95\nuse_vllm: true\nlearning_rate: 1e-6\n", "mismatch"),
        ("recipes/demo.yaml", "num_generations: 8\ntop_p: 0.95\nuse_vllm: true\n", "mismatch"),
        ("recipes/own.yaml", "reward: length\nsampler:\n  top_p: 0.95\n", "fails"),
        ("evaluations/math/a.yaml", "model: out/actor\ntemperature: 0.6\n", "skipped"),
        ("recipes/prime.toml", PRIME_TOML, "unchecked"),
    ],
)
def test_a_folder_passes_over_what_does_not_train_on_samples(name, text, verdict, check, write):
    write("repo/z.yaml", "num_generations: 8\nuse_vllm: true\n")
    write(f"repo/{name}", text)
    result = check("repo", "--target", "trl@1.16.0")
    verdicts = {each["file"]: each["verdict"] for each in result.configs}
    assert (result.errors, verdicts[f"repo/{name}"]) == ("", verdict)
