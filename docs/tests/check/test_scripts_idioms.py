"""The ways in which people start a launch from a script, with the top-p that each launch gets. Model-labelled.

`OPEN` is a result that is `unchecked`. `base.sh` takes `$TOP_P`, which is 1.0 by default, and passes on its arguments.
"""

import io
import json
import os
import sys
from pathlib import Path

import pytest

from rl_sampling.launches import inputs
from rl_sampling.launches.given import Given
from rl_sampling.read.inheritance import Files

CASES = json.loads(Path(__file__).with_name("cases-shell.json").read_text())
P = "actor_rollout_ref.rollout.top_p"
VERL = "python3 -m verl.trainer.main_ppo actor_rollout_ref.rollout.name=vllm"
BASE = f'#!/bin/bash\n{VERL} {P}=${{TOP_P:-1.0}} "$@"\n'
ON_VERL, ON_TRL = ("--target", "verl@0.9.1"), ("--target", "trl@1.21.0")
OPEN = "unchecked"
FROM_ENVIRONMENT = f"""'{P}="${{oc.decode:${{oc.env:P,1.0}}}}"'"""
FILES = {
    "base.sh": BASE,
    "job.pbs": BASE,
    "job": BASE,
    "exports.slurm": BASE.replace("\n", "\n#SBATCH --export=ALL,TOP_P=0.9\n", 1),
    "alone.slurm": BASE.replace("\n", "\n#SBATCH --export=NONE\n", 1),
    "jobs/a.sh": "TOP_P=0.8 bash base.sh\n",
    "jobs/b.sh": "TOP_P=0.9 bash base.sh\n",
    "template.sh": f"{VERL} {P}=VALUE\n",
    "with.sh": 'export TOP_P=0.9\nexec "$@"\n',
    "hot.env": "# hot\nTOP_P=0.9\n",
    "quoted.env": 'TOP_P="0.9"\n',
    "other.env": "TOKEN='a b'\n",
    "runtime.yaml": "env_vars:\n  TOP_P: '0.9'\n",
    "task.yaml": f"run: |\n  {VERL} {P}=0.9\n",
    "Makefile": f"train:\n\t{VERL} {P}=0.9\n",
    "sweep.py": "import subprocess\nsubprocess.run(['bash', 'base.sh'], env={'TOP_P': '0.9'})\n",
    "mine.py": "from verl.trainer.ppo.ray_trainer import RayPPOTrainer\nRayPPOTrainer(load()).fit()\n",
    "answer.py": "import vllm\n",
    "actor.patch": "--- a/verl/workers/actor/dp_actor.py\n+++ b/verl/workers/actor/dp_actor.py\n",
    "readme.patch": "--- a/README.md\n+++ b/README.md\n",
}

