"""verl. A key is one under `actor_rollout_ref.rollout`, or is named as `actor.strategy` or `trainer.val_only`."""

from typing import Any

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks import variables
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.verl import engine, hazards, hf_rollout, trainer
from rl_sampling.frameworks.verl.engine import Way, way_of
from rl_sampling.frameworks.verl.facts import Facts
from rl_sampling.frameworks.verl.guards import UNEXPECTED, accepted, misplaced, unexpected
from rl_sampling.frameworks.verl.keys import rollout_section
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.distribution import RAW, Distribution
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import Config, Params

PATHS = ("vllm", "sglang", "trtllm", hf_rollout.PATH)
ENGINE_MODE = "engine_kwargs.vllm.logprobs_mode"
#: The entry points that were read, besides `main_ppo`.
ENTRIES = ("dapo", "one-step-off", "fully-async", "generation", "generation-server")


def paths(release: Release) -> tuple[str, ...]:
    own = {"sglang": release.has_sglang, "trtllm": release.has_trtllm, hf_rollout.PATH: release.has_hf_rollout}
    return tuple(path for path in PATHS if own.get(path, True))


def facts_of(config: Config) -> Facts:
    return Facts()


def infer_path(release: Release, config: Config, facts: Facts) -> str:
    name = str(config.get("name", "vllm"))
    return "sglang" if name == "sglang_async" and release.has_sglang_alias else name


def stray(release: Release, keys: tuple[str, ...], config: Config, facts: Facts) -> str | None:
    """The error for a key that nothing reads, given the keys that lead to it. None where it is accepted."""
    rollout = rollout_section(facts.entry)
    name, depth = ".".join(keys), rollout.count(".") + 1
    if ".".join(keys[:depth]) == rollout and "." in "".join(keys[depth : depth + 1]):  # it is no field's name
        return UNEXPECTED.format("RolloutConfig", keys[depth]) if release.has_config_class else None
    if name.startswith(f"{rollout}."):
        key = name.removeprefix(f"{rollout}.")
        return unexpected(release, key, config) or misplaced(release, key, config)
    is_worker = name.startswith("actor_rollout_ref.")
    return misplaced(release, name.removeprefix("actor_rollout_ref."), config) if is_worker else None


def has_entry(release: Release, entry: str) -> bool:
    """Whether the release has an entry point. One that comes with a recipe is not known to be lacking."""
    own = {"generation": release.has_generation_script, "generation-server": release.has_generation_server}
    return own.get(entry, True)


def validates_first(release: Release, config: Config) -> bool:
    return bool(config.get("trainer.val_before_train", True) or not release.has_val_before_train)


def trains(release: Release, config: Config, facts: Facts) -> bool:
    """Whether the run trains. `val_only` ends it after the validation before training, if that one runs."""
    stops = release.has_val_only and config.get("trainer.val_only") and validates_first(release, config)
    return not (facts.only_generates or (stops and facts.entry != "fully-async"))


def validates(release: Release, config: Config, facts: Facts) -> bool:
    frequency = config.get("trainer.test_freq", -1)
    validates_later = release.validates_at_end or not isinstance(frequency, int | float) or frequency > 0
    return (validates_first(release, config) or validates_later) and not facts.only_generates


def request(run: Run[Release, Facts], config: Config, greedy: bool) -> dict[str, Any]:
    p = _launched(run, config)
    return _sent(run, p, way_of(run.release, p, run.facts), greedy)


def trace(run: Run[Release, Facts], config: Config) -> Trace:
    p = _launched(run, config)
    # A run with one phase gives that one's trace, whichever is asked for.
    if not validates(run.release, p, run.facts):
        run.validation = False
    elif not trains(run.release, p, run.facts):
        run.validation = True
        run.notes.append("The run stops after its first validation, so what is sent is that validation's request.")
    way = way_of(run.release, p, run.facts)
    sent = _sent(run, p, way, greedy=False)
    if run.path == hf_rollout.PATH:
        sampler, applied = hf_rollout.ENGINE, hf_rollout.sample(run, sent)
    else:
        sampler, applied = run.path, run.sample(run.path, sent)
        _require_harmless(run, p, way, applied)
    if run.validation or not trains(run.release, p, run.facts):
        return run.trace(p, sampler, sent, applied)
    if p.get("algorithm.adv_estimator") == "remax" and way != "sync" and not run.release.has_greedy_baseline:
        what = f"ReMax asks for a greedy baseline, but the engine samples it from [{applied}]."
        run.because("sent", "do-sample-is-ignored", "", key="algorithm.adv_estimator", what=what)
    trainer.require_covered(run, p)
    scored = trainer.scored(run, p, applied)
    reported = None if run.path == hf_rollout.PATH else _reported(run, p, way, applied, scored)
    trainer.score_teachers(run, p)
    weighted = trainer.weighted(run, p, reported, scored)
    hazards.record(run, p, way)
    by_sequence = trainer.weighs_sequences(run.release, p)
    return run.trace(p, sampler, sent, applied, reported, scored, weighted=weighted, by_sequence=by_sequence)


