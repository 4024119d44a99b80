"""A run's folder: the steps taken together, the best evidence, the config, and all that is left aside."""

import gzip
import json
import os
from pathlib import Path

import pytest
from samples import RUNS, SECRET, dumped, figures, nemo_rl, plain, seeded, state

from rl_sampling import Distribution

TOP_P = json.dumps({"use_vllm": True, "vllm_mode": "colocate", "num_generations": 4, "top_p": 0.9})


def causes(result):
    return {each["file"]: each["causes"] for each in result.data["dumps"]}


@pytest.mark.parametrize("named", [True, False])
def test_stale_weights_are_drift_and_the_worst_step_is_detailed(diagnose, write, named):
    files = [write(dumped(f"stale-{step}"), f"logprobs/step{step}.jsonl") for step in (1, 10, 3)]
    assert diagnose(files[1]).code == 1 and diagnose(files[2]).causes == ["temperature"]
    result = diagnose(*(files if named else ["logprobs"]), "--plot", "gap.svg")
    assert causes(result) == dict(zip(files, (["numerics"], ["drifting"], ["drifting"]), strict=True))
    assert "sets in at step 3" in result.words and "step10.jsonl: drifting" in Path("gap.svg").read_text()
    assert "step10.jsonl: 1,536 tokens" in result.text and "step1.jsonl" not in result.text


@pytest.mark.parametrize(
    ("names", "last", "code"),
    [
        (["none", "none", "noise", "noise"], ["drifting"], 1),
        (["noise"] * 4, ["numerics"], 0),
        (["none", "none", "penalty", "penalty"], ["penalty"], 1),
        (["raw-temperature"] * 3, ["temperature"], 1),
    ],
)
def test_what_the_steps_show_together(diagnose, write, names, last, code):
    for step, name in enumerate(names, 1):
        write(plain(name), f"run/step{step}.jsonl")
    result = diagnose("run")
    assert (result.data["dumps"][-1]["causes"], result.code) == (last, code)


def test_one_step_with_a_far_larger_gap(diagnose, write):
    for step, noise in enumerate((0.05, 0.05, 0.4, 0.05, 0.05), 1):
        write(seeded(Distribution(), Distribution(), Distribution(), noise=noise), f"run/step{step}.jsonl")
    assert [each for each, found in causes(diagnose("run")).items() if found == ["outliers"]] == ["run/step3.jsonl"]


def test_every_file_is_used_or_listed(diagnose, write):
    write(nemo_rl("none"), "run/train_data_step1.jsonl")
    write(gzip.compress(Path("run/train_data_step1.jsonl").read_bytes()), "run/train_data_step2.jsonl.gz")
    others = [
        write('{"generation_logprobs": [[-1', "run/train_data_step3.jsonl"),
        write("", "run/train_data_step4.jsonl"),
        write([{"content": [SECRET]}], "run/val_data_step0.jsonl"),
        write(b"\x08\0\0\0\0\0\0\0{}", "run/model.safetensors"),
        write('{"model_type": "llama", "temperature": 0.6}', "run/config.json"),
        write('{"reply": {"generation_logprobs": [-1]}}', "run/reply.json"),
        write(state(figures("stale"))[:500], "run/trainer_state.json"),
    ]
    write("", "run/.git/HEAD")
    os.mkfifo("run/pipe.jsonl")
    os.symlink(".", "run/loop")
    result = diagnose("run")
    assert (result.code, [each["step"] for each in result.data["dumps"]], result.config) == (0, [1, 2], None)
    listed = {each["file"] for each in result.data["passed_over"]}
    assert listed == {*others, "run/.git", "run/pipe.jsonl", "run/loop"}
    assert all(Path(file).name in result.text for file in listed) and SECRET not in f"{result.text}{result.data}"


def test_a_steps_file_that_is_no_json_is_an_error(diagnose, write):
    write(plain("none"), "run/step1.jsonl")
    write(SECRET, "run/step2.jsonl")
    result = diagnose("run")
    assert (result.code, result.causes) == (2, ["numerics"]) and "step2.jsonl:1" in result.errors


