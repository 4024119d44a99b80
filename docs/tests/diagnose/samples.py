"""Dumps with a known cause: a real model's, and seeded ones from the adapters' distributions."""

import itertools
from pathlib import Path

import numpy as np

from rl_sampling.recorded import positions

SECRET = "a user's private words"
#: Twelve answers of 128 tokens for each name. The logits are SmolLM2-135M-Instruct's (Apache-2.0) in bfloat16, from
#: cached decoding and from one full pass. The filters, the penalty and extra noise were simulated on them, and the
#: tokens drawn again at the same positions.
PAIRS = np.load(Path(__file__).with_name("pairs.npz"))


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


def seeded(applied, reported, scored, tokens=4096, noise=0.05, seed=0):
    """Tokens from `applied`, at positions made from the recorded ones. Each side's logits have noise of their own."""
    draw = np.random.default_rng(seed)
    table = []
    for position in positions() * 12:
        logits = np.array(position.logits[:60]) * draw.uniform(0.8, 2)
        seen = [token for token in {*position.prompt, *position.output} if token < 60]
        engine, trainer = ((logits + draw.normal(0, noise, 60)).tolist() for _ in range(2))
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
