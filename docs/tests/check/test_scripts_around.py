"""What stands around a launch in a shell script: lines that are cut off from it, a server, and the checker's words."""

from pathlib import Path

import pytest

from rl_sampling.check import command
from rl_sampling.launches import command_line, folders, inputs
from rl_sampling.launches.given import Given
from rl_sampling.read.inheritance import Files

R = "actor_rollout_ref.rollout."
SERVED = "trl grpo --use_vllm --vllm_mode server --temperature 0.7"
PROCESSED = "--logprobs-mode processed_logprobs"
VERL = f"python -m verl.trainer.main_ppo {R}name=vllm"
FROM_ENVIRONMENT = f"""'{R}top_p="${{oc.decode:${{oc.env:P,1.0}}}}"'"""
ON_TRL = ("--target", "trl@1.21.0")


@pytest.mark.parametrize("end", ["\\\n  # a comment\n", "\\\n\n", "\n"])
@pytest.mark.parametrize(("value", "verdict"), [(0.6, "ignored"), (1.0, "ok")])
def test_a_setting_that_is_cut_off_is_ignored(check, write, end, value, verdict):
    script = write("run.sh", f"python -m verl.trainer.main_ppo {R}name=vllm {end}  {R}temperature={value}\n")
    result = check(script, "--target", "verl@0.9.1")
    lines = [finding["line"] for finding in result.findings]
    assert (result.verdict, lines) == (verdict, [end.count("\n") + 1] if verdict == "ignored" else [])


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        (f"vllm serve m {PROCESSED} &\n{SERVED}", "ok"),
        (f"trl vllm-serve --model m &\n{SERVED}", "ok"),
        (f"vllm serve m &\n{SERVED}", "mismatch"),
        (f"CUDA_VISIBLE_DEVICES=1 nohup vllm serve m --logprobs-mode raw_logprobs &\n{SERVED}", "mismatch"),
        (f"vllm serve m --logprobs-mode $(cat mode) &\n{SERVED}", "unchecked"),
        (f"vllm serve m {PROCESSED} &\n{SERVED} --top_k 20", "mismatch"),
        (f"vllm serve m {PROCESSED} --return-sampling-mask &\n{SERVED} --top_k 20", "fails"),
        (f"vllm serve m {PROCESSED} --return-sampling-mask --enable-scale-out &\n{SERVED} --top_k 20", "ok"),
        (f"vllm serve m &\nvllm serve judge --port 9000 {PROCESSED} &\n{SERVED}", "mismatch"),
        (f"trl vllm-serve --model m &\nvllm serve judge --port 9000 &\n{SERVED}", "ok"),
        (f"vllm serve m &\nkill %1\nvllm serve m {PROCESSED} &\n{SERVED}", "ok"),
        (f"vllm serve m {PROCESSED} &\nkill %1\nvllm serve m &\n{SERVED}", "mismatch"),
        (f"vllm serve m --port 9000 &\n{SERVED} --vllm_server_port 9000", "mismatch"),
        (f"vllm serve m --port 9000 &\n{SERVED} --vllm_server_base_url http://localhost:9000", "mismatch"),
        (f"vllm serve m {PROCESSED} --logits-processors a.B &\n{SERVED}", "unchecked"),
        (f"vllm serve m {PROCESSED} --override-generation-config '{{\"min_p\": 0.1}}' &\n{SERVED}", "unchecked"),
        ("vllm serve judge &\ntrl grpo --use_vllm --vllm_mode colocate --temperature 0.7", "ok"),
        ("vllm serve m &\npython train.py --max_staleness 2 --temperature 0.7", "fails"),
    ],
)
def test_the_flags_of_the_scripts_own_server_are_read(check, write, script, verdict):
    assert check(write("run.sh", script), *ON_TRL).verdict == verdict


@pytest.mark.parametrize(
    ("program", "version", "verdict"),
    [
        ("trl grpo", "1.21.0", "fails"),
        ("python -m trl.scripts.grpo", "1.21.0", "ignored"),
        ("python -m trl.scripts.grpo", "0.21.0", "fails"),
    ],
)
def test_trls_own_script_passes_over_an_unknown_key(check, write, program, version, verdict):
    script = write("run.sh", f"{program} --config {write('c.yaml', 'temprature: 0.7')}")
    assert check(script, "--target", f"trl@{version}").verdict == verdict


@pytest.mark.parametrize("passed_on", ["", '"$@"'])
def test_a_fix_given_as_overrides_clears_a_finding_in_trls_flags(check, write, passed_on):
    script = write("run.sh", f"trl grpo --top_p 0.9 --use_vllm {passed_on}")
    (finding,) = check(script, *ON_TRL).findings
    after = check(script, *finding["overrides"], *ON_TRL)
    assert (after.verdict, "does not pass" in after.text) == ("ok", False)


