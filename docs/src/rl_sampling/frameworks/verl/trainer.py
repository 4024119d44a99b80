"""What verl's trainer scores, and when the engine's logprobs enter its loss."""

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.verl.facts import Facts
from rl_sampling.frameworks.verl.keys import CORRECTION, FUSED, KERNELS, TIS_CAP, has_old_actor, strategy
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.distribution import RAW, Distribution, asked
from rl_sampling.model.filters import Temperature, greedy_by
from rl_sampling.model.parameters import parameter_of
from rl_sampling.model.values import Config, Params, spell

FLOOR = 1e-8
BYPASS, VETO = f"{CORRECTION}bypass_mode", f"{CORRECTION}rollout_token_veto_threshold"
#: The switch of score centering, and the key that has vLLM return what it needs.
CENTERING = (f"{CORRECTION}score_centering", "topk_log_probs")
INVARIANT = "actor.fsdp_config.batch_invariant"
NOT_IN_STRUCT = """Key 'rollout_correction' is not in struct
    full_key: actor_rollout_ref.actor.policy_loss.rollout_correction
    object_type=dict"""
#: The values at which a correction's switch is off.
OFF = (None, False, -1)
#: The switches that do nothing without a threshold, each with its default.
THRESHOLDS = {"algorithm.rollout_is": None, f"{CORRECTION}rollout_is": 2.0}
TEACHERS = "distillation.teacher_models."
#: The one teacher that Hydra's files have. Its temperature follows the rollout's.
TEACHER = f"{TEACHERS}teacher_model.inference.temperature"


def require_covered(run: Run[Release, Facts], p: Config) -> None:
    for key in CENTERING if run.release.centres_scores else ():
        if p.get(key):
            message = "Score centering changes what the trainer scores, and is not modelled."
            raise Unsupported(message, key, "verl-score-centering")
    if p.get("algorithm.adv_estimator") == "remax" and is_v1(run, p):
        message = (
            "ReMax needs a greedy baseline, which the v1 trainer never asks for. What it does then is not modelled."
        )
        raise Unsupported(message, "algorithm.adv_estimator", "do-sample-is-ignored")


def is_v1(run: Run[Release, Facts], p: Config) -> bool:
    """Whether the v1 trainer runs."""
    release = run.release
    is_chosen = p.get("trainer.use_v1", True) or not release.has_ray_trainer
    return bool(release.has_queue_trainer and is_chosen and not run.facts.entry)


def scored(run: Run[Release, Facts], p: Params, applied: Distribution) -> Distribution:
    """The whole vocabulary, at the rollout's temperature."""
    temperature = p.read("temperature", lambda t: max(t, FLOOR) if _floors(run.release, p) else float(t))
    if strategy(p) == "megatron" and not run.release.megatron_divides:
        tempered = Distribution(Temperature(temperature) if temperature else greedy_by("temperature"))
        run.compare_scored(applied, tempered, "full-vocabulary-trainer")
        run.compare_scored(tempered, RAW, "verl-megatron-temperature")
        return RAW
    if temperature == 0 and _kernels_check(run.release, p):
        p.refuse("temperature", "temperature must be a positive float, but got 0.0", "verl-temperature-zero")
    if temperature == 0:
        message = f"the trainer divides the logits by temperature={p['temperature']}, which yields NaN"
        p.refuse("temperature", message, "verl-temperature-zero")
    if run.release.has_invariant_mode and p.get(INVARIANT) and strategy(p) != "megatron" and temperature < 1e-5:
        run.compare_scored(applied, RAW, "verl-temperature-zero")
        return RAW
    distribution = Distribution(Temperature(temperature))
    run.compare_scored(applied, distribution, "full-vocabulary-trainer")
    return distribution


def _floors(release: Release, p: Config) -> bool:
    if has_old_actor(release, p) or not release.floors_the_divisor or strategy(p) == "torchtitan":
        return False
    is_fused = p.get(FUSED, release.fuses_by_default)
    return not is_fused or (strategy(p) == "megatron" and release.floors_fused_megatron)


def _kernels_check(release: Release, p: Config) -> bool:
    """Whether FSDP's fused kernels are Triton's or TileLang's, as they are by default. Those of torch divide by 0."""
    is_fused = p.get(FUSED, release.fuses_by_default) and strategy(p) != "torchtitan"
    return bool(release.kernels_check_temperature and is_fused and p.get(KERNELS) not in ("torch", "liger"))