FOLLOWED = [
    "TOP_P=0.9 nohup ./base.sh > log 2>&1 &",
    "TOP_P=0.9 setsid nice -n 5 stdbuf -oL bash base.sh",
    "time TOP_P=0.9 bash base.sh",
    "time { TOP_P=0.9 bash base.sh; }",
    "TOP_P=0.9 /usr/bin/time -v ./job",
    "timeout -k 5 2h env TOP_P=0.9 ./base.sh",
    "flock /tmp/lock -c 'TOP_P=0.9 ./base.sh'",
    "exec env TOP_P=0.9 sh base.sh",
    "TOP_P=0.9 command bash -eux -o pipefail base.sh",
    "yes | TOP_P=0.9 bash base.sh | tee log | grep loss",
    "ps | grep a | wc -l\nTOP_P=0.9 bash base.sh > log",
    "TOP_P=0.9 bash < base.sh",
    "cat base.sh | TOP_P=0.9 bash",
    f"bash -s -- {P}=0.9 < base.sh",
    "echo 'TOP_P=0.9 bash base.sh' | sh",
    "out=$(TOP_P=0.9 bash base.sh)",
    "tee log < <(TOP_P=0.9 bash base.sh)",
    "bash with.sh bash base.sh",
    "sudo TOP_P=0.9 bash base.sh",
    "export TOP_P=0.9; sudo -E bash base.sh",
    "sbatch --export=ALL,TOP_P=0.9 base.sh",
    "sbatch -N 2 -J test --export TOP_P=0.9,NAME=$(date +%s) -o out.sh job",
    "TOP_P=0.9 sbatch --export=TOP_P base.sh",
    "export TOP_P=0.9; id=$(sbatch --parsable base.sh)",
    "sbatch exports.slurm",
    "srun dotenv -f hot.env run bash base.sh",
    "SBATCH_EXPORT=ALL,TOP_P=0.9 sbatch base.sh",
    "PATH=.:$PATH; TOP_P=0.9 job",
    "echo 'export TOP_P=0.9' > activate; source ./activate; bash base.sh",
    f'python3() {{ command python3 "$@" {P}=0.9; }}; export -f python3; bash base.sh',
    "TOP_P=0.9 bash /cluster/me/$(basename $PWD)/base.sh",
    "sbatch --export=TOP_P=0.9 alone.slurm",
    "sbatch --export=ALL,TOP_P=0.9 < base.sh",
    "sbatch --wrap 'TOP_P=0.9 bash base.sh'",
    "srun -n 1 -w $(hostname) --export=ALL,TOP_P=0.9 bash base.sh",
    "qsub -v TOP_P=0.9,A=1 -l nodes=1 job.pbs",
    "export TOP_P=0.9; qsub -V job.pbs",
    "export TOP_P=0.9; bsub -n 8 < base.sh",
    "mpirun -np 8 -x TOP_P=0.9 ./base.sh",
    "docker run --rm --gpus all -v $PWD:/w -e TOP_P=0.9 image bash base.sh",
    "export TOP_P=0.9; docker exec -it --env TOP_P box bash -c './base.sh'",
    "docker run --env-file hot.env image ./base.sh",
    "docker run -e TOP_P=0.9 --env-file other.env image bash base.sh",
    "apptainer exec --nv --env TOP_P=0.9 image.sif bash base.sh",
    "APPTAINERENV_TOP_P=0.9 apptainer exec --cleanenv image.sif bash base.sh",
    "ray job submit --runtime-env runtime.yaml -- bash base.sh",
    """ray job submit --runtime-env-json '{"env_vars": {"TOP_P": "0.9"}}' -- bash base.sh""",
    "TOP_P=0.9 conda run -n test bash base.sh",
    "uv run --env-file hot.env bash base.sh",
    "ssh -p 22 node 'cd /w; TOP_P=0.9 bash base.sh'",
    "ssh node <<E\nTOP_P=0.9 bash base.sh\nE",
    "tmux new-session -d -s run 'TOP_P=0.9 bash base.sh'",
    "screen -dmS run bash -c 'TOP_P=0.9 ./base.sh'",
    f"echo {P}=0.9 | xargs bash base.sh",
    "echo 0.9 | xargs -I{} env TOP_P={} bash base.sh",
    f"add() {{ local -n r=$1; r+=({P}=0.9); }}; A=(); add A; {VERL} ${{A[@]}}",
    "v=0.9; name=v; TOP_P=${!name} bash base.sh",
    "declare -A BY=([small]=1.0 [big]=0.9); TOP_P=${BY[big]} bash base.sh",
    "A=(1.0 1.0); A[1]=0.9; i=0; ((i++)); TOP_P=${A[i]} bash base.sh",
    "IFS=: read -r name TOP_P <<< a:0.9; export TOP_P; bash base.sh",
    "printf -v TOP_P 0.%d 9; export TOP_P; bash base.sh",
    "set -- -p 0.9; while getopts p:v o; do case $o in p) export TOP_P=$OPTARG;; esac; done; bash base.sh",
    "shopt -s lastpipe; echo 0.9 | read TOP_P; export TOP_P; bash base.sh",
    "shopt -s extglob nullglob; TOP_P=0.9 bash base.sh",
    "set -a; . ./hot.env; set +a; bash base.sh",
    "export $(grep -v '^#' hot.env | xargs); bash base.sh",
    f"train() {{ {VERL} {P}=0.9; }}",
    f"""eval "{VERL} $(printf '%q ' 'data.files=[a,b]' {P}=0.9)\"""",
    "readonly TOP_P=0.9; export TOP_P\nTOP_P=1.0\nbash base.sh",
    "pick() { echo 0.9; }; TOP_P=$(pick) bash base.sh",
    "run() { TOP_P=0.9 bash base.sh; }; export -f run; bash -c run",
    "trap 'bash base.sh' EXIT; export TOP_P=0.9",
    f"{VERL} {P}=0.{{8..9}}",
    "sed -i 's/:-1.0/:-0.9/' base.sh; bash base.sh",
    "sed 's/VALUE/0.9/' template.sh > job.sh; sbatch job.sh",
    "cp template.sh new.sh; sed -i -e s/VALUE/0.9/g new.sh; bash new.sh",
    f"f=$(mktemp); cat > $f <<E\n#!/bin/bash\n{VERL} {P}=0.9\nE\nsbatch $f",
    "echo 'export TOP_P=0.9' > hot.env; source hot.env; bash base.sh",
    'if [ -z "$DONE" ]; then DONE=1 TOP_P=0.9 sbatch "$0"; exit; fi; bash base.sh',
    "#SBATCH --export=ALL,TOP_P=0.9\ncd $SLURM_SUBMIT_DIR; source $SLURM_SUBMIT_DIR/base.sh",
    "until TOP_P=0.9 bash base.sh; do sleep 9; done",
    "n=0; while true; do TOP_P=0.9 bash base.sh && break; n=$((n + 1)); done",
    "export TOP_P=0.9; cat <<E | bash; echo done\nbash base.sh\nE",
]
#: The launch does not get the 0.9.
NOT_HANDED_ON = [
    "TOP_P=0.9; bash base.sh",
    "export TOP_P=0.9; env -u TOP_P bash base.sh",
    "export TOP_P=0.9; env -i bash base.sh",
    "export TOP_P=0.9; unset TOP_P; bash base.sh",
    "export TOP_P=0.9; export -n TOP_P; bash base.sh",
    "export TOP_P=0.9; sudo bash base.sh",
    "export TOP_P=0.9; sbatch --export=NONE base.sh",
    "export TOP_P=0.9; sbatch --export=A=1 base.sh",
    "export TOP_P=0.9; sbatch alone.slurm",
    "export TOP_P=0.9; qsub job.pbs",
    "export TOP_P=0.9; docker run image bash base.sh",
    "export TOP_P=0.9; ssh node bash base.sh",
    "bash exports.slurm",
    "echo 0.9 | read TOP_P; export TOP_P; bash base.sh",
    "(export TOP_P=0.9); bash base.sh",
]
SEVERAL = {
    "for f in jobs/*.sh; do bash $f; done": [0.8, 0.9],
    "for p in 0.{8..9}; do TOP_P=$p bash base.sh; done": [0.8, 0.9],
    "for n in $(seq 8 9); do TOP_P=0.$n bash base.sh & done; wait": [0.8, 0.9],
    "P=(0.8 0.9); for ((i = 0; i < ${#P[@]}; i++)); do TOP_P=${P[i]} ./base.sh; done": [0.8, 0.9],
    "while read -r p; do TOP_P=$p bash base.sh; done <<E\n0.8\n0.9\nE": [0.8, 0.9],
    f"printf '{P}=%s\\n' 0.8 0.9 | xargs -n 1 -P 2 bash base.sh": [0.8, 0.9],
    f"if nvidia-smi; then C='{VERL} {P}=0.8'; else C='{VERL} {P}=0.9'; fi; eval \"$C\"": [0.8, 0.9],
    f"for p in 0.8 0.9; do P=$p {VERL} {FROM_ENVIRONMENT}; done": [0.8, 0.9],
}
#: Each of these, before `bash base.sh`, leaves that launch's own verdict open.
OPENING = [
    "source /elsewhere/env.sh",
    "export $(grep -v '^#' .env | xargs)",
    'eval "$(python3 settings.py)"',
    "export TOP_P=$(cat p)",
    "[[ p0.9 =~ p(.*) ]]; export TOP_P=${BASH_REMATCH[1]}",
    'ls | wc; [ "${PIPESTATUS[1]}" = 0 ] && export TOP_P=0.9',
    "nvidia-smi && export TOP_P=0.9",
    "read -p 'top-p? ' TOP_P; export TOP_P",
    "declare -n r=$(cat name); r=0.9",
    "declare -l TOP_P=0.9; export TOP_P",
    "trap 'export TOP_P=0.9' DEBUG",
    "export BASH_ENV=hot.env",
    "trap 'export TOP_P=0.9' USR1",
    "mkdir lock || export TOP_P=0.9",
    "echo 'export TOP_P=0.9' >> ~/.bashrc; source ~/.bashrc",
    "git stash pop",
    "sort -o base.sh template.sh",
    "shopt -s compat31",
    "select TOP_P in 0.9 1.0; do break; done; export TOP_P",
    "sed -i -f edits base.sh",
    "perl -pi -e 's/1.0/0.9/' base.sh",
    "curl -sO https://example.com/base.sh",
    "git checkout other",
    "cp /elsewhere/base.sh .",
    "find . -name '*.sh' -exec sed -i s/1.0/0.9/ {} +",
    "ls | xargs sed -i s/1.0/0.9/",
    "sed -i s/1.0/0.9/ /opt/verl/verl/trainer/config/rollout/rollout.yaml",
    "sed -i '/temperature/d' $(python3 -c 'import site')/verl/workers/actor/dp_actor.py",
    "cp mine.py /usr/lib/python3/site-packages/vllm/v1/sample/sampler.py",
    "patch -p1 < /elsewhere/fix.patch",
    "git apply actor.patch",
    "echo '{\"top_p\": 0.9}' > $MODEL/generation_config.json",
]
#: Each of these, after `bash base.sh`, may start another launch.
LEFT_OVER = [
    "bash /elsewhere/train.sh",
    "./missing.sh",
    'bash "$(ls -t jobs | head -1)"',
    'for f in /elsewhere/*.sh; do bash "$f"; done',
    "source /elsewhere/train.sh",
    "curl -s https://example.com/run | bash",
    "$(cat command)",
    'eval "$(cat command)"',
    "python3 $(cat program)",
    "sbatch $(cat which)",
    "ls jobs/* | xargs -n1 bash",
    "parallel TOP_P={} bash base.sh ::: 0.8 0.9",
    f"parallel {VERL} {P}={{}} ::: 0.8 0.9",
    "find jobs -name '*.sh' -exec bash {} ';'",
    "dotenv -f hot.env run bash base.sh",
    "submit --gpus 8 base.sh",
    f"submit --command '{VERL} {P}=0.9'",
    "docker run --env-file /elsewhere/e.env image bash base.sh",
    "docker run --env-file quoted.env image bash base.sh",
    "docker run $(cat options) image bash base.sh",
    "TOP_P=1.0 sbatch --export=ALL,TOP_P=0.9 base.sh",
    "export TOP_P=0.9; tmux new -d 'bash base.sh'",
    "make train",
    "docker run -ite TOP_P=0.9 image bash base.sh",
    "mpirun -genv TOP_P 0.9 bash base.sh",
    "tmux send-keys 'export TOP_P=0.9' C-m; tmux send-keys 'bash base.sh' C-m",
    "echo 'bash jobs/a.sh' | at now",
    """awk 'BEGIN { system("TOP_P=0.9 bash base.sh") }'""",
    "torchrun --nproc_per_node 8 $(cat program)",
    "python3 train_on_data.py --top_p 0.9",
    "wandb agent a/b/c",
    "sky launch task.yaml",
    "python3 sweep.py",
    "python3 mine.py",
    "python3 elsewhere.py --top_p 0.9",
    "TOP_P=0.9 /elsewhere/train",
    "shopt -s expand_aliases; alias go='TOP_P=0.9 bash base.sh'\ngo",
    "coproc bash base.sh",
    "bash -c 'if'",
    "while read -r p; do TOP_P=$p bash base.sh; done < values.txt",
]
#: These cannot reach a launch, before or after it.
SILENT = [
    "mkdir -p logs/$(date +%s); nvidia-smi | tee logs/gpu.txt; ulimit -n 4096",
    "ray stop --force; ray start --head; sleep 9; ray status",
    'source ~/.bashrc; eval "$(conda shell.bash hook)"; conda activate rl; module load cuda',
    "source /usr/local/Ascend/ascend-toolkit/set_env.sh",
    "pip install -e . wandb; wandb login $KEY; huggingface-cli download a/b",
    "chmod +x base.sh; cat base.sh; cp base.sh run.sh logs/; md5sum *.sh; shellcheck base.sh; bash -n base.sh",
    "sudo chmod +x base.sh; git status; git log -1 > commit.txt; git checkout -b run",
    "cp -r verl logs/$(date +%s)/; tar xf data.tar; rsync -a out/ node:/backup",
    "git apply readme.patch",
    "export MIN_PORT=2000; /opt/start_workers",
    "python3 prepare_data.py --out data; python3 -c 'import verl; print(verl.__version__)'",
    "python3 eval.py --temperature 0.6 --top_p 0.95",
    "python3 answer.py --top_p 0.95",
    """curl localhost:8000/v1/completions -d '{"top_p": 0.9}'""",
    f"echo {VERL} {P}=0.9; pkill -f 'verl.trainer.main_ppo'",
    "ps aux | grep ray | awk '{print $2}' | xargs -r kill -9",
    "find logs -name '*.log' -delete; rm -rf /tmp/ray/*",
    "trap 'echo failed; exit 1' ERR; trap 'ray stop' EXIT",
    "exec > >(tee -a log_$(date +%s)) 2>&1",
    "for node in $(scontrol show hostnames); do ssh $node ray start --address head; done",
    "docker pull image; docker run --rm image nvidia-smi",
    "python3 - <<E\nimport torch\nprint(torch.cuda.device_count())\nE",
]


