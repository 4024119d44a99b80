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
        ("relabel: {regex: a+}", "skipped"),
    ],
)
def test_only_a_file_with_no_sampling_value_is_skipped(check, write, text, verdict):
    assert check(write("c.yaml", text)).verdict == verdict


def test_a_folder_shows_each_note_once(check, write, base):
    for name in "ab":
        write(f"{name}.yaml", "defaults: base.yaml\nenv: {should_use_nemo_gym: true}")
    text = " ".join(check(".").text.split())
    assert (text.count("--generation-config"), "(a.yaml and 1 more)" in text) == (1, True)


@pytest.mark.parametrize("model", ["models/tiny", "org/tiny"])
def test_the_checkpoint_on_this_disk_is_read_unasked(check, write, base, monkeypatch, model):
    monkeypatch.setenv("HF_HUB_CACHE", os.path.abspath("hub"))
    assert check(*GYM, f"+policy.model_name={model}").verdict == "ok"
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
