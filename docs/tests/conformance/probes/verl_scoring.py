"""verl's real FSDP logprob code, on a model that is not sharded. The temperature is its only sampling argument."""

import importlib.util
from types import SimpleNamespace

import torch
from transformers import AutoModelForCausalLM
from verl.utils import tensordict_utils

from .tiny_model import PROMPT_IDS, checkpoint
from .verl_stand_ins import unconstructed


@torch.no_grad()
def logprobs(logits: list[float], temperature: float) -> torch.Tensor:
    """The logprob of each token of the vocabulary as a one-token response."""
    model = AutoModelForCausalLM.from_pretrained(checkpoint(logits))
    ids = torch.tensor([[*PROMPT_IDS, token] for token in range(len(logits))])
    batch = {"input_ids": ids, "position_ids": torch.arange(ids.shape[1]).expand_as(ids)}
    score = _actor if importlib.util.find_spec("verl.workers.fsdp_workers") else _engine
    return score(model, batch, temperature)


def _actor(model: torch.nn.Module, batch: dict, temperature: float) -> torch.Tensor:
    from verl.workers.actor.dp_actor import DataParallelPPOActor

    plain = {
        "use_remove_padding": False,
        "use_fused_kernels": False,
        "device_name": "cpu",
        "param_dtype": torch.float32,
    }
    actor = unconstructed(DataParallelPPOActor, actor_module=model, **plain)
    ids = batch["input_ids"]
    return actor._forward_micro_batch(
        batch | {"responses": ids[:, -1:], "attention_mask": torch.ones_like(ids)}, temperature
    )[1]


def _engine(model: torch.nn.Module, batch: dict, temperature: float) -> torch.Tensor:
    from verl.workers.engine.fsdp.transformer_impl import FSDPEngineWithLMHead

    jagged = {key: torch.nested.as_nested_tensor(list(rows), layout=torch.jagged) for key, rows in batch.items()}
    micro_batch = tensordict_utils.get_tensordict(jagged, {"temperature": temperature, "use_remove_padding": False})
    engine = unconstructed(FSDPEngineWithLMHead)
    model_inputs, output_args = engine.prepare_model_inputs(micro_batch)
    output = SimpleNamespace(logits=model(**model_inputs).logits)
    scored = engine.prepare_model_outputs(output, output_args, micro_batch, None)["log_probs"]
    return torch.stack([row[-2] for row in scored.unbind()])