@pytest.fixture
def top_ps(check, write):
    def top_ps(script):
        for name, text in FILES.items():
            write(name, text)
        result = check(write("run.sh", script + "\n"), *ON_VERL)
        assert not result.errors
        return [OPEN if each["verdict"] == OPEN else each["written"].get("top_p") for each in result.configs]

    return top_ps


@pytest.mark.parametrize("script", FOLLOWED)
def test_the_value_is_followed_to_the_launch(top_ps, script):
    assert top_ps(script) == [0.9]


@pytest.mark.parametrize("script", NOT_HANDED_ON)
def test_a_value_that_is_not_handed_on_does_not_arrive(top_ps, script):
    assert top_ps(script) == [1.0]


@pytest.mark.parametrize(("script", "values"), SEVERAL.items())
def test_each_launch_of_a_sweep_is_found(top_ps, script, values):
    assert top_ps(script) == values


@pytest.mark.parametrize("before", OPENING)
def test_what_may_change_a_launch_leaves_it_open(top_ps, before):
    assert set(top_ps(f"{before}\nbash base.sh")) == {OPEN}


@pytest.mark.parametrize("after", LEFT_OVER)
def test_what_may_start_a_launch_is_reported_and_the_other_keeps_its_verdict(top_ps, after):
    first, *rest = top_ps(f"bash base.sh\n{after}")
    assert (first, set(rest)) == (1.0, {OPEN})


