"""The keys of a TRL config that bear on sampling, and what each can be."""

from functools import cache
from typing import Any

from rl_sampling.engines.keys import keys_of
from rl_sampling.frameworks.settings import FLAG, Key
from rl_sampling.frameworks.trl.hazards import RESHAPING, RISKY
from rl_sampling.frameworks.trl.keys import (
    ASYNC,
    CORRECTION,
    EVALUATION,
    EXTRAS,
    GROUP_KEYS,
    MASK,
    REGEXES,
    SLEEP,
    WEIGHT_MODE,
    defaults,
)
from rl_sampling.frameworks.trl.releases import BATCHING, COLOCATE, LIGER, PAGED, SAMPLING, SERVER, Release
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.strays import Layout

#: Each switch, with one value of each kind.
SWITCHES: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("use_vllm", PAGED, BATCHING, *LIGER, SLEEP), FLAG),
    CORRECTION: (True, False),
    "vllm_mode": (COLOCATE, SERVER),
    WEIGHT_MODE: ("sequence_mask", "token_truncate"),
    EVALUATION: ("no", "steps"),
    MASK: (None, 0.5),
}
#: At the top level a name as plain as `regex` is likelier the script's own than an attempt at sampling.
ATTEMPTS = tuple(name for name, parameter in PARAMETERS.items() if parameter.kind is not str)
#: Keys that no other framework has at the top level.
TELLING = ("use_vllm", PAGED, BATCHING, "vllm_mode", CORRECTION, MASK, EXTRAS, *REGEXES, *GROUP_KEYS)
_SPELT = (*SAMPLING, "presence_penalty", "frequency_penalty", "do_sample")
LAYOUT = Layout(
    (*_SPELT, EXTRAS, *(f"{EXTRAS}.{name}" for name in _SPELT), "use_vllm", CORRECTION, MASK),
    foreign=rf"(env|model_init_kwargs|chat_template_kwargs|{EXTRAS}\.\w+|\w*teacher\w*)\.",
    home="",
)


def listed(trainer: str, release: Release) -> dict[str, Key]:
    return _listed(trainer, tuple(defaults(trainer, release).items()))


@cache
def _listed(trainer: str, release_defaults: tuple[tuple[str, Any], ...]) -> dict[str, Key]:
    fields = dict(release_defaults)
    keys = {name: Key(name, "training", _off(name, fields)) for name in ATTEMPTS}
    keys |= {EXTRAS: Key(EXTRAS)} | {name: Key(name, renamed=tuple(set(REGEXES) - {name})) for name in REGEXES}
    # A key that picks an engine is no sampling setting where the trainer has no choice.
    switches = (CORRECTION, MASK) if trainer == ASYNC else SWITCHES
    return keys | {name: Key(name, choices=SWITCHES[name]) for name in switches}


def _off(name: str, fields: dict[str, Any]) -> Any:
    """Give the value that turns a field off. Where top-k's default is not 0, None is off on every engine."""
    if name not in fields:
        return REMOVE
    return None if name == "top_k" and fields[name] != 0 else PARAMETERS[name].neutral


def passed_on(key: str) -> Key:
    """Describe a key inside `generation_kwargs`. Any value of a harmless one is as good as another."""
    name = key.removeprefix(f"{EXTRAS}.")
    is_harmless = any(name in keys_of(engine).harmless for engine in ("vllm", "transformers"))
    reshapes = any(name in own for own in RESHAPING.values())
    choices = RISKY.get(name, (None,) if is_harmless and not reshapes else ())
    return Key(key, "training" if name in PARAMETERS else "", choices=choices)