@pytest.mark.parametrize("words", [["--top_p", "0.9", "top_p=1.0"], ["top_p=0.9", "--top_p", "1.0"]])
def test_the_last_of_a_flag_and_an_override_wins(check, words):
    assert check("--use_vllm", *words, *ON_TRL).written["top_p"] == 1.0


@pytest.mark.parametrize(
    ("script", "verdicts"),
    [
        (f"{VERL}\npython eval.py \\\n # --quick \\\n --temperature 0.6", ["ok"]),
        (f"{VERL}\n trainer.name=$(date) {R}top_p=0.9", ["ignored"]),
        (f'{VERL}\nssh node "{VERL} {R}top_p=0.9"', ["ok", "mismatch"]),
        (f"{VERL} -m {R}top_p=1.0,0.9", ["unchecked"]),
        (f"{VERL} -m trainer.seed=1,2", ["ok"]),
        (f"export P=0.9\n{VERL} {FROM_ENVIRONMENT}", ["mismatch"]),
        (f"P=0.9 {VERL} {FROM_ENVIRONMENT}", ["mismatch"]),
        (f"P=0.9\n{VERL} {FROM_ENVIRONMENT}", ["ok"]),
        (f"export P=$(cat p)\n{VERL} {FROM_ENVIRONMENT}", ["unchecked"]),
        ("python train.py --top-p .9", ["unchecked"]),
        ("python train.py --rollout_top_p 0.9", ["unchecked"]),
    ],
)
def test_the_rest_of_the_script_counts_where_it_reaches_the_launch(check, write, script, verdicts):
    configs = check(write("run.sh", script), "--target", "verl@0.9.1").configs
    assert [config["verdict"] for config in configs] == verdicts


@pytest.mark.parametrize(
    ("before", "verdict"),
    [
        ("sed -i 's/1.0/0.9/' c.yaml", "unchecked"),
        ("cp other.yaml ./c.yaml", "unchecked"),
        ("envsubst < template > c.yaml", "unchecked"),
        ("cat > c.yaml <<EOF\nuse_vllm: true\ntop_p: 0.9\nEOF", "fails"),
        ("cat <<EOF > c.yaml\nuse_vllm: true\ntop_p: 0.9\nEOF", "fails"),
        ("cat > c.yaml <<EOF\nuse_vllm: true\noutput_dir: $(date)\nEOF", "ok"),
        ("cat > c.yaml <<EOF\nuse_vllm: true\ntop_p: $(cat p)\nEOF", "unchecked"),
        ("cat > c.yaml <<EOF\nuse_vllm: true\n$(cat more)\nEOF", "unchecked"),
        ("cat >> c.yaml <<EOF\ntop_p: 0.9\nEOF", "unchecked"),
        ("cp c.yaml out/c.yaml", "ok"),
        ("sed 's/1.0/0.9/' c.yaml", "ok"),
    ],
)
def test_a_config_that_the_script_writes_is_not_read_from_its_old_copy(check, write, before, verdict):
    write("c.yaml", "use_vllm: true\ntop_p: 1.0")
    script = write("run.sh", f"{before}\ntrl grpo --config c.yaml")
    assert check(script, *ON_TRL).verdict == verdict
    assert check(script, "--config", write("result.yaml", "use_vllm: true"), *ON_TRL).verdict == "ok"


@pytest.mark.parametrize(
    ("start", "program", "is_known"),
    [
        ("nohup /opt/bin/vllm serve m --port 1", "vllm", True),
        ("python -m vllm.entrypoints.openai.api_server --port 1", "vllm", True),
        ("srun --nodes 1 trl vllm-serve --port 1", "trl", True),
        ("python -m trl.scripts.vllm_serve --port 1", "trl", True),
        ("python3 -m sglang.launch_server --port 1", "sglang", True),
        ("vllm serve m --port 1 $(cat flags)", "vllm", False),
    ],
)
def test_a_server_is_handed_on_with_its_own_flags(write, start, program, is_known):
    (launch,) = inputs.launches(Files(), Path(write("run.sh", f"{start} &\n{SERVED}")), Given())
    (server,) = launch.servers
    assert (server.program, [*map(str, server.flags)], server.unknown is None) == (program, ["port=1"], is_known)


def test_an_excluded_path_is_neither_listed_nor_entered(write):
    for name in ("a.sh", "b.sh", "old/c.sh"):
        write(f"repo/{name}", VERL)
    assert folders.contents(Path("repo"), lambda path: path.name in ("b.sh", "old")).files == [Path("repo/a.sh")]


def test_the_value_of_an_own_option_is_no_override():
    assert command_line.parse(command.parser(), ["--exclude", "a=b"])[0].exclude == ["a=b"]