@pytest.mark.parametrize("around", SILENT)
def test_what_cannot_reach_a_launch_is_silent(top_ps, around):
    assert top_ps(f"{around}\nbash base.sh\n{around}") == [1.0]


def test_a_leftover_is_reported_at_its_line(check, write):
    write("child.sh", "\n\nbash /elsewhere.sh")
    result = check(write("run.sh", f"{VERL}\nbash child.sh"), *ON_VERL)
    (finding,) = result.configs[1]["findings"]
    assert (result.code, result.configs[1]["line"], finding["file"], finding["line"]) == (1, 2, "child.sh", 3)
    assert check("run.sh", "--ignore", "unknown-value", *ON_VERL).code == 0


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(check, write, monkeypatch, case):
    for name, text in case["files"].items():
        write(name, text)
    for name, value in case.get("env", {}).items():
        monkeypatch.setenv(name, value)
    result = check(*case["args"])
    verdicts = {each["verdict"] for each in result.configs} - {"ok"} or {"exit 2" if result.code == 2 else "ok"}
    assert verdicts == {case["verdict"]}, case["why"]
    assert case.get("never_says", "\0") not in result.text + result.errors


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("trl grpo --use_vl --top_p 0.9", "fails"),
        ("trl grpo --use_vllm --top_p 0.9 --no_vllm_importance_sampling_corr", "mismatch"),
        ("""trl grpo --use_vllm --generation_kw '{"temperature": 0.5}'""", "mismatch"),
        ("python train.py --use_vllm --num_generations 8 --conf hot.yaml", "fails"),
        ("python train.py hot.yaml --use_vllm --num_generations 8", OPEN),
        ("python train.py --use_vllm --num_generations 8 --recipe hot.yaml", OPEN),
        ("trl grpo --use_vllm --bf16 $(cat more)", OPEN),
        ("trl grpo --use_vllm --output_dir $(cat folder) --bf16 $(nproc)", "ok"),
        ('C="trl grpo --use_vllm --seed=1"; nvidia-smi && C+=" --top_p 0.9"; eval "$C"', OPEN),
        ("python edit.py cold.yaml; trl grpo --config cold.yaml", OPEN),
        ("""python -c "print(1, file=open('cold.yaml', 'w'))"; trl grpo --config cold.yaml""", OPEN),
        ("trl grpo --config cold.yaml @more.txt", OPEN),
        ("python writes.py; trl grpo --config cold.yaml", OPEN),
        ("yq -i '.top_p = 0.9' cold.yaml; trl grpo --config cold.yaml", OPEN),
        ("yq .top_p cold.yaml; python reads.py cold.yaml; trl grpo --config cold.yaml", "ok"),
        ("python eval.py --config cold.yaml; trl grpo --config cold.yaml", "ok"),
        ("trl grpo --config cold.yaml --seed 1; trl grpo --config cold.yaml --seed 2", "ok"),
        ("cp cold.yaml $(cat folder)/; trl grpo --config cold.yaml; sed -i s/1/0/ cold.yaml", "ok"),
        ("trl grpo --config cold.yaml & sed -i s/1.0/0.9/ cold.yaml", OPEN),
        ("trl grpo --config cold.yaml & wait; sed -i s/1.0/0.9/ cold.yaml", "ok"),
        ("sbatch --wrap 'trl grpo --config cold.yaml'; wait; sed -i s/1.0/0.9/ cold.yaml", OPEN),
        ("sed -i s/1.0/0.9/ fixed.py; python fixed.py", OPEN),
        ("cp /elsewhere/helpers.py .; python fixed.py", OPEN),
    ],
)
def test_a_launch_with_flags(check, write, script, verdict):
    write("hot.yaml", "top_p: 0.9")
    write("cold.yaml", "use_vllm: true\ntop_p: 1.0")
    write("writes.py", "import yaml\nyaml.dump({'top_p': 0.9}, open('cold.yaml', 'w'))")
    write("reads.py", "import sys\nprint(open(sys.argv[1]).read())")
    write("fixed.py", "import helpers\nfrom trl import GRPOConfig\nGRPOConfig(use_vllm=True, top_p=1.0)")
    assert {each["verdict"] for each in check(write("run.sh", script), *ON_TRL).configs} == {verdict}


