"""The tables of releases and targets."""

from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any

from citations import mark
from rl_sampling import Rejected, engines, trace
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.distribution import asked
from rl_sampling.model.releases import Feature, Release, label
from rl_sampling.model.values import Config, spell
from tables.parts import part, table, with_main

SAFE, REFUSED, WRONG = OUTCOMES = ("Safe", "Refused", "Silently wrong")
#: The published headings of "What changed" that now read otherwise, by the release that their range starts with.
OLD_HEADINGS = {
    "NeMo-RL 7ea279ab": "nemo-rl-main-7ea279ab",
    "TRL 1.0.0": "trl-1.0.0-to-1.2.0",
    "TRL 1.11.0": "trl-1.11.0-to-1.13.0",
    "TRL 1.15.0": "trl-1.15.0-to-1.16.0",
}
TRIALS: dict[str, Config] = {
    "defaults": {},
    "temperature": {"temperature": 0.8},
    "top-k": {"top_k": 20},
    "top-p": {"top_p": 0.9},
    "both filters": {"top_k": 20, "top_p": 0.9},
    "penalty": {"repetition_penalty": 1.1},
}


def _outcome(target: str, trial: Config) -> str:
    try:
        t = trace(target, trial)
    except Rejected:
        return REFUSED
    wanted = {key: value for name in trial for key, value in asked(name, trial[name]).parameters.items()}
    return SAFE if t.on_policy and wanted.items() <= t.applied.parameters.items() else WRONG


def _by_range(framework: str, path: str) -> str:
    """Each trial's outcome on one path. Neighbouring releases with equal outcomes share a row."""
    module = FRAMEWORKS[framework]

    def outcomes(releases: list[Release]) -> dict[str, str]:
        return {name: _outcome(f"{framework}/{path}@{releases[-1]}", trial) for name, trial in TRIALS.items()}

    rows = []
    for found, ranges in groupby(
        (each for each in module.releases.ranges() if path in module.adapter.paths(each[0])), outcomes
    ):
        versions = [release.version for releases in ranges for release in releases]
        cells = [[name for name in found if found[name] == outcome] for outcome in OUTCOMES]
        rows.append([label(versions), *("all" if len(cell) == len(TRIALS) else ", ".join(cell) for cell in cells)])
    return table(["Releases", *OUTCOMES], rows)


@part
def nemo_rl_on_vllm() -> str:
    return _by_range("nemo-rl", "vllm")


@part
def nemo_rl_on_megatron() -> str:
    return _by_range("nemo-rl", "megatron")


@part
def trl_on_vllm() -> str:
    return _by_range("trl", "grpo-vllm")


@part
def trl_on_transformers() -> str:
    return _by_range("trl", "grpo-transformers")


@part
def verl_on_vllm() -> str:
    return _by_range("verl", "vllm")


@part
def release_changes() -> str:
    sections = []
    for framework, module in FRAMEWORKS.items():
        ranges, name = module.releases.ranges(), SYSTEMS[framework].name
        first = f"The first range is {label([release.version for release in ranges[0]])}."
        sections += [f"## {name}", first]
        for (before, *_), releases in pairwise(ranges):
            changes = "\n".join(f"- {change}" for change in _changes(before, releases[0]))
            heading = f"{name} {label([release.version for release in releases])}"
            sections += [*_old_anchors(f"{name} {releases[0]}"), with_main(f"### {heading}"), changes]
    return "\n\n".join(sections)


def _old_anchors(first: str) -> list[str]:
    """Keep the addresses of a heading that has changed, in Sphinx's form and in GitHub's."""
    slug = OLD_HEADINGS.get(first, "")
    forms = dict.fromkeys((slug.replace(".", "-"), slug.replace(".", "")))
    return ["".join(f'<a id="{form}"></a>' for form in forms)] if slug else []


def _changes(before: Release, after: Release) -> Iterator[str]:
    features: dict[str, Feature[Any]] = type(after).features()
    for name, feature in features.items():
        value = getattr(after, name)
        if value == getattr(before, name):
            continue
        if isinstance(value, bool):
            yield f"{'' if value else '**No longer:** '}{feature.about.rstrip('.')}.{mark(feature.source)}"
        else:
            yield f"{feature.about}: {_shown(value)}.{mark(feature.source)}"


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(
            f"{SYSTEMS[key].name if key in SYSTEMS else key} {_newest(each)}" for key, each in value.items()
        )
    if isinstance(value, tuple):
        return ", ".join(map(_shown, value)) or "none"
    if value in ("", None):
        return "None" if value is None else "none"
    return f'"{value}"' if " " in str(value) else f"`{spell(value)}`"


def _newest(versions: Any) -> str:
    return str(versions[-1] if isinstance(versions, tuple) else versions)


@part
def versions() -> str:
    names = [f"{SYSTEMS[key].name} {label(module.releases.VERSIONS)}" for key, module in FRAMEWORKS.items()]
    names += [f"{SYSTEMS[key].name} {SYSTEMS[key].versions[0]}" for key in engines.ENGINES]
    return with_main(f"Versions: {'; '.join(names)}.")


@part
def targets() -> str:
    rows = []
    for framework, module in FRAMEWORKS.items():
        releases = [module.releases(version) for version in module.releases.VERSIONS]
        spans = {
            path: label([each.version for each in releases if path in module.adapter.paths(each)])
            for path in module.adapter.PATHS
        }
        for span in dict.fromkeys(spans.values()):
            rows.append([f"`{framework}`", " ".join(f"`{path}`" for path in spans if spans[path] == span), span])
    return table(["Framework", "Paths", "Releases"], rows)
