"""Dumps with a known cause: a real model's, and seeded ones from the adapters' distributions."""

import csv
import itertools
import json
from pathlib import Path

import numpy as np

from rl_sampling.recorded import positions

SECRET = "a user's private words"
#: Twelve answers of 128 tokens for each name. The logits are SmolLM2-135M-Instruct's (Apache-2.0) in bfloat16, from
#: cached decoding and from one full pass. The filters, the penalty and extra noise were simulated on them, and the
#: tokens drawn again at the same positions.
PAIRS = np.load(Path(__file__).with_name("pairs.npz"))
#: From GRPO runs of TRL 1.14.2 with vLLM 0.28.0 and that model, on a CPU: the figures that they logged, some of their
#: dumps, and the console and event file of the one with a top-p of 0.9. In `stale` the weight sync was turned off, and
#: its W&B file was written afterwards, by transformers' callback. `likeliest` had `logprobs: 5` in `generation_kwargs`.
RUNS = Path(__file__).with_name("runs")


def figures(run):
    with (RUNS / "figures.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row.pop("run") == run]
    return [{name: float(value) for name, value in row.items()} | {"step": int(row["step"])} for row in rows]


def state(rows):
    return json.dumps({"log_history": rows}, indent=2)


def dumped(name):
    keys = ("engine_logprobs", "trainer_logprobs", "tokens", "mask")
    with np.load(RUNS / "steps.npz") as steps:
        rows = zip(*(steps[f"{name}.{key}"].tolist() for key in keys), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def logged(lines, framework):
    """Give the figures that verl or NeMo-RL would log for a dump, by their formulas."""
    engine, trainer = (np.concatenate([line[f"{side}_logprobs"] for line in lines]) for side in ("engine", "trainer"))
    gap = np.nan_to_num(trainer, neginf=0) - engine
    weight = np.exp(gap)
    measures = {
        "verl": {
            "training/rollout_probs_diff_mean": abs(np.exp(engine) - np.exp(trainer)),
            "rollout_corr/kl": -gap,
            "rollout_corr/k3_kl": weight - 1 - gap,
        },
        "nemo-rl": {
            "train/token_mult_prob_error": np.exp(abs(gap)),
            "train/gen_kl_error": weight - 1 - gap,
            "train/policy_kl_error": 1 / weight - 1 + gap,
            "train/js_divergence_error": np.log((1 + weight) / 2) - gap / 2,
            "train/sampling_importance_ratio": weight,
        },
    }
    return {name: float(values.mean()) for name, values in measures[framework].items()}


def plain(name):
    rows = zip(*(PAIRS[f"{name}.{column}"].tolist() for column in ("engine", "trainer", "tokens")), strict=True)
    return [dict(zip(("engine_logprobs", "trainer_logprobs", "tokens"), row, strict=True)) for row in rows]


def nemo_rl(name, masked=True):
    """With a prompt, an environment's turn in the middle, and padding. Before 0.6.0 there is no mask and no ids."""
    lines = []
    for line, prompt in zip(plain(name), PAIRS[f"{name}.prompt"].tolist(), strict=True):

        def laid_out(values, given, padding, prompt=prompt):
            return [given] * len(prompt) + values[:64] + [given] * 9 + values[64:] + [padding] * 20

        fields = {
            "content": [SECRET, "NaN, -Infinity \ud83d"],
            "input_lengths": len(prompt) + 128 + 9,
            "generation_logprobs": laid_out(line["engine_logprobs"], 0.0, 0.0),
            "prev_logprobs": laid_out(line["trainer_logprobs"], -3.5, -0.25),
        }
        if masked:
            fields["token_ids"] = prompt + laid_out(line["tokens"], 7, 0)[len(prompt) :]
            fields |= {"token_loss_mask": laid_out([1] * 128, 0, 0), "sample_loss_mask": 1.0}
        lines.append({key: [value] for key, value in fields.items()} | {"idx": len(lines)})
    return lines


def seeded(applied, reported, scored, tokens=4096, noise=0.05, seed=0, flips=0):
    """Tokens from `applied`, at positions made from the recorded ones. Each side's logits have noise of their own.

    At a share `flips` of the positions the trainer's have far more, as where a mixture of experts routes otherwise.
    """
    draw = np.random.default_rng(seed)
    table = []
    for position in positions() * 12:
        logits = np.array(position.logits[:60]) * draw.uniform(0.8, 2)
        seen = [token for token in {*position.prompt, *position.output} if token < 60]
        engine, trainer = ((logits + draw.normal(0, noise, 60)).tolist() for _ in range(2))
        if flips and draw.random() < flips:
            trainer = (trainer + draw.normal(0, 2, 60)).tolist()
        stages = [applied(engine, (), seen), reported(engine, (), seen), scored(trainer, (), seen)]
        table.append([*stages, np.isin(range(60), seen)])
    chances, engine, trainer, repeated = np.array(table).transpose(1, 0, 2)
    rows = draw.integers(len(table), size=tokens)
    drawn = rows, (chances.cumsum(1)[rows] < draw.random((tokens, 1))).sum(1)
    with np.errstate(divide="ignore"):
        columns = {
            "engine_logprobs": np.log(engine[drawn].astype(np.float32)),
            "trainer_logprobs": np.log(trainer[drawn].astype(np.float32)),
            "tokens": np.where(repeated[drawn], 0, 1 + np.arange(tokens)),
        }
    starts = [*range(0, tokens, 256), tokens]
    return [{key: column[a:b].tolist() for key, column in columns.items()} for a, b in itertools.pairwise(starts)]
