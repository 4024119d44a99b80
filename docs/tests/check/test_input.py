"""Configs as people have them, and input that cannot be read."""

import os
import sys
from pathlib import Path

import pytest

from rl_sampling.cli import main

R = "actor_rollout_ref.rollout."


def child(generation, rest=""):
    return f"defaults: base.yaml\npolicy:\n  generation:\n    {generation}\n{rest}"


@pytest.mark.parametrize(
    "text",
    [
        child("temperature: 0.8"),
        "\ufeff" + child("temperature: 0.8"),
        child("temperature: 0.8").replace("\n", "\r\n"),
        child("temperature: 8e-1\n    top_k: ~"),
        child("temperature: ${t}", "t: 0.8"),
        child("temperature: ${mul:${a.b},2}", "a: {b: '${div:${c},10}'}\nc: 4"),
        child("temperature: ${max:0.5,${t}}", "t: 0.8"),
        child("temperature: ${add:0.3,0.5}"),
        child("temperature: ${oc.decode:${oc.env:RL_SAMPLING_UNSET,0.8}}"),
        '{"defaults":"base.yaml","note":"\\ud83d\\ude00","policy":{"generation":{"temperature":8e-01}}}',
        "log: !!python/object/apply:pathlib.PosixPath [a, b]\n" + child("temperature: 0.8"),
        child("temperature: ${temps[1]}", "temps: [1, 8e-1]"),
        child("temperature: ${table.${pick}}", "pick: low\ntable: {low: 0.8}"),
        child("temperature: ${oc.select:absent,0.8}"),
        child("temperature: ${alias.t}", "alias: ${real}\nreal: {t: 0.8}"),
        child("temperature: 0.8\n    top_p: ???", "other: ???\nlog: ${nowhere}\nloss_fn: ${gone}"),
        "shared: &s {temperature: 0.8}\n" + child("<<: *s"),
    ],
)
def test_spellings_of_one_config(check, write, base, text):
    written = check(write("c.yaml", text)).written
    assert written == {
        f"{v}{k}": x for k, x in {"temperature": 0.8, "top_p": 1.0, "top_k": None}.items() for v in ("", "val_")
    }


def test_later_parents_win_and_a_finding_names_the_file_that_set_the_value(check, write, base):
    write("parts/a.yaml", "policy: {generation: {top_k: 5, top_p: 0.5}}")
    write("parts/b.yaml", "defaults: ../base.yaml\n\npolicy:\n  generation:\n    top_k: 0\n")
    result = check(write("c.yaml", "defaults: [parts/a.yaml, parts/b.yaml]"))
    assert (result.written["top_k"], result.written["top_p"]) == (0, 1.0)
    assert (result.findings[0]["file"], result.findings[0]["line"]) == (os.path.join("parts", "b.yaml"), 5)


def test_override_marker_replaces_a_section(check, write, base):
    assert check(write("c.yaml", "defaults: base.yaml\npolicy: {_override_: true, model_name: m}")).verdict == "skipped"


def test_a_false_override_marker_merges(check, write, base):
    file = write("c.yaml", "defaults: base.yaml\npolicy: {_override_: false, generation: {temperature: 0.8}}")
    assert (check(file).written["temperature"], check(file).written["top_p"]) == (0.8, 1.0)


def test_keys_over_a_reference_to_a_section_keep_the_rest_of_it(check, write):
    generation = "{backend: sglang, temperature: 1.0, top_p: 0.9, top_k: null}"
    write("base.yaml", f"shared: {generation}\npolicy: {{generation: '${{shared}}'}}")
    written = check(write("c.yaml", child("temperature: 0.8"))).written
    assert (written["temperature"], written["top_p"]) == (0.8, 0.9)


def test_a_dict_override_may_hold_an_interpolation(check, base):
    written = check(base, "+t=0.8", "policy.generation={temperature:${t},top_k:50}").written
    assert (written["temperature"], written["top_k"], written["top_p"]) == (0.8, 50, 1.0)


