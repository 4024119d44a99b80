"""From the command's arguments to launches: which files, and which framework."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rl_sampling.config import hydra_defaults, nemo_rl, trl, verl, wandb
from rl_sampling.config.document import SeveralDocuments, Tree
from rl_sampling.config.folders import kind_of
from rl_sampling.config.inheritance import Files
from rl_sampling.config.launch import Launch
from rl_sampling.config.overrides import Override
from rl_sampling.config.strays import TELLING, sampling_values
from rl_sampling.errors import Unreadable

#: Each has `recognises`, `parents`, `read` and `fits`.
#: NeMo-RL's is last, since any file with YAML parents looks like its own.
READERS = {"verl": verl, "trl": trl, "nemo-rl": nemo_rl}
DUMPS = (".jsonl", ".npz")
NO_SUCH_OPTION = "no such option; write a setting as KEY=VALUE, or see --help"
ASK = "cannot tell which framework this is for; pass --target nemo-rl, --target trl or --target verl"


class Given(NamedTuple):
    """What the command line says about every file."""

    #: The framework in `--target`, if any.
    framework: str = ""
    #: All that a script gets as "$@".
    words: Sequence[str] = ()
    #: Those of them that are overrides or TRL's flags.
    overrides: Sequence[Override] = ()
    #: The first flag, if there is any.
    flag: str = ""
    #: The file in `--config`, where a script takes it.
    config: Path | None = None
    config_name: str = ""


def launches(files: Files, path: Path | None, given: Given, named: bool = True) -> list[Launch]:
    """The launches in a file. `named` is false for one that was found in a folder, among other files."""
    kind = kind_of(path) if path else "yaml"
    if path and kind in ("shell", "python"):
        from rl_sampling.config import scripts  # imported only when used

        return scripts.launches(files, path, kind == "python", given, named)
    if path and path.suffix in DUMPS:
        raise Unreadable(path, "this is not a config; for logged logprobs, use `rl-sampling diagnose`")
    if path and not named and _is_other(files, path):
        return [] if kind == "json" else [Launch("", str(path))]
    if given.flag and framework_of(files.mapping(path) if path else {}, given.overrides) not in ("", "trl"):
        raise Unreadable(given.flag, NO_SUCH_OPTION)
    launch = launch_of(files, path, given.overrides, "trl" if given.flag else given.framework)
    return [replace(launch, config_name=given.config_name, form="flags" if given.flag else launch.form)]


def with_flags(files: Files, launch: Launch, given: Given) -> Launch:
    """A TRL launch with the command line's config file and flags."""
    own = launch_of(files, given.config, given.overrides, "trl")
    return replace(launch, base=own.base, lineage=own.lineage, overrides=own.overrides, form="flags")


def _is_other(files: Files, path: Path) -> bool:
    """Whether a file in a folder is plainly no config: a list, a manifest of several documents, or JSON data."""
    try:
        own = files.own(path)
    except SeveralDocuments as several:
        trees = (each for each in several.documents if isinstance(each, dict))
        return not any(framework_of(tree, ()) or any(sampling_values(tree)) for tree in trees)
    except Unreadable:
        return path.suffix == ".json"
    return not isinstance(own, dict) or (path.suffix == ".json" and not framework_of(own, ()))


def launch_of(files: Files, path: Path | None, overrides: Sequence[Override], asked: str) -> Launch:
    """The launch that a config file describes. `asked` is the framework in `--target`, if any.

    A file of no known framework gives a launch with none.
    """
    own = files.mapping(path) if path else {}
    is_saved = wandb.is_saved(own)
    own = wandb.unwrapped(own) if is_saved else own
    shown = framework_of(own, overrides) or (_framework_of_parents(files, path) if path and "defaults" in own else "")
    if asked and shown and shown != asked:
        raise Unreadable(path or "--target", f"this is a {shown} config, but --target names {asked}")
    framework = asked or shown
    if not framework and (not path or any(key in own for key in (*TELLING, trl.EXTRAS, "num_generations"))):
        raise Unreadable(path or "no file was given", ASK)
    if path is None:
        if framework == "nemo-rl":
            raise Unreadable("--target nemo-rl", "give the config file that the launch would use")
        return Launch(framework, overrides=tuple(overrides))
    base, lineage = own, [path]
    if framework == "verl" and not is_saved:
        base, lineage, overrides = hydra_defaults.compose(files, path, overrides, verl.OWN_CONFIGS)
    elif framework and not is_saved:
        base, lineage = files.inherited(path, READERS[framework].parents), files.lineage(path)
    # The frameworks' defaults would make an empty file, or for verl any YAML file, look like a config.
    is_other = base.keys().isdisjoint(verl.SECTIONS) if base and framework == "verl" else not base and not overrides
    if is_other and not framework_of(own, ()):
        framework = ""
    return Launch(framework, str(path), base=base, lineage=tuple(lineage), overrides=tuple(overrides))


def framework_of(own: Tree, overrides: Sequence[Override]) -> str:
    by_overrides = "verl" if any(override.name.startswith("actor_rollout_ref") for override in overrides) else ""
    return next((name for name, reader in READERS.items() if reader.recognises(own)), by_overrides)


def _framework_of_parents(files: Files, path: Path) -> str:
    """For a file with Hydra's `defaults` list and no telling key of its own. Many other programs use Hydra too."""
    with suppress(Unreadable):
        tree, lineage, _ = hydra_defaults.compose(files, path, (), verl.OWN_CONFIGS)
        shown = (framework_of(each, ()) for each in (tree, *map(files.mapping, lineage)))
        return next(filter(None, shown), "")
    return ""


def hydra_config(name: str | None, folder: Path | None) -> Path | None:
    """The file behind Hydra's `--config-name`, unless it is one of verl's own."""
    stem = (name or verl.OWN_CONFIGS[0]).removesuffix(".yaml")
    file = (folder or Path()) / f"{stem}.yaml"
    if stem in verl.OWN_CONFIGS and not (folder and file.is_file()):
        return None
    if not file.is_file():
        raise Unreadable(file, "--config-name names no file here; give --config-path as an absolute path")
    return file
