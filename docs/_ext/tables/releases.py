"""The tables of releases and targets."""

from itertools import groupby

from rl_sampling import Rejected, engines, trace
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.distribution import asked
from rl_sampling.model.releases import Release, label
from rl_sampling.model.values import Config
from tables.parts import part, table, with_main

SAFE, REFUSED, WRONG = OUTCOMES = ("Safe", "Refused", "Silently wrong")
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
        words = ["all" if len(cell) == len(TRIALS) else ", ".join(cell) for cell in cells]
        rows.append([with_main(label(versions)), *words])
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
