"""vLLM: the real ``SamplingParams``, torch sampler, and request models of the completions and chat endpoints."""

import dataclasses
import math
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace

from vllm.sampling_params import SamplingParams

from conformance.probes import engine_rows, observe, served, vllm_steps
from conformance.probes.engine_inputs import (
    ADDITIVE,
    LOGITS,
    Case,
    constraint_cases,
    logprob_cases,
    other_key_cases,
    sampling_cases,
)
from conformance.probes.unpinned import Unpinned

OFF = {"temperature": 1.0, "top_k": -1, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
OFF |= dict.fromkeys(ADDITIVE, 0.0)
BY_TOKEN_ID = [{"allowed_token_ids": [1, 2, 3]}, {"logit_bias": {0: -1.0, 1: -2.0}}, {"logit_bias": {}}]
BY_TOKENIZER = [{"bad_words": ["2"]}, {"bad_words": []}, {"min_tokens": 3}, {"min_tokens": 0}]
HARMLESS = {
    "seed": 7,
    "stop": ["</answer>"],
    "stop_token_ids": [1],
    "ignore_eos": True,
    "max_tokens": 1,
    "logprobs": 1,
    "detokenize": False,
    "skip_special_tokens": False,
    "include_stop_str_in_output": True,
}
SPECULATED = [{"temperature": 0.8, "top_p": 0.9}, {"min_p": 0.1}, {"logit_bias": {0: -1.0}}, {"presence_penalty": 0.5}]
# A word is its own token id, and the last token ends the text.
TOKENIZER = SimpleNamespace(encode=lambda text, **_: [int(text)], max_token_id=len(LOGITS) - 1)

step = vllm_steps.default_step()


def rows(version: str) -> Iterator[dict]:
    target = f"vllm@{version}"
    vllm_steps.use_cpu()
    from vllm.engine.arg_utils import EngineArgs

    defaults = {field.name: field.default for field in dataclasses.fields(EngineArgs)}
    modes = [None, "raw_logprobs", "processed_logprobs"] if "logprobs_mode" in defaults else [None]
    greedy_twice = Case("off-and-greedy-values", LOGITS, {"temperature": 0.0, "n": 2})
    yield from engine_rows.probabilities(target, [*sampling_cases("vllm", OFF), greedy_twice], sample)
    yield from engine_rows.reported(target, logprob_cases(OFF), modes, logprobs)
    yield engine_rows.keywords(target, SamplingParams.__struct_fields__)
    if step is not vllm_steps.v0_step:  # whose seeded draw `draws` cannot follow
        yield from engine_rows.probabilities(target, other_key_cases(HARMLESS), sample)
    if step is vllm_steps.v1_step:  # V0 applies constraints outside its sampler, and V2 in a compiled kernel
        yield from engine_rows.probabilities(target, constraint_cases(BY_TOKEN_ID), sample)
        yield from engine_rows.reported(target, constraint_cases(BY_TOKEN_ID), modes[::2], logprobs)
        yield from engine_rows.effects(target, BY_TOKENIZER, sample, modes[::2], logprobs)
    servers = {name: partial(serve, name, defaults["generation_config"]) for name in ("completions", "chat")}
    for name, server in servers.items():
        yield from served.rows(target, "omitted-fields", served.omitted_fields(), server, endpoint=name)
    if not hasattr(SamplingParams, "verify"):  # older than any that TRL's async trainer runs with
        return
    yield from served.rows(target, "async-payload", served.async_payloads(), servers["completions"])
    for name, server in servers.items():
        yield from served.rows(target, "constraints", [({"bad_words": ["2"]}, None)], server, endpoint=name)
    for params in SPECULATED:
        given = {"target": target, "params": params, "arguments": {"speculative_config": {"method": "ngram"}}}
        yield observe("speculative-decoding", "accepts", given, partial(speculate, params))


def sample(case: Case) -> int:
    with Unpinned():
        return step(case, _prepared(case.params), None)[0]


def logprobs(case: Case, mode: str | None) -> list[float]:
    size = len(case.logits)
    with Unpinned():
        by_token = step(case, _prepared(case.params | {"logprobs": size}), mode)[1]
    return [by_token.get(token, -math.inf) for token in range(size)]


def speculate(keywords: dict) -> None:
    """Check a request as an engine with speculative decoding does."""
    model = SimpleNamespace(max_logprobs=20, get_vocab_size=lambda: len(LOGITS), logits_processors=None)
    SamplingParams(**keywords).verify(model, SimpleNamespace(), None, None)


def serve(endpoint: str, generation_config: str | None, body: dict, folder: str) -> SamplingParams:
    from vllm.config import ModelConfig

    # The constructor would load the model's class. Fields not set here keep vLLM's defaults.
    config = object.__new__(ModelConfig)
    vars(config).update(model=folder, generation_config=generation_config, override_generation_config={})
    vars(config).update(dict.fromkeys(("_hf_config_revision", "hf_config_path", "revision")), trust_remote_code=False)
    if endpoint == "chat":
        request = _protocol("chat_completion").ChatCompletionRequest(model="", messages=[], **body)
    else:
        request = _protocol("completion").CompletionRequest(**{"model": "", "prompt": [0]} | body)
    return engine_rows.construct(
        request.to_sampling_params,
        max_tokens=16,
        default_max_tokens=16,
        logits_processor_pattern=None,
        default_sampling_params=config.get_diff_sampling_param(),
    )


def _protocol(endpoint: str) -> object:
    """Return the module of an endpoint's request model. Early releases have one module for all."""
    own = f"vllm.entrypoints.openai.{endpoint}"
    return import_module(f"{own}.protocol" if find_spec(own) else "vllm.entrypoints.openai.protocol")


def _prepared(keywords: dict) -> SamplingParams:
    """Return the parameters as the engine completes them, before the sampler sees them."""
    params = SamplingParams(**keywords)
    params.update_from_generation_config({}, TOKENIZER.max_token_id)
    if params.bad_words:
        params.update_from_tokenizer(TOKENIZER)
    return params