def _launched(run: Run[Release, Facts], config: Config) -> Params:
    release, entry = run.release, run.facts.entry
    if entry and not has_entry(release, entry):
        raise Unsupported("This entry point does not run on this release.", behaviour="verl-entry-points")
    if entry and entry not in ENTRIES:
        message = f"No adapter covers the entry point {entry}, whose own code may sample or score in another way."
        raise Unsupported(message, behaviour="verl-entry-points")
    if name := run.facts.config_not_found:
        message = f"The launch takes its defaults from {name}.yaml, which was not found in a checkout."
        raise Unsupported(message, behaviour="verl-entry-points")
    return accepted(release, config)


def _sent(run: Run[Release, Facts], p: Params, way: Way, greedy: bool) -> dict[str, Any]:
    if run.path == hf_rollout.PATH:
        sent = hf_rollout.request(run, p, greedy)
    elif way == "chat":
        if run.facts.only_generates and p["temperature"] == 0 and p.get("n", 1) != 1:
            p.refuse("n", "When temperature=0, n_samples must be 1.", "verl-entry-points")
        sent = engine.chat(run, p)
    elif way == "sync":
        sent = engine.synchronous(run, p, greedy)
    else:
        sent = engine.agent_loop(run, p, greedy)
    engine.explain_the_rest(run, p, sent)
    return sent


def _require_harmless(run: Run[Release, Facts], p: Config, way: Way, applied: Distribution) -> None:
    """Raise unless the engine's own arguments are harmless. Only a chat request reads its generation config."""
    section = f"engine_kwargs.{run.path}"
    arguments = {key.removeprefix(f"{section}."): value for key, value in p.items() if key.startswith(f"{section}.")}
    unused = () if way == "chat" else ("generation_config", "override_generation_config.")
    arguments = {key: value for key, value in arguments.items() if not key.startswith(("logprobs_mode", *unused))}
    if run.release.has_engine_kwargs:
        run.require_harmless(run.path, section, arguments, applied)


def _reported(
    run: Run[Release, Facts], p: Config, way: Way, applied: Distribution, scored: Distribution
) -> Distribution | None:
    """What the engine's logprobs describe, where verl keeps them."""
    release, mode = run.release, None
    if run.path == "vllm" and release.has_engine_kwargs and (way == "sync" or release.turns_keep_logprobs):
        run.keys["logprobs_mode"] = ENGINE_MODE if p.get(ENGINE_MODE) else "logprobs_mode"
        mode = p.get(ENGINE_MODE) or (p["logprobs_mode"] if release.has_logprobs_mode else None)
    reported = run.reported(run.path, applied, mode)  # it may refuse the mode, even if no logprob is kept
    rescores = run.path == "sglang" and way == "sync" and p.get("multi_turn.enable")
    asked_for = release.always_keeps_logprobs or (release.can_keep_logprobs and p["calculate_log_probs"])
    if not asked_for or ((rescores or way != "sync") and not release.turns_keep_logprobs):
        return None
    if rescores:  # the finished conversation goes in as a prompt, whose logprobs are raw
        reported = RAW
    if run.path == "trtllm" and applied == scored != RAW:
        message = "The verdict rests on the logprobs of verl's default TRT-LLM sampler, which were not examined."
        raise Unsupported(message, "calculate_log_probs", "verl-trtllm-logprobs")
    if run.path == "trtllm" and applied != scored:  # that is a mismatch, whatever the engine reports
        run.notes.append("What is reported is that of TRT-LLM's torch sampler. verl's default one was not examined.")
        return reported
    is_default = run.path == "vllm" and mode is None
    run.compare_reported(applied, reported, "verl-raw-logprobs" if is_default else "engine-logprobs", run.path)
    if run.path == "sglang" and not rescores:
        return variables.sglang_logprobs(run, run.facts.variables, applied, "verl-sglang-variable")
    return reported
