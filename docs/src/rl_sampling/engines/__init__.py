"""The engines. Each module has `SAMPLERS` (the default first), `DEFAULTS`, `UNEXPECTED`, `applied` and `reported`."""

from typing import Any

from rl_sampling.distribution import Distribution
from rl_sampling.engines import megatron, sglang, transformers, trtllm, vllm
from rl_sampling.errors import Unsupported
from rl_sampling.filters import VOCABULARY, Ids, Logits
from rl_sampling.values import Config, Params

ENGINES = {"vllm": vllm, "sglang": sglang, "trtllm": trtllm, "megatron": megatron, "transformers": transformers}


def applied(engine: str, params: Config, sampler: str | None = None, vocabulary: int = VOCABULARY) -> Distribution:
    """What `engine` samples from, given its own parameters."""
    return explained(engine, params, sampler, vocabulary)[0]


def explained(
    engine: str, params: Config, sampler: str | None = None, vocabulary: int = VOCABULARY
) -> tuple[Distribution, dict[str, str]]:
    """What `engine` samples from, and each parameter that it does not take as given, with the behaviour's id."""
    if engine not in ENGINES:
        raise Unsupported(f"unknown engine {engine!r}; the engines are {', '.join(ENGINES)}")
    module = ENGINES[engine]
    samplers = module.SAMPLERS
    if sampler not in (None, *samplers):
        raise Unsupported(f"{engine} has no sampler {sampler!r}; it has {', '.join(samplers)}")
    p = Params.of_engine(engine, module.DEFAULTS, params, module.UNEXPECTED)
    return module.applied(p, sampler or samplers[0], vocabulary), p.changed


def reported(engine: str, sampled: Distribution, mode: str | None = None) -> Distribution | None:
    """What the logprobs of `engine` describe when it samples from `sampled`. No mode means the engine's default."""
    distribution: Distribution | None = ENGINES[engine].reported(sampled, mode)
    return distribution


def probabilities(
    engine: str, logits: Logits, *, prompt: Ids = (), output: Ids = (), sampler: str | None = None, **params: Any
) -> list[float]:
    """The distribution that an engine samples from, at the version that NeMo-RL pins.

    :param engine: `vllm`, `sglang`, `trtllm`, `megatron` or `transformers`.
    :param prompt: The prompt's token ids, for the repetition penalty.
    :param output: The token ids generated so far.
    :param sampler: By default the one that NeMo-RL uses on a GPU. `"torch"` is the one that runs on a CPU.
    :param params: The engine's own parameters. `transformers` samples unless given `do_sample=False`.
    :raises Rejected: Where the engine refuses.
    """
    return applied(engine, params, sampler, len(logits) or VOCABULARY)(logits, prompt, output)
