"""No output holds a value from the environment or a literal of the user's, unless it is a sampling value's."""

import json

import pytest

from rl_sampling.cli import main

SECRET = "hf_s3cr3tvalue"
R = "actor_rollout_ref.rollout."
NEMO = "policy:\n  generation:\n    backend: vllm\n    temperature: 1.0\n    top_p: 1.0\n    top_k: null\n"
#: Each has "@" where the secret goes.
OVERRIDES = [
    f"{R}top_p=@",
    f"{R}name=@",
    f"{R}mode=@",
    f"{R}logprobs_mode=@",
    f"{R}repetition_penalty=@",
    f"+{R}top_p=@",
    f"~{R}top_p=@",
    f"{R}api_key=@",
    f"+{R}api_key=@",
    f"+{R}top_pp=[@]",
    f"{R}top_p=(@",
    f"+{R}stop=[@]",
    f"+{R}engine_kwargs.vllm.hf_token=@",
    f"+{R}engine_kwargs.vllm.logprobs_mode=@",
    f"{R}agent.default_agent_loop=@",
    f"{R}val_kwargs.do_sample=@",
    "algorithm.rollout_correction.rollout_is=@",
    "algorithm.rollout_is=@",
]
TRL_LINES = [
    "top_p: @",
    "top_k: [@]",
    "vllm_mode: @",
    "vllm_importance_sampling_correction: @",
    "generation_kwargs: {api_key: @}",
    "generation_kwargs: {stop: [@]}",
    "generation_kwargs: {bad_words: [@]}",
    "generation_kwargs: {structured_outputs: {regex: @}}",
    "generation_kwargs: @",
    "vllm_guided_decoding_regex: @",
    "vllm_structured_outputs_regex: @",
    "hub_token:@\nbeta: 1",
    "hub_token: `@",
    "model_name_or_path: @\nuse_transformers_paged: false",
]
NEMO_OVERRIDES = [
    "policy.generation=@",
    "policy.generation.backend=@",
    "policy.generation.top_p=@",
    "logger.wandb.key=@",
    "+policy.generation.vllm_cfg.logprobs_mode=@",
    "+policy.generation.vllm_kwargs.hf_token=@",
    "+policy.generation.bad_words=[@]",
    "policy.generation.top_p=${oc.env:TOKEN}",
    "policy.generation.backend=${oc.env:TOKEN}",
    "policy.generation.top_p=${oc.env:UNSET,@}",
    "policy.generation.top_p=${nope:@}",
    "policy.generation.top_p='${oc.decode:\"[${oc.env:TOKEN}\"}'",
]


@pytest.fixture
def assert_silent(capsys, write, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)

    def assert_silent(*arguments):
        for form in ("text", "json", "github"):
            main(["check", "--format", form, *(each.replace("=@", f"={SECRET}") for each in arguments)])
            assert "s3cr3t" not in "".join(capsys.readouterr())

    return assert_silent


@pytest.mark.parametrize("version", ["0.5.0", "0.9.1"])
@pytest.mark.parametrize("value", [SECRET, "$TOKEN"])
@pytest.mark.parametrize("override", OVERRIDES)
def test_an_override_in_a_script(assert_silent, write, override, value, version):
    script = write("run.sh", f'python -m verl.trainer.main_ppo "{override.replace("@", value)}"\n')
    assert_silent(script, "--target", f"verl@{version}")


@pytest.mark.parametrize("version", ["0.24.0", "1.21.0"])
@pytest.mark.parametrize("use_vllm", [True, False])
@pytest.mark.parametrize("line", TRL_LINES)
def test_a_value_in_a_file(assert_silent, write, line, use_vllm, version):
    assert_silent(
        write("run.yaml", f"use_vllm: {use_vllm}\n{line.replace('@', SECRET)}\n"), "--target", f"trl@{version}"
    )


@pytest.mark.parametrize("override", NEMO_OVERRIDES)
def test_an_override_of_a_file(assert_silent, write, override):
    assert_silent(write("run.yaml", NEMO), override.replace("@", SECRET), "--target", "nemo-rl@0.7.0")


def test_numbers_and_words_are_still_shown(check, write):
    extras = {"api_key": SECRET, "seed": 7}
    config = write("run.yaml", f"use_vllm: true\nvllm_mode: server\ngeneration_kwargs: {json.dumps(extras)}\n")
    assert check(config, "--target", "trl@1.9.2").sent.items() >= {"api_key": "<hidden>", "seed": 7}.items()
    assert "'colocated'" in check("--target", "trl@1.9.2", "--use_vllm", "--vllm_mode", "colocated").text
