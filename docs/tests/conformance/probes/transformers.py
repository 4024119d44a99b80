"""transformers: the real ``generate()``, on a one-layer model whose output logits are replaced."""

from collections.abc import Iterator
from functools import cache

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from conformance.probes import engine_rows
from conformance.probes.engine_inputs import LOGITS, PENALTY_LOGITS, Case, sampling_cases

OFF = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
RAMP = [-step / 16 for step in range(64)]
GREEDY = {"do_sample": False}
OWN_CASES = [
    *(Case("hidden-top-k", RAMP, params) for params in ({}, {"top_k": None}, {"top_k": 0}, {"top_p": 0.99})),
    *(
        Case("off-and-greedy-values", LOGITS, GREEDY | params)
        for params in ({}, {"temperature": 0.0}, {"temperature": 0.5}, {"top_k": -1}, {"top_p": -0.1}, {"min_p": 1.5})
    ),
    Case("repetition-penalty", PENALTY_LOGITS, GREEDY | {"repetition_penalty": 1.5}, [0]),
    Case("repetition-penalty", PENALTY_LOGITS, GREEDY | {"repetition_penalty": 1.5}, [2], [0]),
    Case("accepted-ranges", LOGITS, GREEDY | {"repetition_penalty": 0.0}, [0], [1]),
]


def rows(version: str) -> Iterator[dict]:
    yield from engine_rows.probabilities("transformers", [*OWN_CASES, *sampling_cases("transformers", OFF)], sample)


def sample(case: Case) -> int:
    """Generate the case's output, by leaving the model no other choice, and then one token from its logits."""
    size = len(case.logits)
    forced = [[1e4 * (each == token) for each in range(size)] for token in case.output]
    steps = iter(torch.tensor([*forced, case.logits], dtype=torch.float32))
    model = _model(size)
    with model.lm_head.register_forward_hook(lambda module, inputs, logits: next(steps).expand_as(logits)):
        params = {"do_sample": True} | case.params
        tokens = model.generate(torch.tensor([case.prompt or [0]]), max_new_tokens=len(forced) + 1, **params)
    return tokens[0, -1].item()


@cache
def _model(size: int) -> GPT2LMHeadModel:
    config = GPT2Config(vocab_size=size, n_embd=4, n_layer=1, n_head=1, bos_token_id=None, eos_token_id=None)
    return GPT2LMHeadModel(config).eval()
