"""SGLang: the real ``SamplingParams``, ``pytorch`` sampling backend and ``/v1/chat/completions`` request model."""

from collections.abc import Iterator
from importlib.util import find_spec
from types import SimpleNamespace
from unittest import mock

from conformance.probes import engine_rows, served, sglang_steps
from conformance.probes.engine_inputs import Case, logprob_cases, sampling_cases

OFF = {"temperature": 1.0, "top_k": -1, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
SERVED_VOCABULARY = 50_000


def rows(version: str) -> Iterator[dict]:
    sglang_steps.use_cpu()
    yield from engine_rows.probabilities("sglang", sampling_cases("sglang", OFF), sample)
    yield from engine_rows.reported("sglang", logprob_cases(OFF), ["default", "original"], logprobs)
    yield from served.rows("sglang", "omitted-fields", served.omitted_fields(), serve)


def sample(case: Case) -> int:
    return _step(case)[0]


def logprobs(case: Case, mode: str) -> list[float]:
    # The sampler's module reads the environment variable of this name once, at import.
    with mock.patch("sglang.srt.layers.sampler.SGLANG_RETURN_ORIGINAL_LOGPROB", mode == "original"):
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
    params.normalize(None)
    params.verify(vocabulary)
    return params
