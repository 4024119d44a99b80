"""Unsloth rewrites TRL's GRPO trainer when it is imported. This gives the TRL launch that the result amounts to.

It follows unsloth 2026.10.9, `models/rl.py` and `models/rl_replacements.py`, which were read and not run.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from rl_sampling.frameworks.trees import copies
from rl_sampling.frameworks.trl.keys import CORRECTION, EXTRAS, GRPO, MASK, NAME, SLEEP
from rl_sampling.frameworks.trl.releases import COLOCATE, SAMPLING
from rl_sampling.model.distribution import asked
from rl_sampling.read import requirements
from rl_sampling.read.document import Leaf, Tree, Unknown
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.python.construction import Construction
from rl_sampling.read.tree import put

PACKAGE = "unsloth"
OBJECT = "vllm_sampling_params"
#: The first release in which the object's numbers reach the engine.
SENDS_NUMBERS = (2026, 9, 11)
#: The object's fields that are never sent.
_DROPPED = ("seed", "n", "temperature", "max_tokens", "logprobs")
#: vLLM's own defaults. In a plain `SamplingParams`, a field at its default overrides nothing.
_VLLM_DEFAULTS = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
_KEPT_SET = "UNSLOTH_GRPO_TRUNCATED_SUPPORT"


def wraps(config: Construction) -> bool:
    return any(name.partition(".")[0] == PACKAGE for name in config.imports)


def amend(launch: Launch, config: Construction) -> Launch:
    """Apply Unsloth's defaults, its choice of engine and its sampling object."""
    here = Leaf(None, config.file, config.line)
    if config.name != f"{GRPO}Config":
        return _with_unknown(launch, "unsloth's version of this trainer, which is not modelled", here)
    defaults: Tree = {CORRECTION: Leaf(False), "vllm_mode": Leaf(COLOCATE)}
    launch = replace(launch, base=defaults | launch.base, declared=launch.declared | defaults.keys())
    own = config.values.get(OBJECT)
    launch = _with_engine(_set(launch, OBJECT, None), config)
    notes = ["This runs on unsloth, which rewrites TRL's trainer. Its code was read at 2026.10.9, and not run."]
    if _value(launch, "use_vllm") is True and _value(launch, "vllm_mode") == COLOCATE:
        notes += ["With unsloth, fast_inference=True selects colocated vLLM."] if _is_fast(config) else []
    if own is not None and not (isinstance(own, Leaf) and own.value is None):
        launch, said = _with_object(launch, own, here)
        notes += said
    for reason in _not_modelled(launch, config):
        launch = _with_unknown(launch, reason, here)
    return replace(launch, notes=(*launch.notes, *notes))


def _is_fast(config: Construction) -> bool | None:
    """Whether the model is loaded with an engine of its own. It is None if that is not known."""
    leaf = (config.loading or {}).get("fast_inference", Leaf(False))
    if config.loading is None or not isinstance(leaf, Leaf) or isinstance(leaf.value, Unknown):
        return None
    return bool(leaf.value)


def _with_engine(launch: Launch, config: Construction) -> Launch:
    """Select vLLM for a model that is loaded with `fast_inference`, even over a written `use_vllm=False`."""
    is_fast, place = _is_fast(config), Leaf(None, config.file, config.line)
    if is_fast is None and _value(launch, "use_vllm") is not True:
        reason = Unknown("chosen by unsloth's `fast_inference`, in a call that is not followed")
        return _set(launch, "use_vllm", place._replace(source=reason))
    if not is_fast:
        return launch
    # Unsloth keeps its engine's weights itself, so TRL's sleep mode does nothing.
    launch = _set(_set(launch, SLEEP, None), "vllm_mode", None)
    launch = replace(launch, base=launch.base | {"vllm_mode": Leaf(COLOCATE)})
    return _set(launch, "use_vllm", place._replace(source=True))


