"""The baselines for logs: `parsers.py FORMAT FILE` parses a log in the usual way for its format, into an array."""

import ast
import csv
import json
import re
import sys

import numpy as np


def state(file):
    with open(file, encoding="utf-8") as stream:
        return [row["sampling/sampling_logp_difference/mean"] for row in json.load(stream)["log_history"]]


def file_logger(file):
    with open(file, encoding="utf-8") as stream:
        return [json.loads(line)["data"]["training/rollout_probs_diff_mean"] for line in stream]


def trl_console(file):
    with open(file, encoding="utf-8") as stream:
        rows = (ast.literal_eval(line) for line in stream if line.startswith("{"))
        return [float(row["sampling/sampling_logp_difference/mean"]) for row in rows]


def verl_console(file):
    with open(file, encoding="utf-8") as stream:
        rows = (dict(pair.split(":") for pair in line[line.index("step:") :].split(" - ")) for line in stream)
        return [float(row["training/rollout_probs_diff_mean"]) for row in rows]


def nemo_console(file):
    pattern = re.compile(r"Step (\d+)/|Generation KL Error: (\S+)")
    with open(file, encoding="utf-8") as stream:
        return [float(match[1] or match[2]) for line in stream if (match := pattern.search(line))]


def table(file):
    with open(file, encoding="utf-8", newline="") as stream:
        _, *rows = csv.reader(stream)
        return [list(map(float, row)) for row in rows]


def events(file):
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    return [value.simple_value for event in LegacyEventFileLoader(file).Load() for value in event.summary.value]


def wandb_run(file):
    """W&B has no reader in Python, so this takes the records as `diagnose` does, and decodes each value."""
    from pathlib import Path

    from wandb.proto.wandb_internal_pb2 import Record

    from rl_sampling.diagnose.formats.wandb_run import records_of
    from rl_sampling.diagnose.source import opened

    with opened(Path(file)) as source:
        return [float(item.value_json) for each in records_of(source) for item in Record.FromString(each).history.item]


print(np.array(globals()[sys.argv[1]](sys.argv[2])).mean())