def test_a_program_is_found_in_the_subfolder_from_which_it_is_started(check, write):
    write("project/src/train.py", "from trl import GRPOConfig\nGRPOConfig(use_vllm=True, top_p=0.9)")
    script = write("scripts/run.sh", "python src/train.py --use_vllm --num_generations 8")
    assert check(script, *ON_TRL).written["top_p"] == 0.9


def test_a_program_with_namesakes_is_not_guessed(check, write):
    for folder in "ab":
        write(f"{folder}/src/train.py", "from trl import GRPOConfig\nGRPOConfig(use_vllm=True, top_p=0.9)")
    script = write("scripts/run.sh", "python src/train.py --use_vllm --num_generations 8")
    assert check(script, *ON_TRL).verdict == OPEN


@pytest.mark.parametrize(("last", "values"), [(4, []), (5, [0.9])])
def test_a_sweep_trains_where_one_of_its_numbers_says_so(check, write, last, values):
    write(
        "stage.py",
        "import sys\nfrom trl import GRPOConfig, GRPOTrainer\n"
        "if sys.argv[1] == '5':\n    GRPOTrainer(args=GRPOConfig(use_vllm=True, top_p=0.9)).train()\n",
    )
    write("fine.sh", "trl grpo --use_vllm")
    write("run.sh", f"for n in $(seq {last}); do python stage.py $n; done")
    configs = check(".", *ON_TRL, "--exclude", "stage.py").configs
    assert [each["written"]["top_p"] for each in configs if each["verdict"] == "fails"] == values


