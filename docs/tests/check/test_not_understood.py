"""What the checker does not understand never passes: stray keys, other layouts, and the checkpoint on this disk."""

import json
import os
import subprocess
import sys

import pytest

from rl_sampling.cli import main

G, R = "policy.generation.", "actor_rollout_ref.rollout."
VERL, TRL = ["--target", "verl/vllm@0.9.1"], ["--target", "trl/grpo-vllm@1.21.0"]
GYM = ["base.yaml", "+env.should_use_nemo_gym=true"]


@pytest.mark.parametrize(
    ("arguments", "verdict", "meant"),
    [
        (["base.yaml", f"+{G}top-p=0.9"], "ignored", f"{G}top_p"),
        (["base.yaml", f"+{G}Temperature=0.7"], "ignored", f"{G}temperature"),
        (["base.yaml", f"+{G}top_pp=0.9"], "ignored", f"{G}top_p"),
        (["base.yaml", f"+{G}to_k=20"], "ignored", f"{G}top_k"),
        (["base.yaml", f"+{G}top_p_value=0.9"], "ignored", f"{G}top_p"),
        (["base.yaml", f"+{G}backend=sglang"], "fails", f"{G}backend"),
        ([*TRL, "use_vlm=true"], "fails", "use_vllm"),
        (["base.yaml", f"+{G}temp=0.7"], "ignored", f"{G}temperature"),
        (["base.yaml", f"+{G}vllm_cfg.top_k=20"], "ignored", f"{G}top_k"),
        (["base.yaml", "+grpo.temperature=0.7"], "ignored", f"{G}temperature"),
        (["base.yaml", f"+{G}logprobs_mode=processed_logprobs"], "ignored", f"{G}vllm_cfg.logprobs_mode"),
        (["base.yaml", f"{G}tpo_k=20"], "fails", f"{G}top_k"),
        ([*VERL, f"+{R}temperture=0.7"], "fails", f"{R}temperature"),
        ([*VERL, f"+{R}val_temperature=0.7"], "fails", f"{R}val_kwargs.temperature"),
        ([*VERL, "actor_rollout_ref.rolout.temperature=0.7"], "fails", f"{R}temperature"),
        ([*VERL, "+actor_rollout_ref.temperature=0.7"], "ignored", f"{R}temperature"),
        ([*TRL, "tempurature=0.7"], "fails", "temperature"),
    ],
)
def test_a_stray_key_gets_its_frameworks_verdict_and_the_key_that_was_meant(check, base, arguments, verdict, meant):
    result = check(*arguments)
    assert result.verdict == verdict
    assert any(override.lstrip("+").startswith(f"{meant}=") for override in result.findings[0]["overrides"])


@pytest.mark.parametrize(
    "rest",
    [
        "env: {judge: {temperature: 0.2}}",
        "sampling: {top_p: 1.0}",  # the real key has this value too
        "data: {top_n: 3, regex: a+}",
        "judge: {temperature: 0.2}\nretriever: {topk: 3}",
        "policy: {megatron_cfg: {env_vars: {TEMP: /tmp}}}\npaths: {temp: ./scratch}",
        "logger: {top_pp: 1}",
        "logger: {template: a, timeout: 2}",
    ],
)
def test_other_keys_are_no_strays(check, write, base, rest):
    assert check(write("c.yaml", f"defaults: base.yaml\n{rest}")).verdict == "ok"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("trainer: {sampling: {top_p: 0.9}}", "unchecked"),
        ("stages:\n- name: a\n  top_p: 0.9", "unchecked"),
        ("policy: {temperature: 0.7}", "unchecked"),
        ("run: |\n  python train.py --top_p 0.9", "unchecked"),
        ('{"cells": [{"source": ["GRPOConfig(top_p=0.9)"]}]}', "unchecked"),
        ("parameters: {rollout.temperature: {values: [0.7, 1.0]}}", "unchecked"),
        ("rl: {rollout_temperature: 0.7}", "unchecked"),
        ("sampling: {topP: 0.9}", "unchecked"),
        ("rollout: {temprature: 0.9}", "unchecked"),
        ('args: [--top-p, "0.9"]', "unchecked"),
        ("run: python x.py a.top_p=.9", "unchecked"),
        ("env: {TOP_P: 0.9}", "unchecked"),
        ("env: {judge: {temperature: 0.2}}", "skipped"),
        ("retriever: {topk: 3}", "skipped"),
        ("paths: {temp: /scratch}", "skipped"),
        ("prompt: The temperature is 20 degrees.", "skipped"),
        ("relabel: {regex: a+}", "skipped"),
    ],
)
def test_only_a_file_with_no_sampling_value_is_skipped(check, write, text, verdict):
    assert check(write("c.yaml", text)).verdict == verdict


def test_a_folder_shows_each_note_once(check, write):
    for name in "ab":
        write(f"{name}.yaml", "num_generations: 8")
    text = " ".join(check(".", "--target", "trl@1.21.0").text.split())
    assert (text.count("--generation-config"), "(a.yaml and 1 more)" in text) == (1, True)


