"""Shell scripts, Python files, flags and saved runs, through the command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

CASES = json.loads(Path(__file__).with_name("script_cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(case, check, write):
    for name, text in case.get("files", {}).items():
        write(name, text)
    result = check(*case["args"])
    assert result.verdict == case["verdict"], result.text
    assert result.written.items() >= case.get("written", {}).items()
    assert sorted(path.name for path in Path().iterdir()) == sorted(case.get("files", {}))


A = "actor_rollout_ref.rollout"
VERL = f"python3 -m verl.trainer.main_ppo {A}.name=vllm"
ON_VERL, ON_TRL, ON_NEMO = (("--target", target) for target in ("verl@0.9.1", "trl@1.21.0", "nemo-rl@7ea279ab"))
IMPORT = "from trl import GRPOConfig\n"


def places(result):
    return [(finding["id"], finding["file"], finding["line"]) for finding in result.findings]


@pytest.mark.parametrize(
    "start",
    [
        "PYTHONUNBUFFERED=1 python -u -m verl.trainer.main_ppo",
        'ray job submit --runtime-env-json=\'{"a": 1}\' --address="$(hostname -i)" -- python3 -m verl.trainer.main_ppo',
        "srun -w $(hostname) -m block --overlap env A=1 /opt/env/bin/python3.11 -m verl.trainer.main_ppo",
        "uv run --extra vllm -m verl.trainer.main_ppo",
        "nohup python -m torch.distributed.run --nproc_per_node 8 -m verl.trainer.main_ppo",
        '"$(which python)" -m verl.trainer.main_ppo',
        "$UNSET_PYTHON -m verl.trainer.main_ppo",
        "exec python verl/trainer/main_ppo.py",
        'source ~/.bashrc; eval "$(conda shell.bash hook)"; python -m verl.trainer.main_ppo',
        "source .venv/bin/activate; cd /x && python -m verl.trainer.main_ppo",
    ],
)
def test_a_launch_is_found_behind_its_wrappers(start, check, write):
    result = check(
        write("run.sh", f"{start} \\\n {A}.name=vllm \\\n {A}.top_p=${{TOP_P_OF_RUN:-0.9}} > log &"), *ON_VERL
    )
    assert (result.verdict, result.line, result.findings[0]["line"]) == ("mismatch", 1, 3)


@pytest.mark.parametrize(
    "text",
    [
        'srun bash -c "{launch}"',
        "sbatch --wrap='{launch}'",
        "sbatch <<EOF\n#!/bin/bash\n{launch}\nEOF",
        'CMD="{launch}"; echo "$CMD"; eval $CMD',
        'main() {{ {launch} "$@"; }}; main "$@"',
        f'export P=0.9; bash "$(dirname "$0")/inner.sh" {A}.top_p=$P',
        f"source ./set_env.sh; {VERL} {A}.top_p=$P",
    ],
)
def test_a_launch_is_followed_into_other_code(text, check, write):
    write("jobs/inner.sh", f'{VERL} "$@"')
    write("jobs/set_env.sh", "P=0.9")
    result = check(write("jobs/run.sh", text.format(launch=f"{VERL} {A}.top_p=0.9")), *ON_VERL)
    assert [(each["verdict"], each["written"]["top_p"]) for each in result.configs] == [("mismatch", 0.9)]


def test_the_callers_environment_and_arguments_count(check, write, monkeypatch):
    script = write("run.sh", f'{VERL} {A}.top_p=${{TOP_P_OF_RUN:-1.0}} "$@"')
    assert check(script, *ON_VERL).verdict == "ok"
    assert places(check(script, f"{A}.top_p=0.9", *ON_VERL))[0][1] == "command line"
    monkeypatch.setenv("TOP_P_OF_RUN", "0.8")
    assert places(check(script, *ON_VERL))[0][1:] == ("run.sh", 1)
    assert check(script, f"{A}.top_p=1.0", *ON_VERL).verdict == "ok"


def test_positional_arguments_follow_two_dashes(check, write):
    script = write("run.sh", f"[ $# -ge 1 ] || exit 1\n{VERL} {A}.temperature=$1")
    assert check(script, *ON_VERL, "--", "0.7").written["temperature"] == 0.7
    without = check(script, *ON_VERL)
    assert without.verdict == "unchecked"
    assert "exits on line 1" in without.text


def test_an_override_that_the_script_drops_is_not_applied(check, write):
    result = check(write("run.sh", VERL), f"{A}.top_p=0.9", *ON_VERL)
    assert result.verdict == "ok"
    assert any(f"does not pass {A}.top_p" in note for note in result.notes)


@pytest.mark.parametrize(
    ("before", "reason"),
    [
        ("p=$(cat top_p.txt)", "the output of a command (line 1)"),
        ("p=1.0; if nvidia-smi; then p=0.9; fi", "decided by a test that only running can answer (line 1)"),
        ("p=1.0; [ -f hot ] && p=0.9", "decided by a test"),
        ("p=1.0; source local.env", "open to change by a script that is not on this disk (line 1)"),
        ("p=1.0; export $(cat .env)", "a use of `export` that is not followed"),
        ("read p", "set by `read`"),
        (": ${p:?}", "$p, which is not set"),
        ("unset p", "as it is when a variable is not set"),
        ("P=(1.0 0.9); p=${P[$SLURM_ARRAY_TASK_ID]}", "whose index only running can give"),
    ],
)
def test_an_unknown_value_is_named_and_an_override_settles_it(before, reason, check, write):
    script = write("run.sh", f"{before}\n{VERL} \\\n {A}.top_p=$p")
    result = check(script, *ON_VERL)
    assert (result.verdict, places(result)) == ("unchecked", [("unknown-value", "run.sh", 3)])
    assert reason in result.findings[0]["message"]
    assert f"{A}.top_p=" in result.findings[0]["fix"]
    assert check(script, f"{A}.top_p=0.9", *ON_VERL).verdict == "mismatch"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (f"E=(); nvidia-smi && E+=(trainer.device=cuda); {VERL} ${{E[@]}} trainer.nnodes=$(wc -l < hosts)", "ok"),
        (f"E=(); nvidia-smi && E+=({A}.top_p=0.9); {VERL} ${{E[@]}}", "unchecked"),
        (f"{VERL} {A}.top_p=$(cat p) {A}.top_p=1.0", "ok"),
        ("nvidia-smi && E+=(trainer.a=1)\n" * 30 + f"{VERL} ${{E[@]}}", "ok"),
        ('nvidia-smi && E="$E trainer.a=1"\n' * 30 + f"{VERL} $E", "ok"),
        (f"{VERL} $(cat overrides.txt)", "unchecked"),
        (f"{VERL} {A}.$(cat key)=0.9", "unchecked"),
        (f"python -m $(cat module) {A}.name=vllm", "unchecked"),
        (f'if [ -n "$UNSET_OF_RUN" ]; then {VERL}; fi', "unchecked"),
        (f"# {VERL}\necho {VERL}", "skipped"),
        (f"python -m mine.cli train {A}.name=vllm", "unchecked"),
        ("TOP_P=0.9 bash elsewhere.sh", "unchecked"),
        ("python serve.py --use_vllm --top_p 0.9", "unchecked"),
    ],
    ids=lambda text: text[-40:],
)
def test_an_unknown_counts_only_where_it_can_matter(text, verdict, check, write):
    assert check(write("run.sh", text), *ON_VERL).verdict == verdict


def test_each_different_launch_is_checked(check, write):
    script = write("run.sh", f"for p in 1.0 0.9 1.0; do\n {VERL} {A}.top_p=$p\ndone")
    assert [each["verdict"] for each in check(script, *ON_VERL).configs] == ["ok", "mismatch"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{VERL} \\ \n {A}.top_p=0.9", "run.sh:1: a space follows the backslash"),
        (f"{VERL} \\\n {A}.top_p = 0.9", "run.sh:2: an argument here is not KEY=VALUE"),
        (f"{VERL} \\\n {A}.top_p=0,9", "run.sh:2: " + f"{A}.top_p is '0,9', which has a decimal comma"),
        (VERL + " a=1" * 2000, "more than the limit of 500 launches, or 2,000 arguments in one"),
        ("trl grpo --top_p 0.9", "this launches trl, but --target names verl"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_broken_launch_names_its_line(text, cause, check, write):
    result = check(write("run.sh", text), *ON_VERL)
    assert result.code == 2
    assert cause in result.errors


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"#!/bin/bash\r\n{VERL}\r\n", "run.sh:1: this line ends in a carriage return"),
        (f"# a\r\n{VERL} \\\r\n {A}.top_p=0.9\r\n", "run.sh:2: this line ends in a carriage return"),
        (f"# a\r{VERL}\r", "run.sh:1: this line ends in a carriage return"),
        (f"source windows.env\n{VERL}", "windows.env:1: this line ends in a carriage return"),
        (f"\ufeffp=0.9\n{VERL} {A}.top_p=${{p:-1.0}}", "run.sh:1: starts with a byte order mark"),
    ],
)
def test_a_script_that_bash_would_misread_for_its_encoding_is_refused(text, cause, check, write):
    write("windows.env", "p=0.9\r\n")
    result = check(write("run.sh", text), *ON_VERL)
    assert result.code == 2
    assert cause in result.errors


def test_windows_marks_in_comments_are_harmless(check, write):
    assert check(write("run.sh", f"\ufeff#!/bin/bash\n# a\r\n{VERL} {A}.top_p=0.9"), *ON_VERL).verdict == "mismatch"


def test_a_python_file_saved_on_windows_reads_the_same(check, write):
    name, text = "train.py", IMPORT + "GRPOConfig(\n use_vllm=True,\n generation_kwargs={'temperature': 0.5})\n"
    clean = check(write(name, text))
    assert clean.findings
    assert check(write(name, text.replace("\n", "\r"))).configs == clean.configs
    assert check(write(name, "\ufeff" + text.replace("\n", "\r\n"))).configs == clean.configs


@pytest.mark.parametrize(
    "text",
    [
        "uv run examples/run_grpo.py --config base.yaml",
        'cd "$(dirname "$0")/.."; uv run python examples/run_grpo.py --config=$PWD/base.yaml',
        "cd /on/the/cluster; uv run examples/run_grpo.py --config base.yaml",
        "uv run examples/run_grpo.py",
        'COMMAND="uv run examples/run_grpo.py --config base.yaml $*" sbatch --nodes=1 ray.sub #',
    ],
)
def test_nemo_rls_config_is_found(text, check, write, base):
    write("repo/base.yaml", Path(base).read_text())
    Path(base).unlink()
    write("repo/examples/run_grpo.py", 'os.path.join(\n os.path.dirname(__file__), "..", "base.yaml"\n)')
    result = check(write("repo/jobs/run.sh", f'{text} "$@"'), "policy.generation.top_k=0", *ON_NEMO)
    assert (result.verdict, result.written["top_k"]) == ("fails", 0)


def test_a_config_that_is_not_here_is_unchecked_until_it_is_given(check, write, base):
    script = write("run.sh", "uv run examples/run_grpo.py \\\n --config /data/recipe.yaml policy.generation.top_p=1.0")
    result = check(script, *ON_NEMO)
    assert (result.verdict, places(result)) == ("unchecked", [("unknown-value", "run.sh", 2)])
    assert check(script, "--config", base, *ON_NEMO).verdict == "ok"


def test_verls_config_is_found(check, write):
    write("repo/conf/mine.yaml", "defaults: [ppo_trainer, _self_]\nactor_rollout_ref:\n rollout:\n  top_p: 0.9")
    result = check(write("repo/run.sh", f"{VERL} --config-path=$(pwd)/conf --config-name mine"), *ON_VERL)
    assert (result.verdict, places(result)[0][1:]) == ("mismatch", ("repo/conf/mine.yaml", 4))


@pytest.mark.parametrize(
    "text",
    [
        "trl grpo --use_vllm --top_p 0.9",
        "trl grpo --config recipe.yaml --top-p=0.9",
        "torchrun --nproc_per_node 8 -m trl.scripts.grpo --use-vllm True --top_p 0.9 --run_name $(date) --bf16",
        "accelerate launch --config_file zero3.yaml main.py --config recipe.yaml --top_p 0.9 --report_to a b",
        "accelerate launch --config_file zero3.yaml parser.py --use_vllm --top_p 0.9",
    ],
)
def test_trl_is_launched_with_flags_and_fixed_with_flags(text, check, write):
    write("recipe.yaml", "use_vllm: true\ntop_p: 1.0")
    write("parser.py", IMPORT + "a, b = TrlParser((ScriptArguments, GRPOConfig)).parse_args_and_config()")
    result = check(write("run.sh", f"set -e\n{text}"), *ON_TRL)
    assert (result.verdict, result.findings[0]["file"], result.findings[0]["line"]) == ("fails", "run.sh", 2)
    assert "--top_k " in result.findings[0]["fix"]


def test_a_launched_file_with_its_own_parser_is_not_given_trls_flags(check, write):
    write("train.py", IMPORT + "GRPOConfig(use_vllm=True, top_p=cli.top_p)")
    result = check(write("run.sh", "python train.py --top_p 1.0"), *ON_TRL)
    assert places(result) == [("unknown-value", "train.py", 2)]


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        (["--use_vllm", "--top_p=0.9", "--top-k", "50"], "ok"),
        (["--use_vllm", "recipe.yaml"], "fails"),
        (["--use_vllm", "--temp", "0.7"], "ok"),
        (["--use_vllm", "--output_dir", ".", "recipe.yaml"], "fails"),
        (["recipe.yaml", "--use_vllm", "--top_k", "-1", "--deepspeed", "zero3.json", "--report_to", "a", "b"], "fails"),
        (["--config", "recipe.yaml", "--use_vllm", "--top_p", "1.0"], "ok"),
        (["--use_vllm", "--generation_kwargs", '{"temperature": 0.5}'], "mismatch"),
        (["--use_vllm", "--repetition_penalty", "1.1"], "fails"),
        (["--use_vllm", "--repetition_penalty", "1.1", "--no_vllm_importance_sampling_correction"], "mismatch"),
    ],
)
def test_trls_flags_on_the_command_line(arguments, verdict, check, write):
    write("recipe.yaml", "top_p: 0.9")
    assert check(*arguments, *ON_TRL).verdict == verdict


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "trl", "--formt", "json"], "--formt: no such option; did you mean --format?"),
        (["--target", "verl", "--top_p", "0.9"], "--top_p: no such option"),
        (["--target", "trl", "--top_p"], "top_p is '', which is empty"),
        (["dump.jsonl"], "use `rl-sampling diagnose`"),
    ],
)
def test_a_wrong_argument_names_its_cause(arguments, cause, check):
    result = check(*arguments)
    assert result.code == 2
    assert cause in result.errors


def saved(values, **extra):
    return {"_wandb": {"value": {"cli_version": "0.21.0"}}} | {key: {"value": v, **extra} for key, v in values.items()}


def test_a_saved_trl_run_leaves_out_the_models_own_keys(check, write):
    model = {"model_type": "qwen2", "do_sample": False, "vision_config": {"top_k": 50, "temperature": 1.0}}
    run = {"use_vllm": True, "temperature": 0.7, "top_p": 1.0, "generation_kwargs": None} | model
    assert check(write("config.yaml", saved(run)), *ON_TRL).verdict == "ok"
    assert check(write("config.yaml", saved(run | {"top_p": 0.9}, desc=None)), *ON_TRL).verdict == "fails"


def test_a_saved_nemo_rl_run(check, write, base):
    run = yaml.safe_load(Path(base).read_text())
    run["policy"]["generation"]["top_k"] = 0
    assert check(write("config.yaml", saved(run)), *ON_NEMO).verdict == "fails"


def test_a_folder_takes_launches_and_passes_over_the_rest(check, write):
    write("repo/run.sh", f"{VERL} {A}.top_p=0.9")
    write("repo/saved.json", {"actor_rollout_ref": {"rollout": {"name": "vllm"}}})
    write("repo/install.sh", "pip install verl; if broken")
    write("repo/eval.sh", "python grpo_eval/score.py --temperature 0.6 --top_p 0.95")
    write("repo/template.sh", ': "${CONFIG_OF_RUN:?}"; COMMAND="uv run run_grpo.py grpo.seed=1" sbatch ray.sub')
    write("repo/generate.sh", "python generate.py --num-generations 4 --top-p 0.95")
    write("repo/trainer.py", IMPORT + "args = args or GRPOConfig(f'{name}-GRPO')")
    write("repo/parser.py", IMPORT + "TrlParser((GRPOConfig,))")
    write("repo/other.py", "from nemo_rl.algorithms.grpo import GRPOConfig\nGRPOConfig(top_p=0.9)")
    write("repo/generation_config.json", {"temperature": 0.6, "generation": 1})
    write("repo/train.py", IMPORT + "GRPOConfig(temperature=0.7)")
    Path("repo/linked").symlink_to("..")
    result = check("repo")
    assert [each["file"] for each in result.configs] == ["repo/run.sh", "repo/saved.json", "repo/train.py"]
    assert result.errors == "rl-sampling: left out the linked folder repo/linked; name it to check it\n"


def test_a_config_is_told_by_its_parent(check, write):
    write("mybase.yaml", {"actor_rollout_ref": {"rollout": {"name": "vllm", "top_p": 0.9}}})
    assert check(write("exp.yaml", "defaults: [mybase, _self_]\ntrainer: {nnodes: 1}")).verdict == "mismatch"
    assert check(write("app.yaml", "defaults: [absent, _self_]\nport: 1")).verdict == "skipped"


def test_a_folder_reads_past_a_guard_where_the_script_has_settings(check, write):
    write("repo/run.sh", f': "${{MODEL_OF_RUN:?}}"\n{VERL} {A}.top_p=0.9')
    write("repo/huge.sh", "# verl\n" * 200_000)
    result = check("repo", *ON_VERL)
    assert (result.code, result.verdict) == (1, "mismatch")


def test_a_folder_with_nothing_to_check_is_an_error(check, write):
    write("repo/compose.yaml", "services: {}")
    write("repo/build.sh", "make")
    write("repo/pods.yaml", "kind: Pod\n---\nkind: Service")
    result = check("repo")
    assert result.code == 2
    assert "repo: nothing to check" in result.errors


def test_a_yaml_config_does_not_load_the_script_readers(base):
    code = f"from rl_sampling.cli import main; import sys; main(['check', {base!r}]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "rl_sampling.launches.inputs" in loaded
    assert not {"tree_sitter", "rl_sampling.launches.scripts", "rl_sampling.read.python.interpreter"} & set(loaded)