@pytest.mark.parametrize(
    ("command", "verdicts"), [("'bash', 'base.sh'", [OPEN]), (repr(VERL.split())[1:-1], [OPEN]), ("'nvidia-smi'", [])]
)
def test_a_launch_that_python_starts_is_reported(check, write, command, verdicts):
    write("base.sh", BASE)
    write("start.py", f"import subprocess\nsubprocess.run([{command}])")
    assert [each["verdict"] for each in check(".", *ON_VERL).configs if each["file"] == "start.py"] == verdicts


def test_a_write_to_a_parent_config_counts(check, write, base):
    write("child.yaml", f"defaults: {base}")
    script = write("run.sh", f"sed -i s/1.0/0.9/ {base}\nuv run examples/run_grpo.py --config child.yaml")
    (finding,) = check(script, "--target", "nemo-rl@7ea279ab").findings
    assert (finding["id"], finding["line"]) == ("unknown-value", 1)


@pytest.mark.parametrize("start", ["unset P;", "env -u P", "env -i", "export -n P;", "docker run image"])
def test_a_variable_that_is_taken_away_is_not_the_checkers_own(check, write, monkeypatch, start):
    monkeypatch.setenv("P", "0.9")
    launches = inputs.launches(Files(), Path(write("run.sh", f"{VERL}\n{start} {VERL}")), Given())
    assert [launch.environment.get("P") for launch in launches] == ["0.9", None]
    assert check(write("run.sh", f"{start} {VERL} {FROM_ENVIRONMENT}"), *ON_VERL).written["top_p"] == 1.0


