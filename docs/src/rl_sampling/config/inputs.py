"""From the command's arguments to launches: which files, and which framework."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rl_sampling.config import nemo_rl, trl, verl
from rl_sampling.config.document import Tree
from rl_sampling.config.inheritance import Files
from rl_sampling.config.launch import Launch
from rl_sampling.config.overrides import Override
from rl_sampling.errors import Unreadable
from rl_sampling.parameters import PARAMETERS

#: Each has `recognises`, `parents`, `read` and `fits`.
#: NeMo-RL's is last, since any file with YAML parents looks like its own.
READERS = {"verl": verl, "trl": trl, "nemo-rl": nemo_rl}
ASK = "cannot tell which framework this is for; pass --target nemo-rl, --target trl or --target verl"


def configs_in(folder: Path) -> Iterator[Path]:
    """The YAML files below a folder. Of the hidden folders, only Hydra's is entered."""
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name == ".hydra" or not name.startswith("."))
        paths = (Path(root, name) for name in sorted(names) if name.endswith((".yaml", ".yml")))
        yield from (path for path in paths if path.is_file() or not path.exists())


def launch_of(files: Files, path: Path | None, overrides: Sequence[Override], asked: str) -> Launch:
    """The launch that a config file describes. `asked` is the framework in `--target`, if any.

    A file of no known framework gives a launch with none.
    """
    own = files.own(path) if path else {}
    if not isinstance(own, dict):
        raise own.error("a config must be a mapping of keys to values")
    shown = _framework(own, overrides)
    if asked and shown and shown != asked:
        raise Unreadable(path or "--target", f"this is a {shown} config, but --target names {asked}")
    framework = asked or shown
    if not framework and (not path or any(key in own for key in (*PARAMETERS, trl.EXTRAS, "num_generations"))):
        raise Unreadable(path or "no file was given", ASK)
    if path is None:
        if framework == "nemo-rl":
            raise Unreadable("--target nemo-rl", "give the config file that the launch would use")
        return Launch(framework, overrides=tuple(overrides))
    base = files.inherited(path, READERS[framework].parents) if framework else own
    # The frameworks' defaults would make an empty file, or for verl any YAML file, look like a config.
    is_other = base.keys().isdisjoint(verl.SECTIONS) if base and framework == "verl" else not base and not overrides
    if is_other and not _framework(own, ()):
        framework = ""
    return Launch(framework, str(path), base=base, lineage=tuple(files.lineage(path)), overrides=tuple(overrides))


def _framework(own: Tree, overrides: Sequence[Override]) -> str:
    by_overrides = "verl" if any(override.name.startswith("actor_rollout_ref") for override in overrides) else ""
    return next((name for name, reader in READERS.items() if reader.recognises(own)), by_overrides)


def hydra_config(name: str | None, folder: Path | None) -> Path | None:
    """The file behind Hydra's `--config-name`, unless it is one of verl's own."""
    stem = (name or verl.OWN_CONFIGS[0]).removesuffix(".yaml")
    file = (folder or Path()) / f"{stem}.yaml"
    if stem in verl.OWN_CONFIGS and not (folder and file.is_file()):
        return None
    if not file.is_file():
        raise Unreadable(file, "--config-name names no file here; give --config-path as an absolute path")
    return file
