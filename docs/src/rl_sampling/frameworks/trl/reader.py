"""Read a flat TRL config, as `TrlParser` does. Keys that belong to the user's script are left alone."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from rl_sampling.frameworks.settings import Settings
from rl_sampling.frameworks.trl import fork, layout
from rl_sampling.frameworks.trl import keys as trl_keys
from rl_sampling.frameworks.trl.facts import OWN_FLAGS, SERVER_FLAGS, Facts, Server, server_flag
from rl_sampling.frameworks.trl.keys import EXTRAS, GRPO, MODELLED, NAME, REGEXES, RLOO, Trainer, trainer_of
from rl_sampling.frameworks.trl.layout import ATTEMPTS, LAYOUT, SWITCHES, TELLING
from rl_sampling.frameworks.trl.releases import BATCHING, SAMPLING, Release
from rl_sampling.model.distribution import asked
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.document import Leaf, Tree, Unknown, plain
from rl_sampling.read.inheritance import Composed, Files
from rl_sampling.read.interpolation import text_at
from rl_sampling.read.launch import Launch, Lenience, ServerCommand
from rl_sampling.read.numbers import checked
from rl_sampling.read.overrides import Override
from rl_sampling.read.secrets import shown
from rl_sampling.read.tree import put

VLLM_PORT = 8000
_FLAGS = dict.fromkeys(["yes", "true", "t", "y", "1"], True) | dict.fromkeys(["no", "false", "f", "n", "0"], False)


def recognises(own: Tree) -> bool:
    if "_target_" in own:  # a Hydra config, whatever keys it shares with one of TRL's trainers
        return False
    owners = trl_keys.own_keys()
    samples = any(name in own for name in SAMPLING)
    return any(key in TELLING or (key in owners and (samples or owners[key] in MODELLED)) for key in own)


def load(files: Files, path: Path, overrides: Sequence[Override]) -> Composed:
    return files.inherited(path, lambda *_: [None], overrides)  # TRL's files have no parents


def fits(settings: Settings[Facts], release: Release) -> bool:
    """Whether the release has the field that selects the backend."""
    return not settings.values.get(BATCHING) or BATCHING in release.batching_fields


def read(launch: Launch, release: Release, path: str) -> Settings[Facts]:
    tree, as_text = _composed(launch, release)
    strays = LAYOUT.strays(tree)
    if tree and not (launch.entry or strays or recognises(tree) or any(name in tree for name in ATTEMPTS)):
        return Settings(tree=tree, keys={}, leaves={}, facts=Facts(Trainer(GRPO)), samples=False)
    named = _trainer(launch, tree, path)
    trainer = named or Trainer(GRPO)
    keys = dict(layout.listed(trainer.name if trainer.name in MODELLED else GRPO, release))
    leaves = {key: _argument(key, _leaf(tree[key]), launch) for key in keys if key in tree and key != EXTRAS}
    misspelt = {stray.name for stray in strays}
    extras = {key: leaf for key, leaf in _extras(tree) if key not in misspelt}
    keys |= {key: layout.passed_on(key) for key in extras}
    inherited = fork.changed_defaults(trainer.name, release)
    leaves = inherited | leaves | extras
    if path and "use_vllm" in keys:  # the path that was asked for stands for the switch
        leaves["use_vllm"] = Leaf(path.endswith("-vllm"))

    server, beside = _server(launch, tree)
    beside |= {f"the default of {key}": leaf for key, leaf in inherited.items()}
    if trainer.key:
        beside[trainer.key] = _leaf(tree[trainer.key])._replace(source=trainer.name)
    facts = Facts(
        trainer,
        in_file=_in_file(launch),
        as_text=as_text,
        lenience=Lenience(release.script_passes_over) if launch.lenience is Lenience.AS_SHIPPED else launch.lenience,
        server=server,
    )
    return Settings(
        tree=tree,
        keys=keys,
        leaves=leaves,
        facts=facts,
        beside=beside,
        strays=strays,
        model=text_at(tree, "model_name_or_path"),
        revision=text_at(tree, "model_revision"),
        notes=list(_notes(named, leaves)),
        hydra=False,
    )


def _in_file(launch: Launch) -> tuple[str, ...]:
    """List the keys that the parser takes from the YAML file."""
    overridden = {override.name for override in launch.overrides}
    return () if launch.form == "keywords" else tuple(key for key in launch.base if key not in overridden)


def _server(launch: Launch, tree: Tree) -> tuple[Server, dict[str, Leaf]]:
    """Describe the trainer's vLLM server, and say where each of its flags was written."""
    command = _server_command(launch, tree)
    if command is None:
        return Server(OWN_FLAGS, is_seen=False), {}
    written = [flag for flag in command.flags if flag.name in SERVER_FLAGS]
    places = {server_flag(flag.name): Leaf(None, flag.file, flag.line) for flag in written}
    if command.unknown:
        return Server({}, unread="vllm serve"), {"vllm serve": command.unknown._replace(source=None)}
    if unread := next((flag for flag in written if flag.unknown), None):
        return Server({}, unread=server_flag(unread.name)), places
    own = OWN_FLAGS if command.program == NAME else {}
    return Server(own | {flag.name: flag.value for flag in written}), places


