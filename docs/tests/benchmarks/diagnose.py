"""`rl-sampling diagnose` on a dump of 1 GB, against a script that computes one metric, and then on logs."""

import json
from pathlib import Path

import numpy as np

from benchmarks.logs import DIAGNOSE, logs
from benchmarks.timing import PYTHON, best, show

WIDTH, PROMPT = 4096, 200


def sample(draw):
    """A sound response of some length, with its prompt and padding, as NeMo-RL writes it."""
    length = int(draw.integers(2 * PROMPT, WIDTH))
    sampled = (np.arange(WIDTH) >= PROMPT) & (np.arange(WIDTH) < length)
    odds = draw.normal(2, 3, WIDTH)
    engine, trainer = (-np.logaddexp(0, -odds - draw.normal(0, 0.07, WIDTH)).astype(np.float32) for _ in range(2))
    fields = {
        "content": ["word " * length],
        "rewards": 1.0,
        "input_lengths": length,
        "token_ids": np.where(np.arange(WIDTH) < length, draw.zipf(1.2, WIDTH) % 150_000, 151_643).tolist(),
        "token_loss_mask": sampled.astype(int).tolist(),
        "sample_loss_mask": 1.0,
        "advantages": [float(np.float32(draw.normal()))] * WIDTH,
        "generation_logprobs": np.where(sampled, engine, 0).tolist(),
        "prev_logprobs": np.where(np.arange(WIDTH) < length, trainer, 0).tolist(),
    }
    return json.dumps({key: [value] for key, value in fields.items()}) + "\n"


def write(file, size):
    draw = np.random.default_rng(0)
    with file.open("w", encoding="utf-8") as stream:
        while size > 0:
            size -= stream.write(sample(draw))
    return file


def diagnose(scratch):
    small, large = write(scratch / "small.jsonl", 10**8), write(scratch / "large.jsonl", 10**9)
    script = [PYTHON, Path(__file__).with_name("one_metric.py"), large]
    tenth, whole, baseline = best([*DIAGNOSE, small], [*DIAGNOSE, large], script, runs=3)
    show("json and NumPy / diagnose, on 1 GB", baseline[0], whole[0], "at least 8")
    show("diagnose on 1 GB / 300 MB, memory", whole[1], 300, "below 1", "MB")
    show("diagnose on 1 GB / on 100 MB, memory", whole[1], tenth[1], "about 1", "MB")
    logs(scratch)
