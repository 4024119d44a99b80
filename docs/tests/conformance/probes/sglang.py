"""SGLang: the real ``SamplingParams``, ``pytorch`` sampling backend and ``/v1/chat/completions`` request model."""

import inspect
from collections.abc import Iterator
from importlib.util import find_spec
from types import SimpleNamespace
from unittest import mock

from conformance.probes import engine_rows, served, sglang_steps
from conformance.probes.engine_inputs import (
    ADDITIVE,
    Case,
    constraint_cases,
    logprob_cases,
    other_key_cases,
    sampling_cases,
)

OFF = {"temperature": 1.0, "top_k": -1, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
OFF |= dict.fromkeys(ADDITIVE, 0.0)
BY_TOKEN_ID = [{"logit_bias": {"0": -1.0, "1": -2.0}}, {"logit_bias": {}}]
BY_TOKENIZER = [{"min_new_tokens": 3}, {"min_new_tokens": 0}]
HARMLESS = {
    "stop": ["</answer>"],
    "stop_token_ids": [1],
    "ignore_eos": True,
    "max_new_tokens": 1,
    "no_stop_trim": True,
    "skip_special_tokens": False,
}
SERVED_VOCABULARY = 50_000
# The sampler's module reads the environment variable of this name once, at import.
ORIGINAL = "SGLANG_RETURN_ORIGINAL_LOGPROB"


def rows(version: str) -> Iterator[dict]:
    target = f"sglang@{version}"
    sglang_steps.use_cpu()
    from sglang.srt.layers import sampler
    from sglang.srt.sampling.sampling_params import SamplingParams
    from sglang.srt.server_args import ServerArgs

    keys = inspect.signature(SamplingParams).parameters
    modes = [None, "original"] if hasattr(sampler, ORIGINAL) else [None]
    constraints = list(constraint_cases(BY_TOKEN_ID if "logit_bias" in keys else []))
    cases = [*sampling_cases("sglang", OFF), *constraints, *other_key_cases(HARMLESS)]
    yield from engine_rows.probabilities(target, cases, sample)
    yield from engine_rows.reported(target, [*logprob_cases(OFF), *constraints], modes, logprobs)
    yield from engine_rows.effects(target, BY_TOKENIZER, sample, modes, logprobs)
    yield engine_rows.keywords(target, keys)
    if hasattr(ServerArgs, "sampling_defaults"):
        yield from served.rows(target, "omitted-fields", served.omitted_fields(), serve)


def sample(case: Case) -> int:
    return _step(case)[0]


def logprobs(case: Case, mode: str | None) -> list[float]:
    with mock.patch(f"sglang.srt.layers.sampler.{ORIGINAL}", mode == "original", create=True):
        return _step(case)[1]


def serve(body: dict, folder: str) -> object:
    from sglang.srt.configs.model_config import ModelConfig, get_generation_config
    from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
    from sglang.srt.server_args import ServerArgs

    config = SimpleNamespace(
        sampling_defaults=ServerArgs(model_path="dummy").sampling_defaults,
        hf_generation_config=get_generation_config(folder, trust_remote_code=False),
    )
    request = ChatCompletionRequest(messages=[{"role": "user", "content": "Hello"}], **body)
    keywords = request.to_sampling_params([], ModelConfig.get_default_sampling_params(config))
    return _validated(keywords, SERVED_VOCABULARY)


def _step(case: Case) -> tuple[int, list[float]]:
    pooled = find_spec("sglang.srt.sampling.sampling_params_pool")
    step = sglang_steps.pooled_step if pooled else sglang_steps.batched_step
    return step(case, _validated(case.params, len(case.logits)))


def _validated(keywords: dict, vocabulary: int) -> object:
    from sglang.srt.sampling.sampling_params import SamplingParams

    params = SamplingParams(**keywords)
    params.normalize(sglang_steps.TOKENIZER)
    engine_rows.construct(params.verify, vocab_size=vocabulary)
    return params
