"""The engines. One is named as `vllm`, which is the version that NeMo-RL pins, or as `vllm@0.8.5`.

Each module has `Release`, `SAMPLERS` (the default first), `UNEXPECTED`, `takes` (its parameters, with their
defaults), `applied` and `reported`. One that fills in a request also has `served` and `inheritable`, and one that
can speculate `require_speculation`.
"""

import warnings
from types import ModuleType
from typing import Any

from rl_sampling.engines import megatron, sglang, transformers, trtllm, vllm
from rl_sampling.engines.keys import keys_of
from rl_sampling.errors import Unsupported
from rl_sampling.model.arrays import listed
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.filters import VOCABULARY, Ids, Logits
from rl_sampling.model.values import Config, Params, grouped

ENGINES = {"vllm": vllm, "sglang": sglang, "trtllm": trtllm, "megatron": megatron, "transformers": transformers}


def _parsed(engine: str) -> tuple[str, ModuleType, Any]:
    """An engine's name, module and release."""
    name, _, version = engine.partition("@")
    if name not in ENGINES:
        raise Unsupported(f"unknown engine {engine!r}; the engines are {', '.join(ENGINES)}")
    return name, ENGINES[name], ENGINES[name].Release.at(version)


def caveat(engine: str) -> str:
    """Give a sentence if the engine's version is newer than any that was examined."""
    sentence: str = _parsed(engine)[2].caveat
    return sentence


def applied(engine: str, params: Config, sampler: str | None = None, vocabulary: int = VOCABULARY) -> Distribution:
    """What `engine` samples from, given its own parameters."""
    return explained(engine, params, sampler, vocabulary)[0]


def explained(
    engine: str, params: Config, sampler: str | None = None, vocabulary: int = VOCABULARY
) -> tuple[Distribution, dict[str, str]]:
    """What `engine` samples from, and each parameter that it does not take as given, with the behaviour's id."""
    name, module, release = _parsed(engine)
    if sampler not in (None, *module.SAMPLERS):
        raise Unsupported(f"{name} has no sampler {sampler!r}; it has {', '.join(module.SAMPLERS)}")
    keys, takes, given = keys_of(name), module.takes(release), grouped(params)
    p = Params(name, takes | given)
    for key in given:
        if keys.lacks(key, takes):
            p.refuse(key, module.UNEXPECTED.format(key), "other-keys")
    keys.require_covered(given, takes)
    return module.applied(p, release, sampler or module.SAMPLERS[0], vocabulary), p.changed


def reported(engine: str, sampled: Distribution, mode: str | None = None) -> Distribution | None:
    """What the logprobs of `engine` describe when it samples from `sampled`. No mode means the engine's default."""
    _, module, release = _parsed(engine)
    distribution: Distribution | None = module.reported(sampled, mode, release)
    return distribution


def served(engine: str, body: Config, generation_config: Config | None = None, **options: str) -> dict[str, Any]:
    """The parameters that an engine makes of an HTTP request, or transformers of a `GenerationConfig`."""
    _, module, release = _parsed(engine)
    params: dict[str, Any] = module.served(grouped(body), generation_config, release, **options)
    return params


def inheritable(engine: str, body: Config) -> list[str]:
    """Those of the common parameters that the checkpoint could decide, given this request."""
    _, module, release = _parsed(engine)
    names: list[str] = module.inheritable(body, release)
    return names


def require_harmless(engine: str, arguments: Config, sampled: Distribution) -> None:
    """Raise unless an engine that is started with these arguments still samples from `sampled`."""
    name, module, release = _parsed(engine)
    arguments = {key.replace("-", "_"): value for key, value in grouped(arguments).items()}
    keys_of(name).require_harmless(arguments)
    if hasattr(module, "require_speculation"):
        module.require_speculation(arguments, sampled, release)


def probabilities(
    engine: str, logits: Logits, *, prompt: Ids = (), output: Ids = (), sampler: str | None = None, **params: Any
) -> list[float]:
    """The distribution that an engine samples from.

    :param engine: `vllm`, `sglang`, `trtllm`, `megatron` or `transformers`, at the version that NeMo-RL pins.
        Name another as in `vllm@0.8.5`. One that is newer than any that was examined gives a warning.
    :param logits: One number for each token, in a list or in an array of NumPy or torch.
    :param prompt: The prompt's token ids, for the penalties.
    :param output: The token ids generated so far.
    :param sampler: By default the one that NeMo-RL uses on a GPU. `"torch"` is the one that runs on a CPU.
    :param params: The engine's own parameters. `transformers` samples unless given `do_sample=False`.
    :raises Rejected: Where the engine refuses.
    :raises Unsupported: For a key that is not modelled, or a constraint that needs the tokenizer.
    """
    logits = listed(logits, "logits")
    if sentence := caveat(engine):
        warnings.warn(sentence, stacklevel=2)
    return applied(engine, params, sampler, len(logits) or VOCABULARY)(logits, prompt, output)
