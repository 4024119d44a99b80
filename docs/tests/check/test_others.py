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
