"""Each kind of log, as its writer leaves it."""

import gzip
import json
import sys

import pytest
from samples import RUNS, SECRET, figures
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

GAP = "sampling/sampling_logp_difference/mean"
APART = "training/rollout_probs_diff_mean"
STALE = figures("stale")
RAY = "\x1b[36m(TaskRunner pid=812)\x1b[0m "


def unstepped(row):
    return {name: value for name, value in row.items() if name != "step"}


def prefixed(row):
    return {f"train/{name}": value for name, value in unstepped(row).items()} | {"train/global_step": row["step"]}


def printed(rows, bars=True, quoted=False):
    """As transformers prints them, with an evaluation and an answer in between."""
    for row in rows:
        shown = {name: f"{value:.4g}" if quoted else value for name, value in unstepped(row).items()}
        yield "Processed prompts: 100%|██| 16/16 [00:01<00:00]\n"
        yield f"\r 10%|█  | {row['step']}/10 [00:18<02:50, 18.98s/it]\r      \r" if bars else "[rank0]: "
        yield f"{shown}\n{ ({f'eval_{GAP}': 9.0}) }\n│ {SECRET} │\n"


def exported(runs, names=None):
    names = names or list(unstepped(STALE[0]))
    twins = ("", "__MIN", "__MAX")
    lines = [
        ["train/global_step", *(f"{run} - train/{name}{twin}" for run in runs for name in names for twin in twins)]
    ]
    for index in range(max(map(len, runs.values()))):
        cells = (rows[index][name] if rows[index:] else "" for rows in runs.values() for name in names for _ in twins)
        lines.append([index + 1, *cells])
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines)


def events(folder, rows, suffix=""):
    writer = EventFileWriter(folder, filename_suffix=suffix)
    for row in rows:
        for name, value in prefixed(row).items():
            writer.add_event(Event(step=row["step"], summary=Summary(value=[{"tag": name, "simple_value": value}])))
    writer.close()
    return folder


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("trainer_state.json", json.dumps({"log_history": [*STALE, {f"eval_{GAP}": 9, "step": 10}]}, indent=2)),
        ("one-line.json", json.dumps({"log_history": STALE})),
        ("history.jsonl", [prefixed(row) | {"_step": 3 * row["step"]} for row in STALE]),
        ("console.log", "".join(printed(STALE))),
        ("quoted.log", "".join(printed(STALE, quoted=True)).replace("\n", "\r\n")),
        ("slurm-1.out.gz", gzip.compress("".join(printed(STALE)).encode())),
        ("latin.log", "".join(printed(STALE)).encode() + b"caf\xe9\0\0\0"),
        ("export.csv", exported({SECRET: STALE})),
        ("excel.csv", "\ufeff" + exported({"a - b": STALE}).replace('","', '";"').replace("\n", "\r\n")),
        ("no-suffix", exported({"a": STALE})),
        ("run.wandb", (RUNS / "stale.wandb").read_bytes()),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_each_form_of_one_run_gives_the_same_answer(diagnose, write, name, content):
    result = diagnose(write(content, name))
    assert (result.causes, result.step, result.findings[0]["estimates"]) == (["drifting"], 10, {"from_step": 2})
    assert result.metrics == pytest.approx(unstepped(STALE[-1]), rel=1e-3)
    assert SECRET not in f"{result.text}{result.data}"


@pytest.mark.parametrize("name", ["top-p.log", "top-p.tfevents"])
def test_a_real_runs_own_files(diagnose, name):
    result = diagnose(str(RUNS / name))
    assert (result.causes, result.step) == (["biased"], 2)
    assert result.metrics == pytest.approx(unstepped(figures("top-p-0.9")[1]), rel=1e-3)
    assert result.findings[0]["key"] == ("top_p" if name.endswith("events") else None)


def test_a_console_without_steps_counts_its_entries(diagnose, write):
    result = diagnose(write("".join(printed(STALE, bars=False)), "console.log"))
    assert result.step is None and "grows from entry 2 on" in result.message


def test_a_number_that_a_crash_cut_short_is_not_read(diagnose, write):
    assert diagnose(write(f"{{'{GAP}': 0.03}}\n{{'{GAP}': 3.1\0\0\0", "console.log")).metrics == {GAP: 0.03}


@pytest.mark.parametrize("value", ["{:.3f}", "{}", "np.float64({})"])
def test_verls_console(diagnose, write, value):
    gaps = {20: 0.005, 21: 0.004, 22: 0.06, 23: 0.07}
    lines = [f"{RAY}step:{step} - {APART}:{value.format(gap)} - timing_s/step:7 - x:1\n" for step, gap in gaps.items()]
    result = diagnose(write(f"{RAY}step:19 - val-core/acc:0.1\n" + "".join(lines), "verl.log"))
    assert (result.findings[0]["estimates"], result.metrics) == ({"from_step": 22}, {APART: 0.07})