def _with_object(launch: Launch, own: Tree | Leaf, here: Leaf) -> tuple[Launch, list[str]]:
    """Lay the sampling object's fields over the config's. Give the launch, and what to say of the rest."""
    if not isinstance(own, dict) or "__class__" not in own:
        return _with_unknown(launch, f"unsloth's `{OBJECT}`, whose fields only running can give", here), []
    fields = {key: entry for key, entry in own.items() if key != "__class__"}
    sends_all = getattr(own["__class__"], "value", "") == "vLLMSamplingParams"
    dropped = [key for key in fields if key in _DROPPED]
    sent = {
        key: entry for key, entry in fields.items() if key not in _DROPPED and (sends_all or not _is_idle(key, entry))
    }
    asking = [key for key, entry in fields.items() if key in SAMPLING and _asks(key, getattr(entry, "value", None))]
    if _value(launch, "use_vllm") is not True or _value(launch, "vllm_mode") != COLOCATE:
        reason = f"unsloth's `{OBJECT}`, which only colocated vLLM reads; pass fast_inference=True or remove it"
        return (_with_unknown(launch, reason, here) if asking else launch), []
    if "temperature" in dropped and getattr(fields["temperature"], "value", None) != (
        _value(launch, "temperature") or 1
    ):
        launch = _with_unknown(launch, f"the temperature in `{OBJECT}`, which unsloth never sends", here)
    for key, entry in sent.items():
        launch = _set(launch, f"{EXTRAS}.{key}", None)
        if key in SAMPLING:
            launch = _set(launch, key, entry)
        elif key not in ("stop", "stop_token_ids", "include_stop_str_in_output", "skip_special_tokens"):
            launch = _set(launch, f"{EXTRAS}.{key}", entry)
    notes = [f"unsloth drops the {' and '.join(dropped)} of {OBJECT}."] if dropped else []
    if set(asking) - set(dropped):
        first = ".".join(map(str, SENDS_NUMBERS))
        notes.append(f"The values of {OBJECT} are shown as the config's. Before {first}, unsloth ignores its numbers.")
    return launch, notes


def _not_modelled(launch: Launch, config: Construction) -> Iterator[str]:
    """List what unsloth does, in this launch, that TRL's adapter does not."""
    first = next(name for name in config.imports if name.partition(".")[0] == PACKAGE or f".{GRPO}" in name)
    if first.partition(".")[0] == NAME:
        yield "the order of the imports: unsloth comes after TRL's classes, so these may not be the ones it rewrites"
    asking = {key for key in SAMPLING if _asks(key, _value(launch, key))}
    corrects = _value(launch, CORRECTION) is not False or _value(launch, MASK) is not None
    if asking and corrects and _value(launch, "use_vllm"):
        yield "unsloth's own importance weight and kept set, which are not modelled"
    elif asking - {"temperature"} and (
        _KEPT_SET in config.exports or launch.environment.get(_KEPT_SET) not in (None, "0")
    ):
        yield f"unsloth's own kept set, which {_KEPT_SET} turns on and which is not modelled"
    if asking and (old := _older_release(launch)):
        yield f"the code of unsloth {old}, which treats sampling values otherwise than the release that was read"
    temperature = _value(launch, "temperature")
    if isinstance(temperature, int | float) and not 0 < temperature < 10:
        yield "a temperature that unsloth refuses: it must lie between 0 and 10"


def _older_release(launch: Launch) -> str:
    """Name the release of Unsloth that the launch installs, or else has or pins, if it is before `SENDS_NUMBERS`."""
    from importlib import metadata  # imported only when used

    versions = [pin.specifier for pin in requirements.pins_among(launch.requirements, PACKAGE)][-1:]
    if not launch.requirements:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"=={metadata.version(PACKAGE)}")
        folders = copies.folders_of(launch)
        files = (file for folder in folders for pattern in requirements.FILES for file in sorted(folder.glob(pattern)))
        versions += [pin.specifier for file in files if file.is_file() for pin in requirements.pins_in(file, PACKAGE)]
    bound = re.search(r"(?:==|<=?)(\d+(?:\.\d+)*)", versions[0]) if versions else None
    return bound[1] if bound and tuple(map(int, bound[1].split("."))) < SENDS_NUMBERS else ""


def _is_idle(key: str, entry: Tree | Leaf) -> bool:
    return isinstance(entry, Leaf) and key in _VLLM_DEFAULTS and entry.value == _VLLM_DEFAULTS[key]


def _asks(key: str, value: object) -> bool:
    if isinstance(value, int | float):
        return bool(asked(key, value).effective)
    return value is not None


def _value(launch: Launch, key: str) -> object:
    last = next((override for override in reversed(launch.overrides) if override.name == key), None)
    return last.value if last else getattr(launch.base.get(key), "value", None)


def _set(launch: Launch, key: str, entry: Tree | Leaf | None) -> Launch:
    """Replace a key's value wherever it was given, or remove it."""
    overrides: tuple[Override, ...] = tuple(each for each in launch.overrides if each.name != key)
    section = launch.base.get(key.partition(".")[0])
    if "." in key and not isinstance(section, dict) and (entry is None or getattr(section, "value", None) is not None):
        return launch
    return replace(launch, base=put(launch.base, key, entry), overrides=overrides)


def _with_unknown(launch: Launch, reason: str, place: Leaf) -> Launch:
    return launch.with_unknown(Unknown(reason), place.file, place.line)
