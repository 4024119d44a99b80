"""One decoding step of one request, through vLLM's own batch state and torch sampler.

The two model runners keep their state in different classes; newer releases have only V2.
"""

from types import SimpleNamespace
from unittest import mock

import torch
from vllm.sampling_params import SamplingParams
from vllm.v1.outputs import SamplerOutput

from conformance.probes.engine_inputs import Case

CPU = torch.device("cpu")
LENGTH = 16
CONFIG = SimpleNamespace(
    speculative_config=None, reasoning_config=None, scheduler_config=SimpleNamespace(max_num_seqs=1)
)


def use_cpu() -> None:
    """Put tensors on the CPU without selecting vLLM's CPU platform, whose compiled kernels the wheel lacks."""
    from vllm.platforms import current_platform
    from vllm.utils import torch_utils

    current_platform.device_type = "cpu"
    torch_utils.PIN_MEMORY = False


def v1_step(case: Case, params: SamplingParams, mode: str) -> SamplerOutput:
    from vllm.v1.sample.logits_processor import BUILTIN_LOGITS_PROCESSORS, LogitsProcessors
    from vllm.v1.sample.sampler import Sampler
    from vllm.v1.worker.gpu_input_batch import CachedRequestState, InputBatch

    processors = LogitsProcessors(build(CONFIG, CPU, False) for build in BUILTIN_LOGITS_PROCESSORS)
    batch = InputBatch(1, LENGTH, LENGTH, CPU, len(case.logits), [LENGTH], [LENGTH], logitsprocs=processors)
    batch.add_request(CachedRequestState("request", case.prompt or [0], [], params, None, ([0],), 0, list(case.output)))
    batch.refresh_metadata()
    return Sampler(mode)(torch.tensor([case.logits], dtype=torch.float32), batch.sampling_metadata)


def v2_step(case: Case, params: SamplingParams, mode: str) -> SamplerOutput:
    from vllm.v1.worker.cpu.input_batch import InputBatch, InputBuffers
    from vllm.v1.worker.cpu.sampler import CPUSampler
    from vllm.v1.worker.cpu.states import CPURequestState

    size, prompt = len(case.logits), case.prompt or [0]
    state = CPURequestState(1, LENGTH, LENGTH, size, CPU)
    state.add_request("request", len(prompt), prompt + case.output, 0, 1)
    sampler = CPUSampler(CONFIG, 1, size, CPU, state, mode)
    sampler.add_request(0, params)
    batch = InputBatch.make_dummy(1, 1, InputBuffers(1, LENGTH, CPU))
    with mock.patch("vllm._cpu_ops.gumbel_sample_cpu", _draw):
        return sampler(torch.tensor([case.logits], dtype=torch.float32), batch)


def _draw(logits: torch.Tensor, requests: torch.Tensor, temperature: torch.Tensor, *_: object) -> torch.Tensor:
    """Stand in for the compiled kernel that draws a token from the finished logits."""
    return logits.argmax(-1) if temperature[requests] == 0 else torch.multinomial(logits.softmax(-1), 1).flatten()