def test_a_missing_value_can_be_given_on_the_command_line(check, write):
    file = write("c.yaml", "policy:\n  generation: {backend: sglang, top_p: 1, top_k: null, temperature: '???'}")
    assert "c.yaml:2: policy.generation.temperature is still ???" in check(file).errors
    assert check(file, "policy.generation.temperature=0.7").verdict == "ok"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (child("top_k: None"), "c.yaml:4: policy.generation.top_k is 'None', which is text; write null"),
        (child("top_p: 0,9"), "c.yaml:4: policy.generation.top_p is '0,9', which has a decimal comma; write 0.9"),
        (child("top_p: .nan"), "not a finite number"),
        (child("top_p: [0.9]"), "not a finite number"),
        (child("top_p: {a: 1}"), "not a finite number"),
        (child("top_p: !!float x"), "cannot read this value as float"),
        (child("top_k: 5\n    top_k: 6"), "c.yaml:5: duplicate key top_k, first given on line 4"),
        (child("top_p: ${nowhere}"), "c.yaml:4: policy.generation.top_p: cannot resolve"),
        (child("top_p: ${.val_top_p}"), "cannot resolve"),
        (child("top_p: ${div:1,0}"), "cannot resolve"),
        (child("top_p: ${eval:1/2}"), "eval is not a call of"),
        (child("- top_p: 0.9"), "c.yaml:3: policy.generation is a list here and a section elsewhere"),
        ("defaults: gone.yaml", "c.yaml:1: defaults: the parent gone.yaml does not exist"),
        ("defaults: c.yaml", "cycle: c.yaml -> c.yaml"),
        ("policy:\n\tgeneration: 1", "cannot start any token, in '\\tgeneration: 1'"),
        ("use_vllm:\u00a0true\ntop_k: 5", "in 'use_vllm:\\xa0true' and 'top_k: 5'"),
        ("a: !!python/object/apply:os.getcwd []", "never run"),
        ("a: 1\n---\nb: 2", "single document"),
        ("- a list", "must be a mapping"),
        (b"a: 1\nb: caf\xe9\n", "c.yaml:2: not UTF-8"),
        (child("top_p: 0.9").encode("utf-16"), "not UTF-8"),
        (child("top_p: 0.9").encode("utf-16-le"), "saved as UTF-8"),
        (child("top_p:\t0.9"), "c.yaml:4: while scanning for the next token, found character '\\t'"),
        ("temperature: 0.7", "pass --target"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_unreadable_input_names_the_cause(check, write, base, text, cause):
    result = check(write("c.yaml", text))
    assert (result.code, result.text, result.configs) == (2, "", [])
    assert cause in result.errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["base.yaml", "--temperature", "0.7"], "--temperature: no such option; write a setting as KEY=VALUE"),
        (["gone.yaml"], "gone.yaml: No such file"),
        ([], "--target"),
        (["--target", "nemo"], "nemo-rl, trl, verl"),
        (["--target", "nemo-rl"], "give the config file"),
        (["base.yaml", "--target", "nemo-rl/vlm"], "the paths are"),
        (["base.yaml", "--target", "verl"], "this is a nemo-rl config"),
        (["base.yaml", "--generation-config", "."], "generation_config.json: No such file"),
        (["base.yaml", "--generation-config", "base.yaml"], "base.yaml:1: not JSON"),
        ([f"{R}top_p="], "shell variable"),
        ([f"{R}top_k=None"], "write -1 to turn it off"),
        (["--target", "trl", "top_k=2.5"], "invalid int value: '2.5'"),
        (["--target", "trl", "generation_kwargs=top_k"], "must be a mapping, or JSON"),
        (["--target", "verl", "--config-name", "mine"], "--config-name names no file"),
    ],
)
def test_bad_arguments_name_the_cause(check, base, arguments, cause):
    result = check(*arguments)
    assert result.code == 2
    assert cause in result.errors


def test_a_folder_gives_findings_and_one_summary_despite_a_bad_file(check, write, base):
    write("a/bad.yaml", "policy: [")
    write("a/unrelated.yaml", "a: [")
    write("a/list.yml", "- 1")
    write("a/other.yaml", "name: unrelated")
    write(".venv/hidden.yaml", "a: [")
    write("z.yaml", child("top_k: 0"))
    before = sorted(Path().rglob("*"))
    result = check(".")
    assert (result.code, result.errors.count("\n")) == (2, 1)
    assert result.text.endswith("6 configs: 1 ok, 1 fails, 3 skipped, 1 unreadable\n")
    assert "z.yaml:4" in result.text
    assert "base.yaml" not in result.text
    assert sorted(Path().rglob("*")) == before