def test_a_schedulers_variable_is_settled_by_the_environment(check, write, monkeypatch):
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "1")
    script = write("run.sh", f"A=(1.0 0.9); {VERL} {P}=${{A[$SLURM_ARRAY_TASK_ID]}}")
    assert check(script, *ON_VERL).written["top_p"] == 0.9


@pytest.mark.parametrize(
    "script",
    [
        f"{VERL} +trainer.key= $TOKEN",
        f"{VERL} SECRET",
        f"{VERL} {P}=$(curl -H 'Bearer SECRET' x)",
        f"if [ -f SECRET ]; then p=1; fi; {VERL} {P}=$p",
        f"source /$TOKEN/SECRET.sh; {VERL} {P}=$p",
        f"{VERL} -m {P}=SECRET,$TOKEN",
        f"{VERL} {P}=${{!TOKEN:?}}",
        f"{VERL}; bash $TOKEN.sh; $TOKEN --top_p 1; eval 'SECRET ('",
        "uv run examples/run_grpo.py --config /$TOKEN/SECRET.yaml",
        "uv run /$TOKEN/SECRET/examples/run_grpo.py",
        "echo > $TOKEN.yaml; trl grpo --config $TOKEN.yaml",
    ],
)
def test_no_message_quotes_the_script_or_the_environment(check, write, monkeypatch, script):
    monkeypatch.setenv("TOKEN", "SECRET")
    result = check(write("run.sh", script))
    assert result.code
    assert "SECRET" not in result.text + result.errors + json.dumps(result.configs)


