"""A checkpoint, built in code, whose logits are the same at every position."""

import json
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, models
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

SCRATCH = tempfile.TemporaryDirectory()
PROMPT, PROMPT_IDS = "b", [1]
LOGITS = [2.0, 1.5, 1.0, 0.0, -0.5, -2.0]


def checkpoint(logits: Sequence[float] = LOGITS, generation_config: dict[str, Any] | None = None) -> str:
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
    tokenizer.chat_template = "{{ messages[-1].content }}"
    folder = tempfile.mkdtemp(dir=SCRATCH.name)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    Path(folder, "generation_config.json").write_text(generation_config)
    return folder
