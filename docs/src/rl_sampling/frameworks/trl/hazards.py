"""TRL's settings that spoil training in ways that no distribution shows."""

from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl import engine
from rl_sampling.frameworks.trl.facts import Facts
from rl_sampling.frameworks.trl.keys import SLEEP
from rl_sampling.frameworks.trl.releases import COLOCATE, Release
from rl_sampling.model.behaviour import hazardous, keeping
from rl_sampling.model.hazard import Harm, Hazard
from rl_sampling.model.values import Params

STALE_AFTER_SLEEP = hazardous(
    "trl-sleep-mode",
    "Sleep mode undoes the weight sync",
    Hazard(
        harm=Harm.WEIGHTS,
        what=f"With `{SLEEP}`, colocated vLLM reloads the starting checkpoint after each weight sync, "
        "so it never samples from the trained weights.",
        instead=f"Set `{SLEEP}: false`.",
        feature="reloads_checkpoint",
    ),
    keeping({SLEEP: False}),
)
BEHAVIOURS = (STALE_AFTER_SLEEP,)


def record(run: Run[Release, Facts], p: Params) -> None:
    if engine.engine_of(run.path) == "vllm" and engine.vllm_mode(run, p) == COLOCATE and p.get(SLEEP):
        run.hazard(STALE_AFTER_SLEEP, SLEEP)
