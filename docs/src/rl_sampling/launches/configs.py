"""Tell which framework a config file is for, and load it as that framework does."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import FRAMEWORKS, IN_TURN
from rl_sampling.launches import others
from rl_sampling.read import hydra_defaults, wandb
from rl_sampling.read.document import Tree
from rl_sampling.read.inheritance import Composed, Files
from rl_sampling.read.kinds import start_of
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override
from rl_sampling.read.strays import TELLING

*_OTHERS, _LAST = (f"--target {name}" for name in FRAMEWORKS)
ASK = f"cannot tell which framework this is for; pass {', '.join(_OTHERS)} or {_LAST}"
#: A file with one of these at its top level is some framework's config, even if nothing says whose.
_HINTS = TELLING.union(*(framework.signs.hints for framework in IN_TURN))
_HYDRA_CONFIGS = [name for framework in IN_TURN for name in framework.signs.hydra_configs]
_TRAINING_KEYS = [key for framework in IN_TURN for key in framework.signs.training_keys]
#: Words of which a config for reinforcement learning has one, in its text or in the end of its path.
_ABOUT_RL = re.compile(
    rb"(?i)reward|rollout|advantage|policy|reinforce"
    rb"|(?<![a-z])(rl|rlhf|rlvr|rloo|ppo|[dg][ars]po|kl|beta|actor)(?![a-z0-9])"
)
#: Words that name a job which samples and does not train.
_OTHER_JOB = re.compile(r"(?i)(?<![a-z])(filter(ing)?|eval(s|uations?)?|infer(ence)?|generat(e|ion))(?![a-z])")


def launch_of(files: Files, path: Path | None, overrides: Sequence[Override], asked: str) -> Launch:
    """Give the launch that a config file describes. `asked` is the framework in `--target`, if any.

    A file of no known framework gives a launch with none.
    """
    if other := others.of_config(files, path, overrides):
        return other
    if path is None:
        return _without_file(overrides, asked)
    own = files.mapping(path)
    is_saved = wandb.is_saved(own)
    if is_saved:
        own = wandb.unwrapped(own)
    framework = _agreed(asked, framework_of(own, overrides) or _framework_of_parents(files, path, own), path)
    if not framework and not _HINTS.isdisjoint(own):
        raise Unreadable(path, ASK)

    composed = Composed(own, [path], list(overrides))
    if framework and not is_saved:
        composed = FRAMEWORKS[framework].reader.load(files, path, overrides)
    if framework and not _may_be_config(framework, composed) and not framework_of(own, ()):
        framework = ""
    tree, lineage, overrides = composed
    return Launch(framework, str(path), base=tree, lineage=tuple(lineage), overrides=tuple(overrides))


def is_unrelated(files: Files, path: Path) -> bool:
    """Whether a config that was found in a folder has nothing to do with training on samples."""
    if other := others.of_config(files, path, ()):
        return not other.other
    own = files.mapping(path)
    if wandb.is_saved(own) or "defaults" in own:
        return False
    place = "/".join(path.parts[-3:])
    is_for_another_job = _OTHER_JOB.search(place) and own.keys().isdisjoint(_TRAINING_KEYS)
    if framework := framework_of(own, ()):
        return bool(FRAMEWORKS[framework].signs.training_keys and is_for_another_job)
    if own.keys() <= _HINTS:  # nothing says that it is another program's
        return False
    return not is_about_rl(path) or bool(is_for_another_job and not _HINTS.isdisjoint(own))


def is_about_rl(path: Path) -> bool:
    place = "/".join(path.parts[-3:])
    return _ABOUT_RL.search(place.encode(errors="replace") + b"\n" + start_of(path)) is not None


def _without_file(overrides: Sequence[Override], asked: str) -> Launch:
    framework = _agreed(asked, framework_of({}, overrides), "--target")
    if not framework:
        raise Unreadable("no file was given", ASK)
    if FRAMEWORKS[framework].signs.needs_file:
        raise Unreadable(f"--target {framework}", "give the config file that the launch would use")
    return Launch(framework, overrides=tuple(overrides))


def _agreed(asked: str, shown: str, source: Path | str) -> str:
    if asked and shown and shown != asked:
        raise Unreadable(source, f"this is a {shown} config, but --target names {asked}")
    return asked or shown


def _may_be_config(framework: str, composed: Composed) -> bool:
    """Whether a file sets anything of a framework's. Its defaults would make any file look like a config."""
    top_level = FRAMEWORKS[framework].signs.top_level
    if composed.tree and top_level:
        return not composed.tree.keys().isdisjoint(top_level)
    return bool(composed.tree or composed.overrides)


def framework_of(own: Tree, overrides: Sequence[Override]) -> str:
    """Name the framework that a file's own keys show, or else the overrides. It is empty if neither does."""
    for framework in IN_TURN:
        if framework.reader.recognises(own):
            return framework.name
    for framework in IN_TURN:
        if any(override.name.startswith(framework.signs.own_sections) for override in overrides):
            return framework.name
    return ""


def _framework_of_parents(files: Files, path: Path, own: Tree) -> str:
    """Name the framework that the files in a Hydra `defaults` list show. Many other programs use Hydra too."""
    if "defaults" in own:
        with suppress(Unreadable):
            tree, lineage, _ = hydra_defaults.compose(files, path, (), _HYDRA_CONFIGS)
            shown = (framework_of(each, ()) for each in (tree, *map(files.mapping, lineage)))
            return next(filter(None, shown), "")
    return ""


def hydra_config(name: str | None, folder: Path | None) -> Path | None:
    """Find the file behind Hydra's `--config-name`, unless it is one that a framework ships."""
    stem = (name or _HYDRA_CONFIGS[0]).removesuffix(".yaml")
    file = (folder or Path()) / f"{stem}.yaml"
    if stem in _HYDRA_CONFIGS and not (folder and file.is_file()):
        return None
    if not file.is_file():
        raise Unreadable(file, "--config-name names no file here; give --config-path as an absolute path")
    return file
