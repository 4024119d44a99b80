"""transformers: the real ``generate()``, on a one-layer model whose output logits are replaced."""

import copy
import itertools
from collections.abc import Iterator
from functools import cache, partial

import torch
from transformers import GenerationConfig, GPT2Config, GPT2LMHeadModel

from conformance.probes import engine_rows, observe, rounded
from conformance.probes.draws import distribution
from conformance.probes.engine_inputs import (
    LOGITS,
    PENALTY_LOGITS,
    Case,
    constraint_cases,
    other_key_cases,
    sampling_cases,
)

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
BY_TOKEN_ID = [
    {"suppress_tokens": [0]},
    {"suppress_tokens": []},
    {"bad_words_ids": [[0]]},
    {"bad_words_ids": [[1, 0], [0, 2]]},
    {"bad_words_ids": []},
    {"sequence_bias": [[[1], -2.0], [[1, 2], 1.5], [[3, 1], 9.0]]},
    {"sequence_bias": []},
    *({"no_repeat_ngram_size": size} for size in (0, 1, 2, 3)),
]
# The last token ends the text.
BY_TOKENIZER = [{"min_new_tokens": count} for count in (0, 3)]
HARMLESS = {"use_cache": False, "pad_token_id": 0, "max_time": 60.0, "renormalize_logits": True, "num_beams": 1}
CHECKPOINT = {"do_sample": True, "temperature": 0.6, "top_k": 3, "top_p": 0.85, "min_p": 0.2, "repetition_penalty": 1.3}
CHECKPOINTS = [
    {},
    CHECKPOINT,
    *(CHECKPOINT | {"transformers_version": version} for version in ("4.37.0", "4.51.0")),
    {"do_sample": True, "suppress_tokens": [1], "presence_penalty": 1.5},
]
CONFIGS = [
    {},
    OFF,
    OFF | {"top_k": 50, "min_p": None},
    dict.fromkeys(OFF),
    {"temperature": 0.9, "top_k": 2, "top_p": 0.95, "min_p": 0.1, "repetition_penalty": 1.1},
    OFF | {"temperature": 0.0},
    OFF | GREEDY,
    OFF | {"presence_penalty": 1.5, "frequency_penalty": 0.5},
]
# Longer than the library's own top-k, and steep enough for each of the checkpoint's values to show.
STEEP = [2 - step / 8 for step in range(52)]


def rows(version: str) -> Iterator[dict]:
    target = f"transformers@{version}"
    own = [*OWN_CASES, *constraint_cases(BY_TOKEN_ID), *other_key_cases(HARMLESS)]
    yield from engine_rows.probabilities(target, [*own, *sampling_cases("transformers", OFF)], sample)
    yield from engine_rows.effects(target, BY_TOKENIZER, partial(sample, eos_token_id=len(LOGITS) - 1))
    yield engine_rows.keywords(target, vars(GenerationConfig()))
    for config, checkpoint in itertools.product(CONFIGS, CHECKPOINTS):
        body = {"do_sample": True} | config
        given = {"target": target, "body": body, "generation_config": checkpoint, "logits": STEEP, "prompt": [0]}
        yield observe("omitted-fields", "configured", given, partial(configured, body, checkpoint))


def sample(case: Case, **keywords: object) -> int:
    """Generate the case's output, by leaving the model no other choice, and then one token from its logits."""
    size = len(case.logits)
    forced = [[1e4 * (each == token) for each in range(size)] for token in case.output]
    return _generate(_model(size), [*forced, case.logits], case.prompt, {"do_sample": True} | case.params | keywords)


def configured(body: dict, checkpoint: dict) -> list[float]:
    """Return what is sampled from when the values come in a ``GenerationConfig``, and the checkpoint has its own."""
    model = copy.deepcopy(_model(len(STEEP)))
    model.generation_config = GenerationConfig.from_dict(dict(checkpoint))
    keywords = {"generation_config": GenerationConfig(**body)}
    return rounded(distribution(partial(_generate, model, [STEEP], [0], keywords), len(STEEP)))


def _generate(model: GPT2LMHeadModel, logits: list[list[float]], prompt: list[int], keywords: dict) -> int:
    steps = iter(torch.tensor(logits, dtype=torch.float32))
    with model.lm_head.register_forward_hook(lambda module, inputs, output: next(steps).expand_as(output)):
        return model.generate(torch.tensor([prompt or [0]]), max_new_tokens=len(logits), **keywords)[0, -1].item()


@cache
def _model(size: int) -> GPT2LMHeadModel:
    config = GPT2Config(vocab_size=size, n_embd=4, n_layer=1, n_head=1, bos_token_id=None, eos_token_id=None)
    return GPT2LMHeadModel(config).eval()
