"""Read a flat TRL config, as `TrlParser` does. Keys that belong to the user's script are left alone."""

import json
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml

from rl_sampling.behaviours.model import REMOVE
from rl_sampling.config.document import Leaf, Tree, Unknown
from rl_sampling.config.launch import Launch
from rl_sampling.config.settings import FLAG, Key, Settings, checked, text_at
from rl_sampling.config.strays import Layout
from rl_sampling.config.tree import plain, put
from rl_sampling.distribution import asked
from rl_sampling.engines.keys import keys_of
from rl_sampling.frameworks import trl_trainers
from rl_sampling.frameworks.trl_config import (
    AS_TEXT,
    CORRECTION,
    IN_FILE,
    MASK,
    PASSES_OVER,
    REGEXES,
    SERVER_FACTS,
    SERVER_FLAGS,
    TRAINER,
    defaults,
    trainer_of,
)
from rl_sampling.frameworks.trl_config import EXTRAS as EXTRAS
from rl_sampling.frameworks.trl_releases import BATCHING, COLOCATE, LIGER, PAGED, SAMPLING, SERVER, Release
from rl_sampling.frameworks.trl_trainers import ASYNC, GROUP_KEYS, GRPO, MODELLED, RLOO, Trainer
from rl_sampling.parameters import PARAMETERS

#: Each switch, with one value of each kind.
SWITCHES: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("use_vllm", PAGED, BATCHING, *LIGER), FLAG),
    CORRECTION: (True, False),
    "vllm_mode": (COLOCATE, SERVER),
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
VLLM_PORT = 8000
_FLAGS = dict.fromkeys(["yes", "true", "t", "y", "1"], True) | dict.fromkeys(["no", "false", "f", "n", "0"], False)


def recognises(own: Tree) -> bool:
    if "_target_" in own:  # a Hydra config, whatever keys it shares with one of TRL's trainers
        return False
    owners = trl_trainers.own_keys()
    samples = any(name in own for name in SAMPLING)
    return any(key in TELLING or (key in owners and (samples or owners[key] in MODELLED)) for key in own)


def parents(path: Path, defaults: Leaf) -> list[Path | None]:
    return [None]


def fits(settings: Settings, release: Release) -> bool:
    """A release without the field that selects the backend lacks that backend."""
    return not settings.values.get(BATCHING) or BATCHING in release.batching_fields


def read(launch: Launch, release: Release, path: str) -> Settings:
    tree, as_text = _composed(launch)
    strays = LAYOUT.strays(tree)
    if tree and not (launch.entry or strays or recognises(tree) or any(name in tree for name in ATTEMPTS)):
        return Settings(tree, {}, {})
    shown = _trainer(launch, tree, path)
    trainer = shown or Trainer(GRPO)
    keys = dict(_keys(trainer.name if trainer.name in MODELLED else GRPO, release.version))
    leaves = {key: _argument(key, _leaf(tree[key]), launch) for key in keys if key in tree and key != EXTRAS}
    misspelt = {stray.name for stray in strays}
    extras = {key: leaf for key, leaf in _extras(tree) if key not in misspelt}
    keys |= {key: _passed_on(key) for key in extras} | {TRAINER: Key(trainer.key or "--target")}
    leaves |= extras | _facts(launch, release, tree, trainer, as_text) | _server(launch, tree)
    if path and "use_vllm" in keys:  # the path that was asked for stands for the switch
        leaves["use_vllm"] = Leaf(path.endswith("-vllm"))
    model, revision = text_at(tree, "model_name_or_path"), text_at(tree, "model_revision")
    notes = list(_notes(shown, leaves))
    return Settings(tree, keys, leaves, strays=strays, model=model, revision=revision, notes=notes, hydra=False)


