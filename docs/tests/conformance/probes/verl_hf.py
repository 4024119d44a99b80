"""verl's `hf` rollout, over transformers' real `generate()` and a checkpoint's own `generation_config.json`."""

from types import SimpleNamespace
from typing import Any

import torch
from omegaconf import DictConfig
from transformers import AutoModelForCausalLM, GenerationConfig

from .tiny_model import checkpoint
from .verl_stand_ins import RESPONSE, Engine, imported


def rollout(settings: DictConfig, engine: Engine) -> Any:
    """Note the request and the first token's probabilities in `engine`, then answer with the fixed response."""
    code = imported("workers.rollout.hf_rollout")
    model = AutoModelForCausalLM.from_pretrained(checkpoint(generation_config=engine.generation_config))
    real_generate = model.generate

    def noted_config(**values: Any) -> GenerationConfig:
        engine.requests.append(values)
        return GenerationConfig(**values)

    def generate(**request: Any) -> SimpleNamespace:
        engine.requests[-1]["do_sample"] = request["do_sample"]
        scores = real_generate(**request | {"max_new_tokens": 1, "output_scores": True}).scores[0][0]
        engine.sampled = scores.softmax(0) if request["do_sample"] else (scores == scores.max()).float()
        return SimpleNamespace(sequences=torch.cat([request["input_ids"], torch.tensor([RESPONSE])], dim=1))

    code.GenerationConfig, model.generate = noted_config, generate
    return code.HFRollout(model, settings)