@pytest.mark.parametrize(("steps", "unit"), [((1, 2, 3, 4), "step"), ((1, 2, 1, 2), "entry")])
def test_nemo_rls_console_whose_steps_restart_with_each_epoch(diagnose, write, steps, unit):
    page = "\n{0} Step {1}/4 {0}\n\n📊 Training Results:\n  • Loss: 0.01\n  • Generation KL Error: {2:.4f}\n"
    text = "".join(page.format("=" * 25, *row) for row in zip(steps, (7e-4, 8e-4, 0.05, 0.09), strict=True))
    assert f"gen_kl_error grows from {unit} 3 on" in diagnose(write(text, "ray-driver.log")).message


def test_verls_file_logger_after_a_crash(diagnose, write):
    rows = [json.dumps({"step": step, "data": {APART: 0.005 if step != 30 else None}}) + "\n" for step in range(1, 41)]
    result = diagnose(write("".join([*rows[:20], rows[20][:-9], "\0" * 99, *rows[20:]]), "experiment.jsonl"))
    assert (result.causes, result.non_finite) == (["numerics"], 1) and "as after a crash: 1 line" in result.words


def test_a_summary_has_one_step(diagnose, write):
    result = diagnose(write(json.dumps(prefixed(figures("top-p-0.9")[2]) | {"_step": 7}), "wandb-summary.json"))
    assert (result.causes, result.step) == (["biased"], 3) and "One step cannot show" in result.words


def test_an_export_of_several_runs(diagnose, write):
    result = diagnose(write(exported({SECRET: figures("defaults"), "b": STALE}), "export.csv"))
    assert [each["causes"] for each in result.data["dumps"]] == [["numerics"], ["drifting"]]
    assert "run 2 of the 2" in result.words and SECRET not in f"{result.text}{result.data}"


def test_the_exports_of_one_runs_charts_are_joined(diagnose, write):
    rows = figures("top-p-0.9")
    files = [write(exported({"a": rows}, [name]), f"{index}.csv") for index, name in enumerate(unstepped(rows[0]))]
    assert [each["causes"] for each in diagnose(*files).data["dumps"]] == [["biased"]]


def test_a_resumed_jobs_events_replace_those_after_its_checkpoint(diagnose, write):
    events("board", STALE, "a")
    result = diagnose(events("board", figures("synced")[1:6], "b"))
    assert result.causes == ["numerics"] and "step 1 to 6" in result.text and "9 earlier records" in result.words


@pytest.mark.parametrize("name", ["top-p.tfevents", "stale.wandb"])
@pytest.mark.parametrize("end", [b"", bytes(4096)], ids=["cut", "nul"])
def test_a_binary_log_after_a_crash(diagnose, write, name, end):
    result = diagnose(write((RUNS / name).read_bytes()[:-1000] + end, name))
    assert result.code == 1 and "ends in a spoilt record" in result.words


@pytest.mark.parametrize(
    ("name", "module"),
    [("top-p.tfevents", "tensorboard.compat.proto.event_pb2"), ("stale.wandb", "wandb.proto.wandb_internal_pb2")],
)
def test_without_its_library_a_binary_log_says_what_to_install(diagnose, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    result = diagnose(str(RUNS / name))
    assert result.code == 2 and f"{sys.executable} -m pip install {module.split('.')[0]}\n" in result.errors


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("{'loss': 0.1, 'completions/mean_length': 90.0}\n", ["vllm_importance_sampling_correction"]),
        ("step:1 - response_length/mean:90.0 - x:1\n", ["calculate_log_probs"]),
        (SECRET, ["vllm_importance_sampling_correction", "calculate_log_probs", "tensorboard_enabled"]),
    ],
)
def test_a_log_with_no_such_metric_says_which_setting_logs_one(diagnose, write, content, settings):
    result = diagnose(write(content, "console.log"))
    every = ["vllm_importance_sampling_correction", "calculate_log_probs", "tensorboard_enabled"]
    assert result.code == 2 and [each for each in every if each in result.errors] == settings
    assert SECRET not in result.errors


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("trainer_state.json", json.dumps({"log_history": STALE}, indent=2)[:900], "not whole JSON"),
        ("runs.csv", f"Name,State,train/{GAP}\na,finished,0.03\nb,finished,0.3\n", "a table of runs"),
        ("export.csv", f'Step;a - train/{GAP}\n1;"0,03"\n', "not a number with a decimal point"),
        ("export.csv", f"{SECRET}\nStep,a - train/{GAP}\n1,0.03\n", "first line must name the columns"),
    ],
)
def test_a_log_that_cannot_be_read(diagnose, write, name, content, cause):
    result = diagnose(write(content, name))
    assert result.code == 2 and cause in result.errors and SECRET not in result.errors
