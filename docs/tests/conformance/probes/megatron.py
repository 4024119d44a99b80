"""Megatron-Core: the dynamic engine's real ``SamplingParams``, context and torch sampler, without a model."""

import typing
from collections.abc import Iterator
from unittest import mock

import torch
import typing_extensions
from torch.overrides import TorchFunctionMode

from conformance.probes import engine_rows
from conformance.probes.engine_inputs import Case, logprob_cases, sampling_cases

OFF = {"temperature": 1.0, "top_k": 0, "top_p": 0.0}


class _Unpinned(TorchFunctionMode):
    """Allocate ordinary memory in place of pinned memory, which needs a GPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.pin_memory:
            return args[0]
        return function(*args, **{name: value for name, value in (kwargs or {}).items() if name != "pin_memory"})


def rows(version: str) -> Iterator[dict]:
    # Megatron-Core is written for Python 3.12.
    typing.override = typing_extensions.override
    from megatron.core import parallel_state

    parallel_state.set_pipeline_model_parallel_rank(0)
    with mock.patch.multiple(torch.cuda, current_device=lambda: "cpu", Event=mock.Mock, current_stream=mock.Mock()):
        yield from engine_rows.probabilities("megatron", sampling_cases("megatron", OFF, one_filter=True), sample)
        yield from engine_rows.reported(
            "megatron", logprob_cases(OFF), ["raw_logprobs", "processed_logprobs"], logprobs
        )


def sample(case: Case) -> int:
    return _step(case, "raw_logprobs")[0]


def logprobs(case: Case, mode: str) -> list[float]:
    return _step(case, mode)[1]


def _step(case: Case, mode: str) -> tuple[int, list[float]]:
    from megatron.core.inference.sampling.torch_sampling import TorchSampling

    logits = torch.tensor([case.logits], dtype=torch.float32)
    sampler = TorchSampling(torch.Generator(), len(case.logits))
    with _Unpinned():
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