def _facts(launch: Launch, release: Release, tree: Tree, trainer: Trainer, as_text: tuple[str, ...]) -> dict[str, Leaf]:
    """What the adapter needs to know beside the values: the trainer, and how each key reaches it."""
    overridden = {override.name for override in launch.overrides}
    in_file = () if launch.form == "keywords" else tuple(key for key in launch.base if key not in overridden)
    origin = _leaf(tree[trainer.key]) if trainer.key else Leaf(None)
    passes_over = release.script_passes_over if launch.passes_over is None else launch.passes_over
    facts = {IN_FILE: in_file, AS_TEXT: as_text, PASSES_OVER: passes_over}
    return {TRAINER: origin._replace(source=trainer.name)} | {name: Leaf(fact) for name, fact in facts.items()}


def _server(launch: Launch, tree: Tree) -> dict[str, Leaf]:
    """The flags that matter, of the script's own vLLM server at the trainer's port. One that it lacks is null."""
    address = re.search(r":(\d+)/?$", text_at(tree, "vllm_server_base_url"))
    port = address[1] if address else _leaf(tree.get("vllm_server_port", Leaf(VLLM_PORT))).value
    for server in reversed(launch.servers):
        flags = {SERVER_FLAGS + flag.name: Leaf(flag.value, flag.file, flag.line) for flag in server}
        own = flags.get(f"{SERVER_FLAGS}port", Leaf(VLLM_PORT)).value
        if isinstance(own, Unknown) or isinstance(port, Unknown) or str(own) == str(port):
            return {key: flags.get(key, Leaf(None)) for key in SERVER_FACTS}
    return {}


def _without_declared(launch: Launch, tree: Tree) -> Tree:
    """A field of the user's own classes is theirs. If it asks for some sampling, only their code can give that."""
    for key in launch.declared & tree.keys() - trl_trainers.fields(GRPO):
        leaf = _leaf(tree[key])
        asks = key in ATTEMPTS and (isinstance(leaf.value, Unknown) or asked(key, leaf.value).effective)
        unknown = leaf._replace(source=Unknown("a field of the script's own, and not TRL's"))
        tree = put(tree, key, unknown if asks else None)
    return tree


def _composed(launch: Launch) -> tuple[Tree, tuple[str, ...]]:
    """The config after its overrides, and the keys whose values reach the parser as text."""
    extras = launch.base.get(EXTRAS)
    as_text = [EXTRAS] if isinstance(extras, Leaf) and isinstance(extras.value, str) else []
    tree = _with_extras_parsed(launch.base)
    for override in launch.overrides:
        whole = put(tree, override.name, None)  # on TRL's command line a mapping replaces the file's
        tree = _with_extras_parsed(override.apply(whole))
        if launch.form == "flags" and not override.prefix and not override.unknown:
            as_text.append(override.name)
    return _without_declared(launch, tree), tuple(as_text)


def _trainer(launch: Launch, tree: Tree, path: str) -> Trainer | None:
    """The trainer, if anything shows it. A config class is certain, and a script's name says less than a key."""
    by_entry = trl_trainers.of_entry(launch.entry)
    by_keys = trl_trainers.of_config(tree.keys(), partial(text_at, tree))
    if launch.entry.endswith("Config"):
        by_keys = None if by_entry else Trainer(launch.entry.removesuffix("Config"))
    shown = by_keys or by_entry
    if path and (shown is None or shown.name in MODELLED):
        return Trainer(trainer_of(path))
    only_grpos = trl_trainers.fields(GRPO) - trl_trainers.fields(RLOO)
    return shown or (Trainer(GRPO) if only_grpos & tree.keys() else None)


def _notes(trainer: Trainer | None, leaves: dict[str, Leaf]) -> Iterator[str]:
    if trainer and trainer.key and trainer.name not in MODELLED:
        key = trainer.key
        yield f"{key} is a key of TRL's {trainer.name} trainer. If it is your script's own, add '~{key}'."
    asks = any(key in leaves for key in (*SAMPLING, *REGEXES))
    if trainer is None and asks and "use_vllm" in leaves and leaves["use_vllm"].value:
        yield "No key names the trainer, so this is read as GRPO. For RLOO, pass --target trl/rloo-vllm."


