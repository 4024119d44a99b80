"""What TRL's trainers run on here: a checkpoint whose logits are fixed, and a vLLM that only takes requests."""

import contextlib
import json
import tempfile
from collections.abc import AsyncIterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import AsyncMock, MagicMock

import torch
from packaging.version import Version
from tokenizers import Tokenizer, models
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from . import placeholders

SCRATCH = tempfile.TemporaryDirectory()
PROMPT, PROMPT_IDS = "b", [1]


def install_vllm(trl_version: str) -> None:
    """Report a vLLM that this TRL supports, and that can return kept sets if this TRL supports any such."""
    placeholders.install(
        "vllm",
        __version__="0.28.0" if Version(trl_version) >= Version("1.16") else "0.25.1",
        LLM=MagicMock(),
        SamplingParams=placeholders.hand_over,
    )


def checkpoint(logits: Sequence[float], generation_config: dict[str, Any] | None) -> str:
    return _checkpoint(tuple(logits), json.dumps(generation_config or {}))


@cache
def _checkpoint(logits: tuple[float, ...], generation_config: str) -> str:
    """A one-layer Llama whose last hidden state is always all ones, so that its head alone sets the logits."""
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(logits), rms_norm_eps=0.0, **sizes))
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight.fill_(1.0 if "norm" in name or "embed_tokens" in name else 0.0)
        model.lm_head.weight[:, 0] = torch.tensor(logits)
    words = Tokenizer(models.WordLevel({"a": 0, "b": 1, "c": 2}, unk_token="a"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="a", eos_token="c")
    folder = tempfile.mkdtemp(dir=SCRATCH.name)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    Path(folder, "generation_config.json").write_text(generation_config)
    return folder


class Session:
    """An aiohttp session to a vLLM server that was started the way TRL asks. It opens no socket."""

    @contextlib.asynccontextmanager
    async def get(self, url: str, **options: Any) -> AsyncIterator[MagicMock]:
        model_config = {"logprobs_mode": "processed_logprobs", "return_sampling_mask": True}
        body = {"version": "0.28.0", "vllm_config": {"model_config": model_config}}
        yield MagicMock(status=405 if url.endswith("/generate") else 200, json=AsyncMock(return_value=body))

    def post(self, url: str, **options: Any) -> None:
        payload = json.loads(json.dumps(options["json"]))
        placeholders.hand_over(**payload.get("sampling_params", payload))