def test_a_folder_reads_wrappers_and_job_scripts_and_passes_over_the_rest(check, write):
    for name in ("base.sh", "job.pbs", "job"):
        write(f"repo/{name}", BASE)
    write("repo/wrapper.sh", "bash base.sh")
    write("repo/rewrites.sh", "sed -i -f edits base.sh; bash base.sh")
    write("repo/remote.sh", "TOP_P=0.9 bash /elsewhere.sh")
    write("repo/install.sh", "curl https://example.com | sh\nbash /opt/setup.sh\nsource /opt/env.sh")
    write("repo/windows.sh", "make\r\n")
    write("repo/binary.sh", b"\x7fELF\0")
    write("repo/tool", "#!/usr/bin/perl\nprint 'bash base.sh'")
    write("repo/LICENSE", "MIT")
    write("repo/chart.yaml", "{{- if .Values.a }}\nkind: Pod\n{{- end }}")
    write("repo/mkdocs.yml", "format: !!python/name:a.b")
    write("repo/.ipynb_checkpoints/old.sh", BASE)
    os.mkfifo("repo/pipe.sh")
    os.mkfifo("repo/pipe")
    result = check("repo", *ON_VERL)
    verdicts = {Path(each["file"]).name: each["verdict"] for each in result.configs if each["verdict"] != "skipped"}
    followed = dict.fromkeys(["base.sh", "job", "job.pbs", "wrapper.sh"], "ok")
    assert (verdicts, result.errors) == (followed | {"remote.sh": OPEN, "rewrites.sh": OPEN}, "")


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("# hot\nactor_rollout_ref:\n  rollout: {name: vllm, top_p: 0.9}\n", ON_VERL),
        ('{"actor_rollout_ref": {"rollout": {"name": "vllm", "top_p": 0.9}}}', ON_VERL),
        (f"{VERL} \\\n {P}=0.9\n", ON_VERL),
        ("TOP_P=0.9 bash base.sh", ON_VERL),
        ("#!/bin/bash\n: ${TOP_P:=0.9}; . base.sh", ON_VERL),
        ('"""Train."""\nfrom trl import GRPOConfig\nGRPOConfig(use_vllm=True, top_p=0.9)', ON_TRL),
    ],
)
def test_standard_input_is_read_as_what_it_is(check, write, monkeypatch, text, target):
    write("base.sh", BASE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    result = check("-", *target)
    assert (result.file, result.written["top_p"], result.code) == ("standard input", 0.9, 1)