def weighs_sequences(release: Release, p: Config) -> bool:
    """Whether the correction multiplies the weights of a response's tokens. In bypass mode, only REINFORCE uses any."""
    if release.has_rollout_is:
        return p.get("algorithm.rollout_is_level") == "sequence"
    uses_weights = not p.get(BYPASS) or p.get(f"{CORRECTION}loss_type") == "reinforce"
    return uses_weights and p.get(f"{CORRECTION}rollout_is") == "sequence"


def weighted(run: Run[Release, Facts], p: Params, reported: Distribution | None, scored: Distribution) -> bool:
    """Whether the engine's logprobs enter the loss."""
    if _bypasses(run, p, reported):
        if p.get("algorithm.use_kl_in_reward") and reported != scored:
            what = f"The KL in the reward compares the engine's [{reported}] with the reference policy's [{scored}]."
            run.because("reward", "verl-kl-in-reward", "", key="algorithm.use_kl_in_reward", what=what)
        return True
    switches = {key: is_read for key, is_read in _switches(run.release).items() if p.get(key) not in OFF}
    idle = {key: why for key, is_read in switches.items() if (why := _why_idle(key, is_read, p, reported))}
    for key, why in idle.items():
        what = f"{spell(p[key])} is written, but {why}, so it corrects nothing."
        run.because("sent", "verl-rollout-correction", "", key=key, what=what)
    return len(idle) < len(switches)


def _switches(release: Release) -> dict[str, bool]:
    """Each switch of a correction, and whether the release reads it."""
    current = dict.fromkeys((f"{CORRECTION}rollout_is", f"{CORRECTION}rollout_rs", BYPASS), release.has_correction)
    return current | {VETO: release.has_veto, "algorithm.rollout_is": release.has_rollout_is, TIS_CAP: False}


def _why_idle(key: str, is_read: bool, p: Config, reported: Distribution | None) -> str:
    if not is_read:
        return "this release never reads it"
    if key in THRESHOLDS and p.get(f"{key}_threshold", THRESHOLDS[key]) is None:
        return "its threshold is null"
    return "the engine's logprobs are not kept" if reported is None else ""


def _bypasses(run: Run[Release, Facts], p: Params, reported: Distribution | None) -> bool:
    """Whether the engine's logprobs stand in for the old policy's."""
    if not (run.release.has_correction and p.get(BYPASS)):
        return False
    if run.facts.entry == "dapo":
        raise Unsupported("Not every version of the DAPO recipe reads this key.", BYPASS, "verl-entry-points")
    if reported is None:
        message = "bypass_mode=True requires rollout_log_probs in batch. Ensure rollout worker is configured to"
        if is_v1(run, p):
            p.refuse(BYPASS, "bypass_mode reads rollout_log_probs, which are not kept", "verl-bypass-mode")
        p.refuse(BYPASS, f"{message} calculate_log_probs=true.", "verl-bypass-mode")
    if run.release.bypass_raises:
        p.refuse(BYPASS, NOT_IN_STRUCT, "verl-bypass-mode")
    return True


def score_teachers(run: Run[Release, Facts], p: Params) -> None:
    """Record each teacher's values as unused, since it scores at temperature 1, over the whole vocabulary."""
    if not (run.release.has_teachers and p.get("distillation.enabled")):
        return
    values = {key: value for key, value in p.items() if key.startswith(TEACHERS)}
    # Named teachers replace the one in Hydra's files.
    named = {key: value for key, value in values.items() if not key.startswith(f"{TEACHERS}teacher_model.")}
    for key, value in (named or {TEACHER: p["temperature"]} | values).items():
        name = parameter_of(key)
        if name not in ("temperature", "top_p", "top_k") or not asked(name, value).effective:
            continue
        if name == "temperature" and run.release.teacher_raises:
            p.refuse(key, "vLLM does not support temperature for prompt_logprobs.", "verl-teacher-temperature")
        if key in values:
            what = f"{spell(value)} is written, but the teacher scores from [raw]."
            run.because("teacher", "verl-teacher-temperature", name, key=key, what=what)
        else:
            run.notes.append(f"The teacher scores at temperature 1, and the student at {spell(value)}.")
