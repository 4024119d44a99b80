"""Let vLLM's official wheel, which has no CPU kernels, run inside a trainer on a CPU.

Import this before vLLM or TRL. The scheduler, the model's code, the sampler and its logprobs stay vLLM's own.
"""

import functools
import os
from itertools import pairwise

os.environ.update(
    # No telemetry, and no address but the loopback.
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    VLLM_NO_USAGE_STATS="1",
    VLLM_HOST_IP="127.0.0.1",
    MASTER_ADDR="127.0.0.1",
    GLOO_SOCKET_IFNAME="lo",
    # One process, with a cache of 1 GiB, and nothing compiled.
    VLLM_TARGET_DEVICE="cpu",
    VLLM_ENABLE_V1_MULTIPROCESSING="0",
    VLLM_CPU_KVCACHE_SPACE="1",
    TORCHDYNAMO_DISABLE="1",
)

import torch
import vllm
from vllm import _custom_ops

WORKAROUNDS = (
    "Attention, the writes to its cache and the cache's slot mapping are plain torch, in place of vLLM's CPU kernels.",
    "vLLM runs eagerly with its custom operators off, so it uses its own torch code for the other layers.",
    "vLLM's memory is not bound to a NUMA node.",
)


def install() -> None:
    """Supply the missing kernels, and make every later `LLM` eager."""
    torch.ops._C.init_cpu_memory_env = lambda nodes: None
    torch.ops._C.silu_and_mul = None  # Looked up when the model is built, but never called.
    torch.ops._C.compute_slot_mapping_kernel_impl = _map_slots
    _custom_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
    _custom_ops.cpu_attn_reshape_and_cache = _write_cache
    _custom_ops.cpu_attention_with_kv_cache = _attend
    vllm.LLM = functools.partial(vllm.LLM, enforce_eager=True, compilation_config={"custom_ops": ["none"]})


def _map_slots(
    starts: torch.Tensor, positions: torch.Tensor, block_table: torch.Tensor, slots: torch.Tensor, block_size: int
) -> None:
    """Fill `slots` with each new token's place in the cache. `starts` has the first token of each request."""
    for blocks, (start, end) in zip(block_table, pairwise(starts.tolist()), strict=False):
        position = positions[start:end]
        slots[start:end] = blocks[position // block_size] * block_size + position % block_size


def _write_cache(
    key: torch.Tensor,
    value: torch.Tensor,
    key_cache: torch.Tensor,
    value_cache: torch.Tensor,
    slots: torch.Tensor,
    instruction_set: str,
    **_: object,
) -> None:
    """Store the new tokens. A cache is indexed by block, head and offset."""
    block_size = key_cache.shape[2]
    key_cache[slots // block_size, :, slots % block_size] = key
    value_cache[slots // block_size, :, slots % block_size] = value


def _attend(
    *,
    query: torch.Tensor,
    key_cache: torch.Tensor,
    value_cache: torch.Tensor,
    output: torch.Tensor,
    query_start_loc: torch.Tensor,
    seq_lens: torch.Tensor,
    block_table: torch.Tensor,
    scale: float,
    **_: object,
) -> None:
    """Fill `output` with causal attention, in float32. There is no sliding window, soft cap or ALiBi."""
    requests = zip(block_table, seq_lens.tolist(), pairwise(query_start_loc.tolist()), strict=True)
    for blocks, length, (start, end) in requests:
        new_positions = torch.arange(length - (end - start), length)
        attended = torch.nn.functional.scaled_dot_product_attention(
            query[None, start:end].transpose(1, 2).float(),
            _read_cache(key_cache, blocks, length),
            _read_cache(value_cache, blocks, length),
            attn_mask=torch.arange(length) <= new_positions[:, None],
            scale=scale,
            enable_gqa=True,
        )
        output[start:end] = attended[0].transpose(0, 1)


def _read_cache(cache: torch.Tensor, blocks: torch.Tensor, length: int) -> torch.Tensor:
    """Return one request's first `length` entries as a batch of one, by head and position."""
    used = blocks[: length // cache.shape[2] + 1]
    return cache[used].transpose(0, 1).flatten(1, 2)[None, :, :length].float()