@pytest.mark.parametrize("model", ["models/tiny", "org/tiny"])
def test_the_checkpoint_on_this_disk_is_read_unasked(check, write, base, monkeypatch, model):
    monkeypatch.setenv("HF_HUB_CACHE", os.path.abspath("hub"))
    assert check(*GYM, f"+policy.model_name={model}").verdict == "unchecked"
    write("hub/models--org--tiny/refs/main", "abc")
    for folder in ("models/tiny", "hub/models--org--tiny/snapshots/abc"):
        write(f"{folder}/generation_config.json", {"repetition_penalty": 1.1})
    (finding,) = check(*GYM, f"+policy.model_name={model}").findings
    assert (finding["id"], finding["file"].endswith("generation_config.json")) == ("checkpoint-defaults", True)


@pytest.mark.parametrize("value", [".nan", "2020-01-01", "[.inf]"])
def test_json_is_strict_whatever_a_key_holds(capsys, write, base, value):
    file = write("c.yaml", f"defaults: base.yaml\npolicy: {{generation: {{vllm_cfg: {{logprobs_mode: {value}}}}}}}")
    assert main(["check", file, "--format", "json"]) == 1
    json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_output_that_cannot_be_written_is_an_error_and_no_traceback(base, redirection):
    program = "import sys; from rl_sampling.cli import main; sys.exit(main())"
    command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-c", program, "check", base]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.startswith("rl-sampling: standard output"), done.stderr.count("\n")) == (
        2,
        True,
        1,
    )


def test_no_color_turns_colour_off(base, capsys, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["check", base])
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "target", "verdict"),
    [
        ("defaults: base.yaml\npolicy.generation.temperature: 0.6", [], "ignored"),
        ("defaults: base.yaml\npolicy: {generation.top_p: 0.9}", [], "ignored"),
        ("defaults: base.yaml\npolicy.generation: {top_p: 0.9}", [], "ignored"),
        ("defaults: base.yaml\npolicy.generation.top_p: 1.0", [], "ok"),
        (f"defaults: [ppo_trainer]\n{R}temperature: 0.6", VERL, "ignored"),
        ("actor_rollout_ref: {rollout: {val_kwargs.temperature: 0.6}}", VERL, "fails"),
        ("use_vllm: true\ngeneration_kwargs.top_p: 0.9", TRL, "fails"),
    ],
)
def test_a_dot_in_a_yaml_key_does_not_nest_it(check, write, base, text, target, verdict):
    result = check(write("c.yaml", text), *target)
    assert (result.verdict, "does not nest" in " ".join(result.text.split())) == (verdict, verdict != "ok")


@pytest.mark.parametrize(
    ("arguments", "verdict", "overrides"),
    [
        (["base.yaml", f"+{G}typical_p=0.9"], "ignored", [f"~{G}typical_p"]),
        (["base.yaml", f"+{G}guided_regex=yes"], "ignored", [f"~{G}guided_regex"]),
        (["base.yaml", f"+{G}logit_bias.13=-100"], "ignored", [f"~{G}logit_bias"]),
        (["base.yaml", f"+{G}num_beams=1"], "ok", []),
        (["base.yaml", f"+{G}val_kwargs.temperature=0.6"], "ignored", [f"~{G}val_kwargs.temperature"]),
        ([*TRL, "typical_p=0.9"], "fails", ["~typical_p"]),
        ([*TRL, "eval_temperature=0.6"], "fails", ["~eval_temperature"]),
        ([*TRL, "sampling_temperature=0.6"], "fails", ["~sampling_temperature", "temperature=0.6"]),
        ([*TRL, "vllm_top_k=20"], "fails", ["~vllm_top_k", "top_k=20"]),
        ([*VERL, f"~{R}temperature"], "fails", [f"+{R}temperature=1.0"]),
        ([*VERL, f"~{R}val_kwargs.temperature"], "unchecked", []),
    ],
)
def test_a_setting_that_the_framework_lacks_is_not_passed_over(check, base, arguments, verdict, overrides):
    result = check(*arguments)
    assert (result.verdict, [text for each in result.findings for text in each["overrides"]]) == (verdict, overrides)


def test_the_cache_is_read_at_the_revision_that_is_named(check, write, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", os.path.abspath("hub"))
    for ref, commit, values in [("main", "abc", {}), ("old", "def", {"min_p": 0.1})]:
        write(f"hub/models--org--tiny/refs/{ref}", commit)
        write(f"hub/models--org--tiny/snapshots/{commit}/generation_config.json", values)
    launch = ["--target", "trl/grpo-transformers@1.21.0", "model_name_or_path=org/tiny", "top_p=1.0"]
    verdicts = [check(*launch, f"model_revision={revision}").verdict for revision in ("main", "old", "def")]
    assert verdicts == ["ok", "mismatch", "mismatch"]
