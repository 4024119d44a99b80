"""TRL's settings that spoil training in ways that no distribution shows."""

from typing import Any

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl import engine
from rl_sampling.frameworks.trl.facts import Facts
from rl_sampling.frameworks.trl.keys import CORRECTION, EVALUATION, EXTRAS, SLEEP, WEIGHT_MODE
from rl_sampling.frameworks.trl.releases import COLOCATE, Release
from rl_sampling.model.behaviour import REMOVE, hazardous, keeping
from rl_sampling.model.hazard import Harm, Hazard
from rl_sampling.model.values import Config, Params

#: The keys of `generation_kwargs` that leave the distribution alone, but change which completions TRL gets or how it
#: reads them. Each has the values at which it does not.
RESHAPING: dict[str, dict[str, tuple[Any, ...]]] = {
    "vllm": {
        "n": (),
        "model": (),
        "prompt": (),
        "truncate_prompt_tokens": (None,),
        "logprob_token_ids": (None,),
        "echo": (False,),
        "stream": (False,),
        "return_token_ids": (True,),
        "return_tokens_as_token_ids": (True,),
    },
    "transformers": {
        "num_return_sequences": (None, 1),
        "return_dict_in_generate": (None, False),
        "stop_strings": (None,),
    },
}
#: The keys of `generation_kwargs` that carry a hazard, each with a value without it and one with it.
RISKY = {"seed": (None, 1), "logprobs": (0, 5)}
DROP = keeping({"{key}": REMOVE})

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
UNSYNCED_AFTER_SLEEP = hazardous(
    "trl-sleep-unsynced",
    "Sleep mode loses the weights within a step",
    Hazard(
        harm=Harm.WEIGHTS,
        what=f"With `{SLEEP}`, colocated vLLM has the trained weights only for a step's first generation. "
        "A second one, such as the rollout after an evaluation, samples without them.",
        instead=f"If you evaluate or generate twice in a step, set `{SLEEP}: false`.",
        feature="sleeps_through_sync",
    ),
    keeping({SLEEP: False}),
)
SHARED_SEED = hazardous(
    "trl-shared-seed",
    "A seed repeats a group's completions",
    Hazard(
        harm=Harm.REPEATS,
        what=f"Colocated vLLM gets each completion as a request of its own with this `seed` from `{EXTRAS}`, "
        "so a prompt's completions are identical and the gradient is 0.",
        instead="Remove it.",
        feature="passes_extras",
        source="trl.one-request-each",
    ),
    DROP,
)
LIKELIEST_LOGPROB = hazardous(
    "trl-likeliest-logprob",
    "The trainer gets the likeliest token's logprob",
    Hazard(
        harm=Harm.DATA,
        what=f"With `logprobs` above 0 in `{EXTRAS}`, GRPO takes the likeliest token's logprob for the sampled one's, "
        "so the importance weight collapses.",
        instead="Remove it.",
        feature="takes_first_logprob",
    ),
    DROP,
)
OTHER_END_TOKEN = hazardous(
    "trl-other-end-token",
    "Padding counts as completion",
    Hazard(
        harm=Harm.DATA,
        what=f"transformers pads a completion after an `eos_token_id` from `{EXTRAS}`. The trainer looks only for "
        "its own end token, so unless that is the padding token, it trains on the padding.",
        instead="Set the tokenizer's `eos_token` instead.",
        feature="passes_extras",
        source="trl.end-mask",
    ),
)
UNWEIGHTED_LIGER = hazardous(
    "trl-liger-loss",
    "The Liger loss drops the correction",
    Hazard(
        harm=Harm.CORRECTION,
        what=f"With the Liger loss, the weight of `{CORRECTION}` is logged and never reaches the loss.",
        instead="To have it, turn off `use_liger_loss` or `use_liger_kernel`.",
        feature="unweighted_by",
    ),
    keeping({"{key}": False}),
)
BEHAVIOURS = (
    STALE_AFTER_SLEEP,
    UNSYNCED_AFTER_SLEEP,
    SHARED_SEED,
    LIKELIEST_LOGPROB,
    OTHER_END_TOKEN,
    UNWEIGHTED_LIGER,
)


def require_plain_answer(run: Run[Release, Facts], p: Params) -> None:
    """Raise for a key that changes the engine's answer from the one that TRL expects."""
    extras, idle = p[EXTRAS], RESHAPING[engine.engine_of(run.path)]
    if _is_colocated(run, p):
        idle = idle | {"n": (1,)}
    changing = [name for name in extras if name in idle and extras[name] not in idle[name]]
    if run.path == "grpo-vllm" and run.release.corrects and not isinstance(extras.get("logprobs", 0), int):
        changing.append("logprobs")
    for name in changing:
        message = "This changes which completions TRL gets, or their form. What it then trains on is not modelled."
        raise Unsupported(message, f"{EXTRAS}.{name}", "trl-own-keys")


def of_sampling(run: Run[Release, Facts], p: Params) -> None:
    extras = p[EXTRAS]
    if _is_colocated(run, p) and p.get(SLEEP):
        run.hazard(STALE_AFTER_SLEEP, SLEEP)
        run.hazard(UNSYNCED_AFTER_SLEEP, SLEEP, as_note=p.get(EVALUATION) not in ("steps", "epoch"))
    if _is_colocated(run, p) and extras.get("seed") not in (None, -1):  # to vLLM, -1 is no seed
        run.hazard(SHARED_SEED, f"{EXTRAS}.seed")
    if run.path.endswith("-transformers") and extras.get("eos_token_id") is not None:
        run.hazard(OTHER_END_TOKEN, f"{EXTRAS}.eos_token_id", as_note=True)


def of_logprobs(run: Run[Release, Facts], p: Params, config: Config) -> None:
    """Record the hazards of a run that reads vLLM's logprobs."""
    if p[EXTRAS].get("logprobs"):
        run.hazard(LIKELIEST_LOGPROB, f"{EXTRAS}.logprobs")
    if (key := liger_key(run, p)) and p.get(CORRECTION):
        run.hazard(UNWEIGHTED_LIGER, key, as_note=CORRECTION not in config and WEIGHT_MODE not in config)


def liger_key(run: Run[Release, Facts], p: Params) -> str:
    """Name the key that selects a Liger loss which leaves the importance weight out, if one does."""
    deciding = next((key for key in run.release.unweighted_by if p.get(key) is not None), "")
    return deciding if p.get(deciding) else ""


def _is_colocated(run: Run[Release, Facts], p: Params) -> bool:
    return engine.engine_of(run.path) == "vllm" and engine.vllm_mode(run, p) == COLOCATE
