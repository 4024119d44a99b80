"""Folders, configs, plots and what is printed."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from samples import RUNS, SECRET, nemo_rl, plain

from rl_sampling.diagnose.causes import CAUSES

RECIPE = """
policy:
  generation:
    backend: vllm
    temperature: 0.8
    top_p: 0.9
    top_k: 50
    val_temperature: 0.8
    val_top_p: 0.9
    val_top_k: 50
"""
PROCESSED = RECIPE + "    vllm_cfg: {logprobs_mode: processed_logprobs}\n"
VERL = "actor_rollout_ref:\n  rollout: {name: vllm, top_p: 0.8, top_k: 20, calculate_log_probs: true}\n"


def log_folder(write, steps):
    write([{"content": [SECRET]}], "logs/exp_001/val_data_step0.jsonl")
    for step, name in steps.items():
        write(nemo_rl(name), f"logs/exp_001/train_data_step{step}.jsonl")
    return "logs"


@pytest.mark.parametrize(
    ("steps", "code", "history"),
    [
        (
            {1: "penalty", 2: "penalty", 10: "penalty"},
            1,
            "penalty is there from the first, step 1, and in 3 of 3 steps",
        ),
        ({1: "none", 2: "none", 10: "shifted"}, 1, "shifted is not there at first: it sets in at step 10"),
        ({1: "none", 2: "matched-cut", 10: "none"}, 0, "No step shows a sampling cause"),
    ],
)
def test_a_folder_gives_a_line_for_each_step_and_when_a_cause_set_in(diagnose, write, steps, code, history):
    result = diagnose(log_folder(write, steps))
    assert [dump["step"] for dump in result.data["dumps"]] == [1, 2, 10]
    assert [line.split()[1] for line in result.text.splitlines()[2:5]] == ["1", "2", "10"]
    assert result.code == code and history in result.words


def test_a_folder_keeps_a_later_steps_note(diagnose, write):
    folder = log_folder(write, {1: "none", 2: "none"})
    with open("logs/exp_001/train_data_step2.jsonl", "a") as file:
        file.write('{"content": [["')
    assert "step 2: The last line, 13, is cut short" in diagnose(folder).words


def test_a_folder_of_plain_dumps_and_one_with_none(diagnose, write):
    write(plain("none"), "logprobs/step3.jsonl")
    assert diagnose("logprobs").step == 3
    assert "found no logprobs, and no metric" in diagnose(log_folder(write, {})).errors


def test_the_config_names_the_key_and_the_checkers_fix(diagnose, write):
    result = diagnose(write(nemo_rl("raw-temperature-cut")), "--config", write(RECIPE, "run.yaml"))
    assert result.config["borne_out"] is True
    assert [each["key"] for each in result.findings] == ["policy.generation.temperature", "policy.generation.top_p"]
    assert all("logprobs_mode=processed_logprobs" in each["fix"] for each in result.findings)


@pytest.mark.parametrize(
    ("config", "target", "name", "borne_out", "words"),
    [
        (PROCESSED, "nemo-rl", "matched-cut", True, "predicts no gap, and the logprobs bear that out"),
        (PROCESSED, "nemo-rl", "penalty", False, "does not explain penalty"),
        (RECIPE, "nemo-rl", "none", False, "but the logprobs do not show"),
        (RECIPE.replace("50", "0"), "nemo-rl", "none", None, "`check` gives fails"),
        (VERL, "verl@0.9.1", "engine-cut", True, "engine-truncates (actor_rollout_ref.rollout.top_p)"),
        (VERL, "verl@0.6.1", "none", True, "a mismatch that logprobs cannot show"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_whether_the_logprobs_bear_the_config_out(diagnose, write, config, target, name, borne_out, words):
    result = diagnose(write(plain(name)), "--config", write(config, "run.yaml"), "--target", target)
    assert result.config["borne_out"] is borne_out and words in result.words


def test_a_config_or_target_that_cannot_be_read(diagnose, write):
    assert diagnose(write(plain("none")), "--config", "missing.yaml").code == 2
    assert "unknown target" in diagnose("dump.jsonl", "--target", "trll").errors


def test_the_text_shows_the_frameworks_own_metrics(diagnose, write):
    assert "gen_kl_error" in diagnose(write(nemo_rl("none"))).text
    text = diagnose(write(plain("none")), "--target", "verl").text
    assert "rollout_corr/k3_kl" in text and "token_mult_prob_error" not in text


def test_the_plot_shows_the_worst_dump_and_no_text_of_the_users(diagnose, write):
    files = write(nemo_rl("none")), write(nemo_rl("penalty"), "<b>&\x1b.jsonl")
    result = diagnose(*files, "--plot", "gap.svg")
    svg = ElementTree.parse("gap.svg").getroot()
    assert "<b>&\\x1b.jsonl: penalty" in "".join(svg.itertext())
    assert sum(shape.get("d", "").count("h0") for shape in svg.iter()) > 1000
    assert "\x1b" not in result.text and SECRET not in f"{result.text}{result.data}{Path('gap.svg').read_text()}"


@pytest.mark.parametrize("name", ["dump.jsonl", "nowhere/gap.svg"])
def test_a_plot_that_cannot_be_written_is_refused_before_the_work(diagnose, write, name):
    with pytest.raises(SystemExit, match="2"):
        diagnose(write(plain("none")), "--plot", name)


def test_a_plot_needs_a_dump(diagnose, write):
    result = diagnose(str(RUNS / "top-p.log"), "--plot", "gap.svg")
    assert (result.code, result.causes) == (2, ["biased"]) and "--plot needs a dump" in result.errors


def test_the_guide_has_a_section_for_every_cause():
    guide = (Path(__file__).parents[2] / "guides/diagnose-a-run.md").read_text(encoding="utf-8")
    assert [cause.id for cause in CAUSES if f'<a id="{cause.id}"></a>' not in guide] == []


def test_check_does_not_load_what_diagnose_needs():
    code = (
        "import sys, rl_sampling.cli, rl_sampling.check.command; print({'numpy', 'simdjson', 'tqdm'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
