"""`rl-sampling diagnose` on a sound log of 100,000 steps in each format, against parsing that log."""

import csv
import json
import os
import random
from itertools import chain
from pathlib import Path

from benchmarks.timing import CHECK, PYTHON, best, show

DIAGNOSE = [CHECK[0], "diagnose"]
STEPS = 100_000
TRL = {
    "sampling/sampling_logp_difference/mean": 0.03,
    "sampling/sampling_logp_difference/max": 0.3,
    "sampling/importance_sampling_ratio/min": 0.4,
    "sampling/importance_sampling_ratio/mean": 1,
    "sampling/importance_sampling_ratio/max": 2,
    "completions/mean_length": 90,
}
VERL = {"training/rollout_probs_diff_mean": 0.005, "rollout_corr/kl": 0.001, "rollout_corr/k3_kl": 0.001}


def rows(usual, others):
    """Yield each step and its figures, among as many other figures as the framework logs."""
    draw = random.Random(0)
    usual = {f"timing_s/other_figure_{index}": 1 for index in range(others)} | usual
    for step in range(1, STEPS + 1):
        yield step, {name: value * draw.uniform(0.9, 1.1) for name, value in usual.items()}


def lines(file, texts):
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(texts)
    return file


def state(folder):
    history = (("," if step > 1 else "") + json.dumps(row | {"step": step}, indent=2) for step, row in rows(TRL, 24))
    return lines(folder / "trainer_state.json", chain(['{\n"log_history": ['], history, ["]\n}\n"]))


def file_logger(folder):
    return lines(folder / "run.jsonl", (json.dumps({"step": step, "data": row}) + "\n" for step, row in rows(VERL, 70)))


def trl_console(folder):
    bar = "\r 10%|█    | {}/100000 [00:18<02:50, 18.98s/it]\r       \r{}\n"
    return lines(folder / "trl.log", (bar.format(step, row) for step, row in rows(TRL, 24)))


def verl_console(folder):
    pairs = ((step, " - ".join(f"{name}:{value}" for name, value in row.items())) for step, row in rows(VERL, 70))
    return lines(folder / "verl.log", (f"(TaskRunner pid=812) step:{step} - {text}\n" for step, text in pairs))


def nemo_console(folder):
    page = "\n{0} Step {1}/100000 {0}\n\n📊 Training Results:\n  • Generation KL Error: {2:.4f}\n"
    page += "  • policy_training: 12.34s (45.6%)\n" * 30
    return lines(folder / "nemo.log", (page.format("=" * 25, step, row["kl"]) for step, row in rows({"kl": 0.001}, 0)))


def table(folder):
    twins = ("", "__MIN", "__MAX")
    with (folder / "export.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
        writer.writerow(["Step", *(f"run - train/{name}{twin}" for name in TRL for twin in twins)])
        writer.writerows([step, *(value for value in row.values() for _ in twins)] for step, row in rows(TRL, 0))
    return folder / "export.csv"


def events(folder):
    """The writer is slow, so this has fewer other figures than a run would."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    with (folder / "events.out.tfevents.1").open("wb") as stream:
        writer = RecordWriter(stream)
        writer.write(Event(file_version="brain.Event:2").SerializeToString())
        for step, row in rows(TRL, 4):
            for name, value in row.items():
                summary = {"value": [{"tag": f"train/{name}", "simple_value": value}]}
                writer.write(Event(step=step, summary=summary).SerializeToString())
    return folder / "events.out.tfevents.1"


def wandb_run(folder):
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    settings = wandb.Settings(mode="offline", silent=True, console="off", x_disable_stats=True, x_disable_meta=True)
    with wandb.init(dir=folder, settings=settings) as run:
        for step, row in rows(TRL, 24):
            run.log({f"train/{name}": value for name, value in row.items()}, step=step)
    return next(folder.glob("wandb/offline-run-*/*.wandb"))


def logs(scratch):
    for write in (state, file_logger, trl_console, verl_console, nemo_console, table, events, wandb_run):
        file = write(scratch)
        parser = [PYTHON, Path(__file__).with_name("parsers.py"), write.__name__, file]
        ours, baseline = best([*DIAGNOSE, file], parser, runs=3)
        show(f"diagnose / parser, 100,000 steps: {write.__name__}", ours[0], baseline[0], "at most 2")
