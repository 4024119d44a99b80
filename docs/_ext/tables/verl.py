"""verl's tables."""

from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from typing import Any

from rl_sampling import Rejected, trace
from rl_sampling.frameworks import verl
from rl_sampling.frameworks.verl import adapter
from rl_sampling.frameworks.verl.keys import CORRECTION
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.releases import label
from rl_sampling.model.values import Config
from tables.parts import part, table


def _by_release(cells: Callable[[str], list[str]]) -> list[list[str]]:
    """One row for each run of releases that have the same cells."""
    return [[label(list(versions)), *row] for row, versions in groupby(verl.FRAMEWORK.releases.VERSIONS, cells)]


@part
def verl_releases() -> str:
    values = {"temperature": 0.8, "top_p": 0.9, "top_k": 20, "repetition_penalty": 1.2}

    def cell(version: str, key: str, value: Any) -> str:
        try:
            run = trace(f"verl/vllm@{version}", {key: value})
        except Rejected:
            return "raises"
        return "no effect" if not run.applied.effective else "both" if run.scored == run.applied else "engine only"

    rows = _by_release(lambda version: [cell(version, key, value) for key, value in values.items()])
    return table(["Releases", *(f"`{key}`" for key in values)], rows)


@part
def verl_logprobs() -> str:
    def cells(version: str) -> list[str]:
        def reported(engine: str, config: Config) -> str:
            distribution = trace(f"verl/{engine}@{version}", {"temperature": 0.8, "top_p": 0.9} | dict(config)).reported
            return "" if distribution is None else " and ".join(distribution.parameters).replace("_", "-") or "neither"

        paths = adapter.paths(Release(version))
        on_request = [
            reported(path, {"calculate_log_probs": True}) if path in paths else "" for path in ("vllm", "sglang")
        ]
        kept = "never" if not on_request[0] else "on request" if not reported("vllm", {}) else "by default"
        is_forced = reported("vllm", {"calculate_log_probs": False})
        return ["always" if is_forced else kept, *(text or "(not kept)" for text in on_request)]

    return table(["Releases", "Kept", "vLLM's include", "SGLang's include"], _by_release(cells))


@part
def verl_corrections() -> str:
    switches: list[tuple[str, Config, str]] = [
        (
            "`algorithm.rollout_is`, with `rollout_is_threshold`",
            {"algorithm.rollout_is": True, "algorithm.rollout_is_threshold": 2.0},
            "multiplies the loss by the weight",
        ),
        ("`rollout_is`", {f"{CORRECTION}rollout_is": "token"}, "multiplies the loss by the weight"),
        ("`rollout_rs`", {f"{CORRECTION}rollout_rs": "token_k1"}, "masks what has a weight far from 1"),
        (
            "`rollout_token_veto_threshold`",
            {f"{CORRECTION}rollout_token_veto_threshold": 1e-4},
            "masks a response that has one tiny weight",
        ),
        ("`bypass_mode`", {f"{CORRECTION}bypass_mode": True}, "makes the weight PPO's own ratio"),
    ]

    def works(version: str, config: Config) -> bool:
        with suppress(Rejected):
            return trace(f"verl/vllm@{version}", {"calculate_log_probs": True, **config}).weighted
        return False

    rows = [
        [name, label([version for version in verl.FRAMEWORK.releases.VERSIONS if works(version, config)]), effect]
        for name, config, effect in switches
    ]
    return table(["Switch", "Releases", "What it does"], rows)
