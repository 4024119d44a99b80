"""One decoding step of one request, through SGLang's own batch state, penalties and sampler.

The pin builds that state for each batch; newer releases keep it in a pool. The scheduler is a stand-in.
"""

from importlib.util import find_spec
from types import SimpleNamespace
from unittest import mock

import torch

from conformance.probes import placeholders
from conformance.probes.engine_inputs import Case
from conformance.probes.engine_rows import construct

ONE_PROCESS = SimpleNamespace(device_group=None, world_size=1, rank_in_group=0)
POSITIONS = torch.zeros(1, dtype=torch.int64)

TOKENIZER = SimpleNamespace(eos_token_id=3, additional_stop_token_ids=None, encode=lambda text, **_: [0])


class _Batch(SimpleNamespace):
    """Unlike its base class, this can be weakly referenced."""


def use_cpu() -> None:
    """Make SGLang importable without its compiled kernels, and select its ``pytorch`` sampling backend."""
    for package in ("sgl_kernel", "sglang.srt.layers.quantization"):
        placeholders.install(package)
    # PyPI's torchvision cannot load its operators beside a CPU torch, but expects them to be declared.
    for name in ("nms", "qnms"):
        torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
    if find_spec("sglang.srt.runtime_context"):
        from sglang.srt.runtime_context import get_context

        get_context().override_server_args(sampling_backend="pytorch", device="cpu").install()
        return
    from sglang.srt import server_args

    if hasattr(server_args, "set_global_server_args_for_scheduler"):
        arguments = server_args.ServerArgs(model_path="dummy", sampling_backend="pytorch", device="cpu")
        server_args.set_global_server_args_for_scheduler(arguments)
    else:
        from sglang.srt.managers.schedule_batch import global_server_args_dict

        global_server_args_dict.update(sampling_backend="pytorch", enable_nan_detection=False)


def batched_step(case: Case, params: object) -> tuple[int, list[float]]:
    from sglang.srt.layers import sampler
    from sglang.srt.sampling.sampling_batch_info import SamplingBatchInfo

    size, output = len(case.logits), _logits_output(case)
    batch = _Batch(reqs=[_request(case, params)], device="cpu", enable_custom_logit_processor=False)
    info = SamplingBatchInfo.from_schedule_batch(batch, size)
    for token in case.output:
        info.penalizer_orchestrator.cumulate_output_tokens(torch.tensor([token]))
    # As the default, overlapping scheduler does. The other one applies the penalties in the order of a Python set.
    info.update_penalties()
    info.penalizer_orchestrator = None
    info.apply_logits_bias(output.next_token_logits)
    groups = dict.fromkeys(("get_tp_group", "get_tensor_model_parallel_group"), lambda: ONE_PROCESS)
    with mock.patch.multiple(sampler, create=True, **groups):
        token = construct(
            sampler.Sampler().forward,
            logits_output=output,
            sampling_info=info,
            return_logprob=True,
            top_logprobs_nums=[0],
            token_ids_logprobs=[list(range(size))],
            positions=POSITIONS,
        )
    return token.item(), _logprobs(output)


def pooled_step(case: Case, params: object) -> tuple[int, list[float]]:
    from sglang.srt.layers.sampler import Sampler
    from sglang.srt.model_executor.forward_batch_info import ForwardMode
    from sglang.srt.runtime_context import get_parallel
    from sglang.srt.sampling.logit_bias import LogitBiasEntries
    from sglang.srt.sampling.sampling_batch_info import SamplingBatchInfo
    from sglang.srt.sampling.sampling_params_pool import SamplingParamsPool
    from sglang.srt.sampling.sampling_pipeline import SamplingPipeline

    size, output = len(case.logits), _logits_output(case)
    request = _request(case, params)
    request.logit_bias_entries = LogitBiasEntries.parse(params.logit_bias) if params.logit_bias else None
    slots = torch.tensor([request.kv.req_pool_idx])
    pool = SamplingParamsPool(2, size, "cpu")
    pool.admit([request])
    info = SamplingBatchInfo(size, "cpu")
    info.set_launch_state([request], pool.gather(slots, slots), num_prefill_rows=0)
    batch = SimpleNamespace(
        sampling_info=info,
        return_logprob=True,
        top_logprobs_nums=[0],
        token_ids_logprobs=[list(range(size))],
        positions=POSITIONS,
        forward_mode=ForwardMode.DECODE,
    )
    with get_parallel().override(tp_group=ONE_PROCESS):
        token = SamplingPipeline(Sampler(), None).sample(output, batch, observer=None, graph_token_ids=None)
    return token.item(), _logprobs(output)


def _request(case: Case, params: object) -> SimpleNamespace:
    unused = ("custom_logit_processor", "filler_seed", "grammar", "penalty_index")
    return SimpleNamespace(
        sampling_params=params,
        origin_input_ids=case.prompt or [0],
        output_ids=list(case.output),
        kv=SimpleNamespace(req_pool_idx=1),
        return_sampling_mask=False,
        tokenizer=TOKENIZER,
        eos_token_ids={TOKENIZER.eos_token_id},
        **dict.fromkeys(unused),
    )


def _logits_output(case: Case) -> object:
    from sglang.srt.layers.logits_processor import LogitsProcessorOutput

    return LogitsProcessorOutput(next_token_logits=torch.tensor([case.logits], dtype=torch.float32))


def _logprobs(output: object) -> list[float]:
    return [float(value) for value in output.next_token_token_ids_logprobs_val[0]]