def test_one_runs_logs_count_once_and_other_runs_count_too(diagnose, write):
    write(state(figures("top-p-0.9")[:2]), "all/a/checkpoint-2/trainer_state.json")
    write((RUNS / "top-p.log").read_bytes(), "all/a/console.log")
    write(TOP_P, "all/a/config.json")
    write(state(figures("stale")), "all/b/trainer_state.json")
    write(state(figures("synced")), "all/c/trainer_state.json")
    result = diagnose("all")
    assert list(causes(result).values()) == [["biased"], ["drifting"], ["numerics"]]
    assert result.file == "all/a/console.log" and result.findings[0]["key"] == "top_p"
    assert [each["config"] for each in result.data["dumps"][1:]] == [None, None]


@pytest.mark.parametrize(
    ("run", "shown"), [("stale", [["drifting"]]), ("synced", []), ("kwargs-t0.6-token", [])], ids=str
)
def test_a_log_counts_beside_a_dump_if_it_shows_a_fault_in_other_steps(diagnose, write, run, shown):
    write(dumped("stale-1"), "run/logprobs/step1.jsonl")
    write(state(figures(run)), "run/checkpoint-10/trainer_state.json")
    assert list(causes(diagnose("run")).values()) == [["numerics"], *shown]


@pytest.mark.parametrize(
    ("name", "content"),
    [("wandb/run-1-a/files/requirements.txt", "torch==2.13.0\ntrl==1.14.2\n"), ("README.md", "- TRL: 1.14.2\n")],
)
def test_the_config_and_the_release_in_a_folder(diagnose, write, name, content):
    saved = {key: {"value": value} for key, value in json.loads(TOP_P).items()} | {"_wandb": {"value": {}}}
    write(json.dumps(saved), "run/wandb/run-1-a/files/config.yaml")
    write(content, f"run/{name}")
    write(plain("engine-cut"), "run/logprobs/step1.jsonl")
    result = diagnose("run")
    assert (result.config["target"], result.findings[0]["key"]) == ("trl/grpo-vllm@1.14.2", "top_p")
    assert "run/wandb/run-1-a/files/config.yaml" in result.text and result.data["passed_over"] == []
    assert diagnose("run", "--target", "trl@1.9.2").config["target"] == "trl/grpo-vllm@1.9.2"


def test_a_log_with_later_steps_is_not_lost_to_one_with_more_figures(diagnose, write):
    gap, rows = "sampling/sampling_logp_difference/mean", figures("synced")
    write(state(rows), "run/checkpoint-10/trainer_state.json")
    write("".join(f"{ ({gap: value}) }\n" for value in [row[gap] for row in rows] + [0.4, 0.5]), "run/console.log")
    assert list(causes(diagnose("run")).values()) == [["numerics"], ["drifting"]]


def test_no_config_is_picked_from_several_that_disagree(diagnose, write):
    write(state(figures("top-p-0.9")), "run/trainer_state.json")
    write(TOP_P, "run/a.yaml")
    write(TOP_P.replace("top_p", "min_p"), "run/b.yaml")
    result = diagnose("run")
    assert result.config is None and "a.yaml, b.yaml configs that disagree" in result.words


def test_an_offline_wandb_run_has_its_config_in_its_binary_file(diagnose, write):
    write((RUNS / "stale.wandb").read_bytes(), "wandb/offline-run-1-a/run-a.wandb")
    write("trl==1.14.2\n", "wandb/offline-run-1-a/files/requirements.txt")
    result = diagnose("wandb")
    assert (result.causes, result.config["target"]) == (["drifting"], "trl/grpo-vllm@1.14.2")


def test_a_folder_whose_dumps_hold_no_logprobs(diagnose, write):
    write([{"content": [SECRET], "input_lengths": [9]}], "run/train_data_step1.jsonl")
    result = diagnose("run", "--target", "nemo-rl")
    assert result.code == 2 and "Distillation logs no gap" in result.errors
