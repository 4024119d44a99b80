"""NeMo-RL's side of the loss: what the trainer, the reference policy and the teachers score."""

from rl_sampling.frameworks.nemo_rl.facts import Facts
from rl_sampling.frameworks.nemo_rl.keys import CORRECTION, FUSED, KL_IN_REWARD, KL_PENALTY, STEPS, TEACHER
from rl_sampling.frameworks.nemo_rl.releases import Release
from rl_sampling.frameworks.run import Run
from rl_sampling.model.distribution import RAW, Distribution, DividedLogprobs, asked
from rl_sampling.model.filters import VOCABULARY, Temperature, TopK, TopP
from rl_sampling.model.values import NOT_AN_INT, Config, Params

#: The probability of a sampled token that falls outside the trainer's cut: its logprob is set to 0.
OUTSIDE = 1.0


def scored(release: Release, p: Params, vocabulary: int = VOCABULARY) -> Distribution:
    """What the current and previous logprobs describe."""
    if not release.trainer_tempers:
        return RAW
    temperature = _divisor(p, "temperature")
    if fused(release, p):
        return Distribution(DividedLogprobs(temperature))
    if not release.trainer_filters:
        return Distribution(Temperature(temperature))
    if p.read("top_k", lambda k: k is not None and k > 0):
        p.require("top_k", lambda k: isinstance(k, int), NOT_AN_INT, "config-keys")
        if p["top_k"] > vocabulary:
            message = f"index {vocabulary - p['top_k']} is out of bounds for dimension 1 with size {vocabulary}"
            p.refuse("top_k", "selected index k out of range" if p["top_p"] in (None, 1) else message, "config-keys")
    return Distribution(Temperature(temperature), *filters(p).steps)


def scored_with_old_engine(release: Release, p: Params) -> Distribution:
    """What the trainer scores beside vLLM's old engine. DTensor's then tempers in the releases where no other does."""
    if release.trainer_tempers or p.get("megatron_cfg.enabled"):
        return scored(release, p)
    return Distribution(Temperature(_divisor(p, "temperature")))


def takes_no_step(release: Release, config: Config) -> bool:
    return release.may_take_no_step and config.get(STEPS) == 0


def filters(p: Params) -> Distribution:
    top_k = p.read("top_k", lambda k: 0 if k is None else int(k))
    return Distribution(TopK(top_k), TopP(p.read("top_p", lambda x: 1 if x is None else float(x)), ties="last"))


def fused(release: Release, config: Config) -> bool:
    return release.fused_logprobs and bool(config.get(FUSED) and config.get("megatron_cfg.enabled", True))


def weighted(release: Release, config: Config, facts: Facts) -> bool:
    """Whether the engine's logprobs enter the loss: as a weight, in the KL term, or as a mask."""
    kl_in_loss = _has_kl(config) and not (release.kl_leaves_loss and config.get(KL_IN_REWARD))
    in_kl = kl_in_loss and config.get("loss_fn.use_on_policy_kl_approximation")
    own = facts.section
    masks = own in release.masks_by_error and config.get(f"{own}.seq_logprob_error_threshold") is not None
    return bool(config.get(CORRECTION) or in_kl or masks)


def reference_in_reward(release: Release, p: Params, facts: Facts) -> Distribution | None:
    """What the reference policy scores, if the reward has a KL term. Other estimators never add one."""
    own = facts.section
    estimator = p.get(f"{own}.adv_estimator.name", "gae" if own == "ppo" else "grpo")
    if release.kl_in_reward and p.get(KL_IN_REWARD) and _has_kl(p) and estimator in ("reinforce_plus_plus", "gae"):
        return Distribution(Temperature(_divisor(p, "temperature")))
    return None


def follow_reward(run: Run[Release, Facts], p: Params, policy: Distribution) -> None:
    reference = reference_in_reward(run.release, p, run.facts)
    if reference is not None and policy.cuts.effective:
        what = (
            f"The KL in the reward compares the policy's logprobs of [{policy}] with the reference's of [{reference}]."
        )
        run.because("reward", "kl-in-the-reward", *policy.cuts.parameters, what=what)


def check_teacher_pool(release: Release, p: Params, policy: Distribution) -> None:
    """Refuse a filter with GRPO's teachers, which copy the policy's config and lack the masks that it needs."""
    if release.teacher_pools and p.get("on_policy_distillation.enabled") and policy.cuts.steps:
        p.refuse(policy.cuts.steps[0].parameter, "KeyError: 'token_mask'", "distillation-teachers")


def follow_teacher(run: Run[Release, Facts], p: Params) -> None:
    """Record where distillation's teacher differs. Each model divides by its own temperature, and neither filters."""
    key = f"{TEACHER}.temperature"
    student, teacher = _divisor(p, "temperature"), _divisor(p, key) if key in p else 1.0
    if student != teacher:
        run.notes.append(
            f"The student's logits are divided by {student:g} and the teacher's by {teacher:g}. "
            f"To temper both alike, set {key} to {student:g}."
        )
    for name in ("top_p", "top_k"):
        value = p.get(f"{TEACHER}.{name}")
        if value != p[name] and asked(name, value).effective:
            what = f"{value} is written, but the teacher samples nothing and scores without filters."
            run.because("teacher", "distillation-teachers", name, key=f"{TEACHER}.{name}", what=what)


def _divisor(p: Params, key: str) -> float:
    temperature: float = p.read(key, float)
    if temperature == 0:
        who = "teacher" if key.startswith(TEACHER) else "trainer"
        p.refuse(key, f"the {who} divides the logits by temperature={p[key]}, which yields NaN", "temperature-zero")
    return temperature


def _has_kl(config: Config) -> bool:
    return bool(config.get(KL_PENALTY, 0.01))
