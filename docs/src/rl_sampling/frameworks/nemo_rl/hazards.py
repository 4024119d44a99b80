"""NeMo-RL's settings that spoil training in ways that no distribution shows."""

from rl_sampling.frameworks.nemo_rl.facts import Facts
from rl_sampling.frameworks.nemo_rl.keys import ASYNC, IN_FLIGHT, PREFIX_CACHE, RECOMPUTE, backend_of
from rl_sampling.frameworks.nemo_rl.releases import Release
from rl_sampling.frameworks.run import Run
from rl_sampling.model.behaviour import REMOVE, hazardous, keeping
from rl_sampling.model.hazard import Harm, Hazard
from rl_sampling.model.values import Config

STALE_CACHE = hazardous(
    "stale-prefix-cache",
    "Async GRPO keeps vLLM's prefix cache",
    Hazard(
        harm=Harm.WEIGHTS,
        what="Async GRPO keeps vLLM's prefix cache when it updates the weights, "
        "so prompts that share a prefix may go on from what older weights computed.",
        instead="To clear it, set `recompute_kv_cache_after_weight_updates` under `grpo.async_grpo` "
        "and, up to 0.7.0, `in_flight_weight_updates` too.",
        feature="async_grpo",
        source="nemo-rl.stale-cache",
    ),
)
GYM_SEED = hazardous(
    "gym-seed",
    "A seed in Gym's requests repeats a group's completions",
    Hazard(
        harm=Harm.REPEATS,
        what="A `seed` in Gym's `extra_body` or `sampling_overrides` goes into every request to vLLM, "
        "so a group's completions are the same.",
        instead="Remove it.",
        feature="has_gym",
        source="gym.seed",
    ),
    keeping({"{key}": REMOVE}),
)
BEHAVIOURS = (STALE_CACHE, GYM_SEED)


def record(run: Run[Release, Facts], p: Config, sent: Config) -> None:
    if run.path == "vllm-http" and sent.get("seed") not in (None, -1):
        run.hazard(GYM_SEED, run.keys["seed"])
    if run.facts.launcher == "grpo" and backend_of(run.path) == "vllm" and _keeps_cache(run.release, p):
        run.hazard(STALE_CACHE, ASYNC, as_note=True)


def _keeps_cache(release: Release, p: Config) -> bool:
    is_cleared = p.get(RECOMPUTE) and (p.get(IN_FLIGHT) or release.clears_cache_at_rest)
    is_off = release.reads_prefix_caching and p.get(PREFIX_CACHE) is False
    return bool(p.get(ASYNC)) and not (is_cleared or is_off)