def _server_command(launch: Launch, tree: Tree) -> ServerCommand | None:
    """Find the script's last vLLM server at the trainer's port."""
    address = re.search(r":(\d+)/?$", text_at(tree, "vllm_server_base_url"))
    port = address[1] if address else _leaf(tree.get("vllm_server_port", Leaf(VLLM_PORT))).value
    for command in launch.servers[::-1]:
        own = {flag.name: flag.value for flag in command.flags}.get("port", VLLM_PORT)
        may_match = isinstance(own, Unknown) or isinstance(port, Unknown) or str(own) == str(port)
        if command.program in ("vllm", NAME) and may_match:
            return command
    return None


def _without_declared(launch: Launch, tree: Tree, release: Release) -> Tree:
    """Take out the fields of the user's own classes. One that asks for some sampling becomes unknown."""
    if not launch.declared:
        return tree
    lacking = set(trl_keys.DATED) - trl_keys.defaults(GRPO, release).keys()
    for key in launch.declared & tree.keys() - (trl_keys.fields(GRPO) - lacking):
        leaf = _leaf(tree[key])
        asks = key in ATTEMPTS and (isinstance(leaf.value, Unknown) or asked(key, leaf.value).effective)
        unknown = leaf._replace(source=Unknown("a field of the script's own, and not TRL's"))
        tree = put(tree, key, unknown if asks else None)
    return tree


def _composed(launch: Launch, release: Release) -> tuple[Tree, tuple[str, ...]]:
    """The config after its overrides, and the keys whose values reach the parser as text."""
    extras = launch.base.get(EXTRAS)
    as_text = [EXTRAS] if isinstance(extras, Leaf) and isinstance(extras.value, str) else []
    tree = _with_extras_parsed(launch.base)
    for override in launch.overrides:
        whole = put(tree, override.name, None)  # on TRL's command line a mapping replaces the file's
        tree = _with_extras_parsed(override.apply(whole))
        if launch.form == "flags" and not override.prefix and not override.unknown:
            as_text.append(override.name)
    return _without_declared(launch, tree, release), tuple(as_text)


def _trainer(launch: Launch, tree: Tree, path: str) -> Trainer | None:
    """The trainer, if anything shows it. A config class is certain, and a script's name says less than a key."""
    by_entry = trl_keys.of_entry(launch.entry)
    by_keys = trl_keys.of_config(tree.keys(), partial(text_at, tree))
    if launch.entry.endswith("Config"):
        by_keys = None if by_entry else Trainer(launch.entry.removesuffix("Config"))
    named = by_keys or by_entry
    if path and (named is None or named.name in MODELLED):
        return Trainer(trainer_of(path))
    only_grpos = trl_keys.fields(GRPO) - trl_keys.fields(RLOO)
    return named or (Trainer(GRPO) if only_grpos & tree.keys() else None)


def _notes(trainer: Trainer | None, leaves: dict[str, Leaf]) -> Iterator[str]:
    if trainer and trainer.key and trainer.name not in MODELLED:
        key = trainer.key
        yield f"{key} is a key of TRL's {trainer.name} trainer. If it is your script's own, add '~{key}'."
    asks = any(key in leaves for key in (*SAMPLING, *REGEXES))
    if trainer is None and asks and "use_vllm" in leaves and leaves["use_vllm"].value:
        yield "No key names the trainer, so this is read as GRPO. For RLOO, pass --target trl/rloo-vllm."


def _extras(tree: Tree) -> Iterator[tuple[str, Leaf]]:
    entry = tree.get(EXTRAS)
    if isinstance(entry, Leaf):
        yield EXTRAS, entry
    if not isinstance(entry, dict):
        return
    yield EXTRAS, _leaf(entry)._replace(source={})
    for name, inner in entry.items():
        yield f"{EXTRAS}.{name}", checked(f"{EXTRAS}.{name}", _leaf(inner))


def _leaf(entry: Tree | Leaf) -> Leaf:
    """Read an entry as TRL does: with PyYAML alone, for which 8e-1 is text."""
    if isinstance(entry, dict):
        return next(map(_leaf, entry.values()), Leaf(None))._replace(source=plain(entry))
    from_file = entry.line and isinstance(entry.source, yaml.ScalarNode) and isinstance(entry.value, float)
    return entry._replace(source=yaml.safe_load(entry.source.value) if from_file else entry.value)


def _argument(key: str, leaf: Leaf, launch: Launch) -> Leaf:
    """Give text and flags their field's type, as argparse does. A Python call's values stay as they are."""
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
            raise leaf.error(f"{key}: invalid {kind.__name__} value: {shown(str(value))!r}") from None
    if True in SWITCHES.get(key, ()) and isinstance(value, str):
        if value.lower() not in _FLAGS:
            raise leaf.error(f"{key} is {shown(value)!r}; write true or false")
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
