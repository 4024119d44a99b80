"""Megatron-Core: the dynamic engine's real ``SamplingParams``, context and torch sampler, without a model."""

import dataclasses
import typing
from collections.abc import Iterator
from functools import partial
from unittest import mock

import torch
import typing_extensions

from conformance.probes import engine_rows, observe
from conformance.probes.engine_inputs import Case, logprob_cases, other_key_cases, sampling_cases
from conformance.probes.unpinned import Unpinned

OFF = {"temperature": 1.0, "top_k": 0, "top_p": 0.0}
HARMLESS = {"return_log_probs": True, "stop_words": ["</answer>"], "top_n_logprobs": 1}
MODES = ["raw_logprobs", "processed_logprobs"]


def rows(version: str) -> Iterator[dict]:
    # Megatron-Core is written for Python 3.12.
    typing.override = typing_extensions.override
    from megatron.core import parallel_state
    from megatron.core.inference.sampling_params import SamplingParams

    target = f"megatron@{version}"
    parallel_state.set_pipeline_model_parallel_rank(0)
    with mock.patch.multiple(torch.cuda, current_device=lambda: "cpu", Event=mock.Mock, current_stream=mock.Mock()):
        cases = [*sampling_cases("megatron", OFF, one_filter=True), *other_key_cases(HARMLESS)]
        yield from engine_rows.probabilities(target, cases, sample)
        yield from engine_rows.reported(target, logprob_cases(OFF), MODES, logprobs)
    yield engine_rows.keywords(target, (field.name for field in dataclasses.fields(SamplingParams)))
    for mode in MODES:
        for tokens in (0, 2):
            arguments = {"logprobs_mode": mode, "num_speculative_tokens": tokens}
            given = {"target": target, "params": {}, "arguments": arguments}
            yield observe("speculative-decoding", "accepts", given, partial(configure, arguments))


def configure(arguments: dict) -> None:
    from megatron.core.inference.config import InferenceConfig

    InferenceConfig(**arguments)


def sample(case: Case) -> int:
    return _step(case, "raw_logprobs")[0]


def logprobs(case: Case, mode: str) -> list[float]:
    return _step(case, mode)[1]


def _step(case: Case, mode: str) -> tuple[int, list[float]]:
    from megatron.core.inference.sampling.torch_sampling import TorchSampling

    logits = torch.tensor([case.logits], dtype=torch.float32)
    sampler = TorchSampling(torch.Generator(), len(case.logits))
    with Unpinned():
        context = _context(case, mode)
    token = sampler.sample_kernel(logits, 1, context, no_top_k=False, no_top_p=False)
    _, every_token = context.calculate_log_probs(logits[None], token, only_last_token_logits=True, sampling=sampler)
    return token.item(), every_token[0].tolist()


def _context(case: Case, mode: str) -> object:
    from megatron.core.inference.config import InferenceConfig
    from megatron.core.inference.contexts.dynamic_context import DynamicInferenceContext
    from megatron.core.inference.inference_request import DynamicInferenceRequest
    from megatron.core.inference.sampling_params import SamplingParams
    from megatron.core.transformer import TransformerConfig

    params = SamplingParams(**case.params, num_tokens_to_generate=1, termination_id=-1)
    model = TransformerConfig(num_layers=1, hidden_size=8, num_attention_heads=1)
    sizes = {"max_sequence_length": 16, "buffer_size_gb": 0.001, "max_requests": 4, "max_tokens": 64}
    context = DynamicInferenceContext(model, InferenceConfig(**sizes, logprobs_mode=mode))
    context.add_request(DynamicInferenceRequest(request_id=0, prompt_tokens=torch.tensor([0]), sampling_params=params))
    context.initialize_attention_state()
    return context
