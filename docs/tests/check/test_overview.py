"""The report of a folder, and GitHub's annotations."""

import pytest

from rl_sampling.check import batch
from rl_sampling.cli import main

ON_VERL = ("--target", "verl@0.9.1")
LAUNCH = "python -m verl.trainer.main_ppo actor_rollout_ref.rollout.name=vllm actor_rollout_ref.rollout.top_p={}\n"


@pytest.fixture
def repository(write):
    write("a_unknown.sh", LAUNCH.format("$(cat p)"))
    write("fine.sh", LAUNCH.format(1.0))
    for number in range(12):
        write(f"runs/{number:02}.sh", LAUNCH.format(0.9))


def test_real_findings_come_first_and_a_shared_cause_is_said_once(check, repository):
    text = check(".", *ON_VERL).text
    assert text.count("[full-vocabulary-trainer]") == 1
    assert text.index("[full-vocabulary-trainer]") < text.index("[unknown-value]")
    assert "runs/09.sh:1" in text and "runs/10.sh" not in text and "and 2 more" in text
    assert "written: temperature 1.0, top_p 0.9, top_k -1; greedy validation" in " ".join(text.split())
    assert "1 ok with temperature 1.0, top_p 1.0, top_k -1" in text
    assert text.endswith("14 configs: 1 ok, 1 unchecked, 12 mismatch\n")


@pytest.mark.parametrize("pattern", ["runs", "./runs/", "runs/*", "[01]?.sh", "**/runs/**", "*/runs"])
def test_exclude(check, repository, pattern):
    result = check(".", *ON_VERL, "--exclude", pattern, "--exclude", "a_*")
    assert ([each["file"] for each in result.configs], result.code) == (["fine.sh"], 0)


def test_a_named_file_is_never_excluded(check, repository):
    assert check("runs/00.sh", *ON_VERL, "--exclude", "*.sh").verdict == "mismatch"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("judge_model: m\ndecoding:\n  temperature: 0.2\n", "skipped"),
        ("rollout:\n  temperature: 0.2\n", "unchecked"),
        ("rollout:\n  sample: 1000\n", "skipped"),
    ],
)
def test_a_file_that_has_nothing_to_do_with_rl_is_passed_over(check, write, text, verdict):
    write("fine.sh", LAUNCH.format(1.0))
    write("other.yaml", text)
    assert {each["file"]: each["verdict"] for each in check(".", *ON_VERL).configs}["other.yaml"] == verdict


def test_a_named_file_of_an_unknown_layout_shows_its_values(check, write):
    result = check(write("other.yaml", "decoding:\n  temperature: 0.2\n  top_p: 0.9\n"))
    assert (result.verdict, result.written) == ("unchecked", {"decoding.temperature": 0.2, "decoding.top_p": 0.9})
    assert "0.9" in result.text


def test_github_annotations(capsys, write):
    write("a_unknown.sh", LAUNCH.format("$(cat p)"))
    write("50%,x::y.sh", "\n" + LAUNCH.format(0.9))
    write("broken.yaml", "actor_rollout_ref: [\n")
    assert main(["check", ".", *ON_VERL, "--format", "github"]) == 2
    mismatch, unchecked, error, count = capsys.readouterr().out.splitlines()
    assert mismatch.startswith("::error file=50%25%2Cx%3A%3Ay.sh,line=2,title=mismatch [full-vocabulary-trainer] actor")
    assert "%0AFix: set actor_rollout_ref.rollout.top_p=1" in mismatch
    assert unchecked.startswith("::warning file=a_unknown.sh,line=1,")
    assert error.startswith("::error::broken.yaml:")
    assert count == "3 configs: 1 unchecked, 1 mismatch, 1 unreadable"


def test_a_copys_own_tests_are_counted_and_not_listed_unless_named(check, write):
    write("vendor/verl/version/version", "0.9.1")
    write("vendor/tests/e2e.sh", LAUNCH.format(0.9))
    assert check(".", *ON_VERL).verdict == "mismatch"  # there is nothing else to check
    write("fine.sh", LAUNCH.format(1.0))
    result = check(".", *ON_VERL)
    assert [each["file"] for each in result.configs] == ["fine.sh"]
    assert "came with a framework's copy: 1." in result.text
    assert check("vendor/tests", *ON_VERL).verdict == "mismatch"


def test_workers_give_the_report_of_one_process(check, write, repository, monkeypatch):
    write("runs/broken.yaml", "actor_rollout_ref: [\n")
    write("verl/version/version", "0.9.1")
    alone = check(".")
    monkeypatch.setattr(batch, "_workers_for", lambda sources: 3)
    shared = check(".")
    assert (shared.text, shared.errors, shared.configs) == (alone.text, alone.errors, alone.configs)
    assert len(shared.configs) == 14


def test_a_launch_that_only_samples_says_so_beside_its_filters(check, write):
    write("eval.sh", "python -m verl.trainer.main_generation rollout.name=vllm rollout.top_p=0.7")
    write("train.sh", LAUNCH.format(1.0))
    lines = check(".", "--target", "verl@0.5.0").text.splitlines()
    assert ["top_p 0.7" in line for line in lines if line.endswith("; no training")] == [True]
