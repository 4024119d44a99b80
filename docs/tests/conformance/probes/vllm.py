"""vLLM: the real ``SamplingParams``, torch sampler and ``/v1/completions`` request model."""

from collections.abc import Iterator
from importlib.util import find_spec

from vllm.config import ModelConfig
from vllm.entrypoints.openai.completion.protocol import CompletionRequest
from vllm.sampling_params import SamplingParams

from conformance.probes import engine_rows, served, vllm_steps
from conformance.probes.engine_inputs import Case, logprob_cases, sampling_cases

OFF = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
step = vllm_steps.v1_step if find_spec("vllm.v1.sample.sampler") else vllm_steps.v2_step


def rows(version: str) -> Iterator[dict]:
    vllm_steps.use_cpu()
    yield from engine_rows.probabilities("vllm", sampling_cases("vllm", OFF), sample)
    yield from engine_rows.reported("vllm", logprob_cases(OFF), ["raw_logprobs", "processed_logprobs"], logprobs)
    yield from served.rows("vllm", "omitted-fields", served.omitted_fields(), serve)
    yield from served.rows("vllm", "async-payload", served.async_payloads(), serve)


def sample(case: Case) -> int:
    return step(case, SamplingParams(**case.params), "raw_logprobs").sampled_token_ids.item()


def logprobs(case: Case, mode: str) -> list[float]:
    size = len(case.logits)
    tensors = step(case, SamplingParams(**case.params, logprobs=size), mode).logprobs_tensors
    by_token = dict(zip(tensors.logprob_token_ids[0].tolist(), tensors.logprobs[0].tolist(), strict=True))
    return [by_token[token] for token in range(size)]


def serve(body: dict, folder: str) -> SamplingParams:
    # The constructor would load the model's class. Fields not set here keep vLLM's defaults.
    config = object.__new__(ModelConfig)
    vars(config).update(model=folder, override_generation_config={}, _hf_config_revision=None)
    request = CompletionRequest(**{"prompt": [0]} | body)
    return request.to_sampling_params(16, config.get_diff_sampling_param())