def test_users_text_cannot_act_on_the_terminal(check, write, base):
    result = check(write("\x1b[2J.yaml", child('backend: "\\e]0;x\\a"')), write("b.yaml", '"\\e[1m": 1\n"\\e[1m": 2'))
    assert "\\x1b" in result.text
    assert "\x1b" not in result.text + result.errors


def test_colour_only_on_a_terminal(base, capsys, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["check", base])
    assert "\x1b[32mok" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "verdict", "min_p"),
    [
        ("top_k: 50\nmin_p: 1e-2\nreward_funcs: [a]\nenv: {A: 1}", "ok", 0.01),
        ("top_k: 50\ngeneration_kwargs: '{\"min_p\": 1e-2}'", "ok", 0.01),
        ("top_k: 50\ngeneration_kwargs: {min_p: 1e-2}", "fails", "1e-2"),  # TrlParser leaves this one as text
    ],
)
def test_trl_numbers_are_read_as_trl_reads_them(check, write, text, verdict, min_p):
    result = check(write("c.yaml", f"use_vllm: true\n{text}"), "--target", "trl@1.21.0")
    assert (result.target, result.verdict, result.sent["min_p"]) == ("trl/grpo-vllm@1.21.0", verdict, min_p)


def test_a_trl_mapping_on_the_command_line_replaces_the_files(check, write):
    file = write("c.yaml", "use_vllm: true\ngeneration_kwargs: {temperature: 0.5}")
    assert check(file, 'generation_kwargs={"max_tokens": 9}', "--target", "trl@1.21.0").verdict == "ok"


def test_an_async_key_selects_the_async_trainer(check, write):
    assert check(write("c.yaml", "max_staleness: 4")).target == "trl/async-grpo@1.21.0"


def test_a_verl_launch_line(check):
    result = check(
        *("--target", "verl@0.9.1", "--config-path=config", "--config-name=ppo_megatron_trainer.yaml"),
        *("data.train_files=['a b','c']", 'trainer.logger=["console","wandb"]', "model_engine=megatron"),
        *("+ray_kwargs.env={A:1}", "trainer.name=${now:%H}", "reward.reward_model.rollout.temperature=0"),
        *(f"{R}name=sglang", f"{R}temperature=7e-1", f"{R}val_kwargs.temperature=${{{R}temperature}}"),
    )
    assert (result.target, result.verdict, result.sent["temperature"]) == ("verl/sglang@0.9.1", "ok", 0.7)


def test_hydras_saved_config(check, write):
    rollout = {"_target_": "x", "name": "vllm", "do_sample": True, "repetition_penalty": 1.2, "n": "${oc.select:a,1}"}
    rollout["val_kwargs"] = {"temperature": 0, "top_p": 1.0, "top_k": -1, "do_sample": False}
    write("run/.hydra/config.yaml", {"actor_rollout_ref": {"rollout": rollout}})
    write("run/.hydra/overrides.yaml", "- a=1")
    write("run/.hydra/hydra.yaml", "hydra: {run: {dir: x}}")
    result = check("run", "--target", "verl@0.9.1")
    assert [config["verdict"] for config in result.configs] == ["ignored", "skipped", "skipped"]
    assert [finding["id"] for finding in result.findings] == ["verl-drops-the-penalty"]


def test_a_verl_config_of_ones_own(check, write):
    write("conf/shared.yaml", "actor_rollout_ref: {rollout: {top_p: 0.9}}")
    write("conf/mine.yaml", "defaults: [ppo_trainer, shared, _self_]")
    assert check("--target", "verl", "--config-path", "conf", "--config-name", "mine").verdict == "mismatch"


def test_a_verl_config_that_inherits_all_its_sampling_is_checked(check, write):
    file = write("mine.yaml", "defaults: [ppo_trainer, _self_]\ndata: {train_batch_size: 8}")
    assert (check(file).verdict, check(file, f"{R}top_p=0.9").verdict) == ("ok", "mismatch")


def test_a_variable_that_the_script_unsets_is_not_taken_from_the_checkers_environment(check, write, monkeypatch):
    monkeypatch.setenv("P", "0.9")
    launch = f"python -m verl.trainer.main_ppo {R}name=vllm '{R}top_p=\"${{oc.decode:${{oc.env:P,1.0}}}}\"'\n"
    assert check(write("set.sh", launch), "--target", "verl@0.9.1").written["top_p"] == 0.9
    assert check(write("unset.sh", f"unset P\n{launch}"), "--target", "verl@0.9.1").written["top_p"] == 1.0