@cache
def _keys(trainer: str, version: str) -> dict[str, Key]:
    fields = defaults(trainer, Release.named(version) or Release.newest())
    keys = {name: Key(name, "training", _off(name, fields)) for name in ATTEMPTS}
    keys |= {EXTRAS: Key(EXTRAS)} | {name: Key(name, renamed=tuple(set(REGEXES) - {name})) for name in REGEXES}
    # A key that picks an engine is no sampling setting where the trainer has no choice.
    switches = (CORRECTION, MASK) if trainer == ASYNC else SWITCHES
    return keys | {name: Key(name, choices=SWITCHES[name]) for name in switches}


def _off(name: str, fields: dict[str, Any]) -> Any:
    """Where top-k's default is not 0, None is the value that is off on every engine of that time."""
    if name not in fields:
        return REMOVE
    return None if name == "top_k" and fields[name] != 0 else PARAMETERS[name].neutral


def _extras(tree: Tree) -> Iterator[tuple[str, Leaf]]:
    entry = tree.get(EXTRAS)
    if isinstance(entry, Leaf):
        yield EXTRAS, entry
    if not isinstance(entry, dict):
        return
    yield EXTRAS, _leaf(entry)._replace(source={})
    for name, inner in entry.items():
        yield f"{EXTRAS}.{name}", checked(f"{EXTRAS}.{name}", _leaf(inner))


def _passed_on(key: str) -> Key:
    """A key inside `generation_kwargs`. Any value of a harmless one is as good as another."""
    name = key.removeprefix(f"{EXTRAS}.")
    is_harmless = any(name in keys_of(engine).harmless for engine in ("vllm", "transformers"))
    return Key(key, "training" if name in PARAMETERS else "", choices=(None,) if is_harmless else ())


def _leaf(entry: Tree | Leaf) -> Leaf:
    """TRL reads YAML with PyYAML alone, for which 8e-1 is text."""
    if isinstance(entry, dict):
        return next(map(_leaf, entry.values()), Leaf(None))._replace(source=plain(entry))
    from_file = entry.line and isinstance(entry.source, yaml.ScalarNode) and isinstance(entry.value, float)
    return entry._replace(source=yaml.safe_load(entry.source.value) if from_file else entry.value)


def _argument(key: str, leaf: Leaf, launch: Launch) -> Leaf:
    """argparse gives a field's type to text and to flags. A Python call's values stay as they are."""
    value: Any = leaf.value
    if isinstance(value, Unknown) or launch.form == "keywords":
        return checked(key, leaf)
    is_overridden = any(override.name == key for override in launch.overrides)
    if value is None or (is_overridden and launch.form == "flags" and str(value).lower() == "none"):
        return leaf._replace(source=None)
    checked(key, leaf)
    if key in SAMPLING and (isinstance(value, str) or is_overridden):
        kind = PARAMETERS[key].kind
        try:
            return leaf._replace(source=kind(str(value)))
        except ValueError:
            raise leaf.error(f"{key}: invalid {kind.__name__} value: {str(value)!r}") from None
    if True in SWITCHES.get(key, ()) and isinstance(value, str):
        if value.lower() not in _FLAGS:
            raise leaf.error(f"{key} is {value!r}; write true or false")
        return leaf._replace(source=_FLAGS[value.lower()])
    return leaf


def _with_extras_parsed(tree: Tree) -> Tree:
    leaf = tree.get(EXTRAS)
    if not isinstance(leaf, Leaf) or leaf.value is None or isinstance(leaf.value, Unknown):
        return tree
    try:
        return tree | {EXTRAS: {key: leaf._replace(source=value) for key, value in json.loads(leaf.value).items()}}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise leaf.error(f"{EXTRAS} must be a mapping, or JSON such as '{{\"top_k\": 20}}'") from None
