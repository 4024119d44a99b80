"""Targets, and what `trace` adds to the recorded requests."""

import pytest

from rl_sampling import Rejected, Unsupported, request, trace
from rl_sampling.frameworks.registry import FRAMEWORKS

#: Each path, on the newest release that has it.
TARGETS = {
    f"{name}/{path}": version
    for name, module in FRAMEWORKS.items()
    for version in module.releases.VERSIONS
    for path in module.adapter.paths(module.releases(version))
}


@pytest.mark.parametrize("target", TARGETS)
def test_the_newest_defaults_sample_the_model_itself(target):
    run = trace(f"{target}@{TARGETS[target]}", {})
    assert run.on_policy
    assert run.applied.parameters == {}
    assert run.weights([1.0, 0.0]) == [1, 1]


@pytest.mark.parametrize(
    ("target", "listed"),
    [
        ("nemo", "nemo-rl, trl, verl"),
        ("", "nemo-rl, trl, verl"),
        ("nemo-rl/sglang-http", "dynamo-http"),
        ("trl@0.1.0", " to 1.21.0"),
        ("trl/grpo-vllm@pr-5418", "async-grpo$"),
        ("verl/trtllm@0.7.0", "vllm, sglang$"),
    ],
)
def test_an_unknown_target_lists_the_known_ones(target, listed):
    with pytest.raises(Unsupported, match=listed):
        request(target, {})


@pytest.mark.parametrize(
    ("target", "config", "engine"),
    [
        ("nemo-rl", {"backend": "sglang"}, "sglang"),
        ("nemo-rl/trtllm", {"backend": "sglang"}, "trtllm"),
        ("trl", {}, "transformers"),
        ("trl", {"use_vllm": True}, "vllm"),
        ("verl", {"name": "sglang"}, "sglang"),
    ],
)
def test_the_config_selects_a_path_that_the_target_leaves_out(target, config, engine):
    assert trace(target, config).engine == engine


def test_nested_and_dotted_keys_are_the_same_and_the_config_is_not_changed():
    config = {"temperature": 0.8, "vllm_cfg": {"logprobs_mode": "processed_logprobs"}}
    assert trace("nemo-rl", config) == trace(
        "nemo-rl", {"temperature": 0.8, "vllm_cfg.logprobs_mode": "processed_logprobs"}
    )
    assert list(config) == ["temperature", "vllm_cfg"]


def test_real_fields_pass_and_others_get_upstreams_refusal():
    assert request("trl", {"learning_rate": 1e-6}) == request("trl", {})
    assert request("verl", {"n": 8, "val_kwargs": {"n": 2}}) == request("verl", {})
    with pytest.raises(Rejected, match="unexpected keyword argument 'topk'"):
        request("verl", {"topk": 5})


def test_pr_5418_sends_what_grpo_sends():
    config = {"temperature": 0.7, "top_k": 50, "generation_kwargs": {"top_k": 5, "seed": 1}}
    expected = {"temperature": 0.7, "top_p": 1.0, "top_k": 5, "min_p": 0.0, "repetition_penalty": 1.0, "seed": 1}
    assert request("trl/async-grpo@pr-5418", config) == request("trl/grpo-vllm@1.9.2", config) == expected


def test_replay_repairs_the_kept_set_and_not_the_temperature():
    assert trace("trl/grpo-vllm", {"top_k": 50, "generation_kwargs": {"top_p": 0.9}}).on_policy
    run = trace("trl/grpo-vllm", {"top_k": 2, "generation_kwargs": {"temperature": 0.5}})
    assert not run.on_policy
    assert run.scored([1, 0, -1]) == pytest.approx([0.731059, 0.268941, 0], abs=1e-6)


def test_validation_has_no_weights():
    with pytest.raises(ValueError, match="score nothing"):
        trace("verl", {}, validation=True).weights([0.0])


def test_input_of_the_wrong_shape_is_not_taken_for_the_defaults():
    with pytest.raises(Unsupported, match="inside the generation section"):
        request("nemo-rl", {"policy": {"generation": {"top_k": 0}}})
    with pytest.raises(TypeError, match="not its path"):
        trace("nemo-rl/vllm-http", {}, generation_config="generation_config.json")
    with pytest.raises(TypeError, match="not its path"):
        trace("nemo-rl", "a.yaml")


def test_a_leading_v_is_accepted():
    assert trace("nemo-rl@v0.7.0", {"temperature": 0.8}) == trace("nemo-rl@0.7.0", {"temperature": 0.8})


def test_a_trace_carries_its_causes():
    causes = trace("verl/vllm", {"top_p": 0.9}).causes_at("scored")
    assert [(cause.parameter, cause.behaviour) for cause in causes] == [("top_p", "full-vocabulary-trainer")]
