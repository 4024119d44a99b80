"""One model run an engine's way and a trainer's way, on a CPU. Needs torch and transformers."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

QUESTIONS = (
    "A tank fills at 14 litres a minute. How long do 490 litres take? Show each step.",
    "Write a Python function that counts the words in a file, and explain it.",
    "Why does the Moon have phases? Answer in detail.",
    "Tell a story about a cartographer who loses her maps.",
    "Solve 5y - 9 = 31, and check the result step by step.",
    "Explain how a hash table differs from a search tree.",
    "Prove that the square of an even number is divisible by four.",
    "Plan a week of dinners for a family of four.",
)
ANSWERS, LENGTH, TEMPERATURE = 6, 128, 0.8
FP8_BLOCK, FP8_MAX = 128, torch.finfo(torch.float8_e4m3fn).max


class Answer(NamedTuple):
    prompt: torch.Tensor
    tokens: torch.Tensor
    #: The bfloat16 logits at each position of the answer: from cached decoding, and from one full pass.
    engine: torch.Tensor
    trainer: torch.Tensor


def load(name: str) -> torch.nn.Module:
    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).eval()


@torch.no_grad()
def answers(name: str, engine: torch.nn.Module, trainer: torch.nn.Module) -> Iterator[Answer]:
    """Yield sampled answers of one length. The engine decodes a batch with a cache; the trainer takes one sequence."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    torch.manual_seed(0)
    for question in QUESTIONS:
        chat = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True)["input_ids"]
        ids = pending = torch.tensor([prompt] * ANSWERS)
        cache, steps = None, []
        for _ in range(LENGTH):
            step = engine(pending, past_key_values=cache, use_cache=True, logits_to_keep=1)
            cache = step.past_key_values
            steps.append(step.logits[:, -1])
            chances = (steps[-1].float() / TEMPERATURE).softmax(-1)
            chances[:, tokenizer.eos_token_id] = 0
            pending = torch.multinomial(chances, 1)
            ids = torch.cat([ids, pending], 1)
        for row, logits in zip(ids, torch.stack(steps, 1), strict=True):
            yield Answer(row[:-LENGTH], row[-LENGTH:], logits, trainer(row[None]).logits[0, -LENGTH - 1 : -1])


@torch.no_grad()
def with_fp8(model: torch.nn.Module) -> torch.nn.Module:
    """Round the weights and inputs of every linear layer but the last to FP8. The products stay in bfloat16."""
    for layer in model.base_model.modules():
        if isinstance(layer, torch.nn.Linear):
            for rows in layer.weight.split(FP8_BLOCK):
                rows.copy_(_rounded(rows, shared=(0, 1)))
            layer.register_forward_pre_hook(lambda _, inputs: _rounded(inputs[0], shared=(-1,)))
    return model


def _rounded(values: torch.Tensor, shared: tuple[int, ...]) -> torch.Tensor:
    """Each block of columns has one scale, shared along the given dimensions."""
    blocks = []
    for block in values.float().split(FP8_BLOCK, -1):
        scale = block.abs().amax(shared, keepdim=True).clamp(min=1e-12) / FP8_MAX
        blocks.append((block / scale).to(torch.float8_e4m3fn).float() * scale)
    return torch.cat(blocks, -1).to(values.dtype)
