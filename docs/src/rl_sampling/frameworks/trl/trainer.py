"""What TRL's trainer scores, and when it replays the sampler's kept set."""

from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl import engine
from rl_sampling.frameworks.trl.facts import Facts
from rl_sampling.frameworks.trl.guards import grammar_key, has_min_p
from rl_sampling.frameworks.trl.keys import CORRECTION
from rl_sampling.frameworks.trl.releases import Release
from rl_sampling.model.distribution import RAW, Distribution
from rl_sampling.model.filters import Temperature
from rl_sampling.model.values import Config, Params


def wants_replay(run: Run[Release, Facts], p: Params) -> bool:
    """Whether the trainer asks for the sampler's kept set. Only the named fields decide."""
    if not run.release.replays_in or run.path not in ("grpo-vllm", "async-grpo") or "top_p" not in p:
        return False
    filters = p.read("top_p", lambda x: x < 1.0) or p.read("top_k", lambda k: k > 0)
    is_able = engine.vllm_release(run).returns_kept_sets
    if run.path == "async-grpo":
        return bool(filters and is_able)
    wants = (filters or has_min_p(p)) and p.get(CORRECTION) and p.read("temperature", lambda t: t > 0)
    return bool(wants and is_able and engine.vllm_mode(run, p) in run.release.replays_in)


def require_replayed_grammar(run: Run[Release, Facts], p: Params, *, replays: bool) -> None:
    is_guarded = run.path == "grpo-vllm" and run.release.guards_more and p.get(CORRECTION)
    if is_guarded and not replays and (key := grammar_key(p)):
        message = (
            "Structured outputs with the vLLM importance sampling correction need the candidate set of each sampled "
            "token, which takes vLLM >= 0.28 and, in server mode, a server started with `--return-sampling-mask` "
            f"(and `--enable-scale-out` from vLLM 0.30). Alternatively, set `{CORRECTION}=False`."
        )
        p.refuse(key, message, "trl-guards")


def scored(run: Run[Release, Facts], p: Params, applied: Distribution, replays: bool) -> Distribution:
    if not run.release.scores_temperature:
        run.because("applied", "trl-unscored-temperature", "temperature")
        return RAW
    if run.release.checks_temperature and run.path != "async-grpo":
        p.require("temperature", lambda t: t > 0, "temperature must be positive", "greedy-in-trl")
    message = "the trainer divides the logits by temperature={0}, which yields NaN or raises: float division by zero"
    p.require("temperature", lambda t: t + 0.0 != 0, message, "greedy-in-trl")  # the sum raises on None and on text
    return applied.replayed(p["temperature"]) if replays else Distribution(Temperature(p["temperature"]))


def blame(run: Run[Release, Facts], config: Config, applied: Distribution) -> None:
    """Name the behaviour for each step that the trainer may lack, where nothing on the way has named one."""
    if "top_k" not in config and "top_k" not in run.keys:
        run.because("applied", "trl-defaults", "top_k")
    for name in applied.before_temperature.parameters:
        run.because("applied", "trl-penalties" if name in engine.PENALTIES else "trl-structured-outputs", name)
