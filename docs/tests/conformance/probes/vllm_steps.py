"""One decoding step of one request, through vLLM's own batch state and torch sampler.

vLLM has had three samplers: the V0 engine's, and those of the V1 engine's two model runners. Each function returns the
token and, where the request asks for them, every token's logprob.
"""

import inspect
from collections.abc import Callable
from importlib.util import find_spec
from types import SimpleNamespace
from unittest import mock

import torch
from vllm import envs
from vllm.sampling_params import SamplingParams

from conformance.probes.engine_inputs import Case
from conformance.probes.engine_rows import construct

CPU = torch.device("cpu")
LENGTH = 16
CONFIG = SimpleNamespace(
    speculative_config=None, reasoning_config=None, scheduler_config=SimpleNamespace(max_num_seqs=1)
)

Drawn = tuple[int, dict[int, float]]


def use_cpu() -> None:
    """Put tensors on the CPU without selecting vLLM's CPU platform, whose compiled kernels the wheel lacks."""
    from vllm.platforms import current_platform

    current_platform.device_type = "cpu"


def default_step() -> Callable[[Case, SamplingParams, str | None], Drawn]:
    """Return the function for the sampler that this release has and uses."""
    if not getattr(envs, "VLLM_USE_V1", True):
        return v0_step
    return v1_step if find_spec("vllm.v1.sample.sampler") else v2_step


def v0_step(case: Case, params: SamplingParams, mode: str | None) -> Drawn:
    from vllm.model_executor.layers.sampler import Sampler
    from vllm.model_executor.sampling_metadata import SamplingMetadata
    from vllm.sequence import SequenceData, SequenceGroupMetadata

    sequences = {0: SequenceData.from_seqs(case.prompt or [0], case.output)}
    request = SequenceGroupMetadata("request", False, sequences, params, {0: [0]})
    metadata = SamplingMetadata.prepare([request], [], [1], "cpu", False)
    (drawn,) = Sampler()(_logits(case), metadata).outputs[0].samples
    return drawn.output_token, {token: entry.logprob for token, entry in drawn.logprobs.items()}


def v1_step(case: Case, params: SamplingParams, mode: str | None) -> Drawn:
    from vllm.v1.sample.sampler import Sampler
    from vllm.v1.worker.gpu_input_batch import CachedRequestState, InputBatch

    # A batch has one block table in early releases, and one for each group of layers in later ones.
    grouped = "block_sizes" in inspect.signature(InputBatch).parameters
    batch = construct(
        InputBatch,
        max_num_reqs=1,
        device=CPU,
        pin_memory=False,
        vocab_size=len(case.logits),
        block_sizes=[LENGTH],
        kernel_block_sizes=[LENGTH],
        logitsprocs=_logits_processors(),
        max_model_len=LENGTH,
        max_num_batched_tokens=LENGTH,
        max_num_blocks_per_req=[1] if grouped else 1,
    )
    request = construct(
        CachedRequestState,
        req_id="request",
        prompt_token_ids=case.prompt or [0],
        output_token_ids=list(case.output),
        sampling_params=params,
        block_ids=([0],) if grouped else [0],
        num_computed_tokens=0,
        **dict.fromkeys(("generator", "pooling_params", "mm_features", "mm_inputs", "mm_positions")),
    )
    batch.add_request(request)
    (getattr(batch, "refresh_metadata", None) or batch.refresh_sampling_metadata)()
    sampler = Sampler(mode) if mode else Sampler()
    return _drawn(sampler(_logits(case), batch.sampling_metadata))


def v2_step(case: Case, params: SamplingParams, mode: str | None) -> Drawn:
    from vllm.v1.worker.cpu.input_batch import InputBatch, InputBuffers
    from vllm.v1.worker.cpu.sampler import CPUSampler
    from vllm.v1.worker.cpu.states import CPURequestState

    size, prompt = len(case.logits), case.prompt or [0]
    state = CPURequestState(1, LENGTH, LENGTH, size, CPU)
    state.add_request("request", len(prompt), prompt + case.output, 0, 1)
    sampler = CPUSampler(CONFIG, 1, size, CPU, state, *filter(None, [mode]))
    sampler.add_request(0, params)
    batch = InputBatch.make_dummy(1, 1, InputBuffers(1, LENGTH, CPU))
    with mock.patch("vllm._cpu_ops.gumbel_sample_cpu", _draw):
        return _drawn(sampler(_logits(case), batch))


def _logits_processors() -> object:
    """Return min-p, the logit bias and the minimum length, in the releases whose batch does not build them itself."""
    if find_spec("vllm.v1.sample.logits_processor"):
        from vllm.v1.sample import logits_processor as module

        if hasattr(module, "BUILTIN_LOGITS_PROCESSORS"):
            return module.LogitsProcessors(build(CONFIG, CPU, False) for build in module.BUILTIN_LOGITS_PROCESSORS)
    return None


def _logits(case: Case) -> torch.Tensor:
    return torch.tensor([case.logits], dtype=torch.float32)


def _drawn(output: object) -> Drawn:
    tensors = output.logprobs_tensors
    pairs = zip(tensors.logprob_token_ids[0].tolist(), tensors.logprobs[0].tolist(), strict=True) if tensors else ()
    return output.sampled_token_ids.item(), dict(pairs)


def _draw(logits: torch.Tensor, requests: torch.Tensor, temperature: torch.Tensor, *_: object) -> torch.Tensor:
    """Stand in for the compiled kernel that draws a token from the finished logits."""
    return logits.argmax(-1) if temperature[requests] == 0 else torch.multinomial(logits.softmax(-1), 1).flatten()
