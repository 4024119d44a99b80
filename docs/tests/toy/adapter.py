"""Toy samples with vLLM. Its trainer always has the temperature, and from 2.0 also top-p."""

from typing import Any

from rl_sampling.frameworks.run import Run
from rl_sampling.model.filters import Temperature
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import Config, pick

from .facts import Facts
from .keys import DEFAULTS
from .releases import Release

PATHS = ("vllm",)


def paths(release: Release) -> tuple[str, ...]:
    return PATHS


def facts_of(config: Config) -> Facts:
    return Facts()


def infer_path(release: Release, config: Config, facts: Facts) -> str:
    return "vllm"


def stray(release: Release, keys: tuple[str, ...], config: Config, facts: Facts) -> str | None:
    return None


def request(run: Run[Release, Facts], config: Config, greedy: bool) -> dict[str, Any]:
    return DEFAULTS | pick(config, *DEFAULTS)


def trace(run: Run[Release, Facts], config: Config) -> Trace:
    sent = request(run, config, greedy=False)
    applied = run.sample("vllm", sent)
    if run.validation or not run.facts.trains:
        return run.trace(config, "vllm", sent, applied)
    scored = applied if run.release.trainer_filters else applied.only(Temperature)
    run.compare_scored(applied, scored, "toy-unscored-filter")
    return run.trace(config, "vllm", sent, applied, run.reported("vllm", applied, "processed_logprobs"), scored)
