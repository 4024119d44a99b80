"""The keys of a NeMo-RL config that bear on sampling: where each is written, and what it can be."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from rl_sampling.engines import vllm
from rl_sampling.frameworks.nemo_rl import keys as names
from rl_sampling.frameworks.nemo_rl.releases import BACKENDS
from rl_sampling.frameworks.settings import FLAG, Key
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.constraints import Constraint
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.document import Leaf, Tree, Unknown
from rl_sampling.read.environment import Environment
from rl_sampling.read.interpolation import locate, resolve
from rl_sampling.read.strays import Layout

TRAINING, EVALUATION = "policy.generation", "generation"
#: Where a sampling key is no slip: an environment's judge, the data, the teacher, and the model's own config.
FOREIGN = r"(env|data|teacher\.generation)\.|.*\.hf_config_overrides\."

#: These decide what the patch of vLLM does.
_PATCH = {
    "vllm_cfg.async_engine": FLAG,
    "vllm_cfg.precision": ("bfloat16", "float32"),
    **dict.fromkeys(names.PARALLEL_SIZES, (1, 2)),
}
#: These decide whether vLLM has a tokenizer.
_TOKENIZER = {"vllm_cfg.skip_tokenizer_init": FLAG, "vllm_cfg.expose_http_server": FLAG, "stop_strings": (None, "[a]")}
_LOSS = {
    names.CORRECTION: FLAG,
    names.BY_SEQUENCE: (False,),  # it changes only a message
    "loss_fn.use_on_policy_kl_approximation": FLAG,
    names.KL_PENALTY: (0.01, 0),
    names.KL_IN_REWARD: FLAG,
}
_GRPO = _LOSS | {
    "grpo.seq_logprob_error_threshold": (None, 2),
    "grpo.adv_estimator.name": ("grpo", "reinforce_plus_plus"),
    names.ASYNC: FLAG,
    "on_policy_distillation.enabled": FLAG,
}
#: No ordinary value of these changes a verdict, so one value stands for an unknown one.
_SELDOM_DECIDING = {names.STEPS: (1,), names.RECOMPUTE: (False,), names.IN_FLIGHT: (False,)}
_OF_LAUNCHER: dict[str, Mapping[str, tuple[Any, ...]]] = {
    "eval": {names.SAMPLES: (1, 2)},
    "grpo": _GRPO | _SELDOM_DECIDING,
    "single-controller": _GRPO,
    "ppo": _LOSS | {"ppo.seq_logprob_error_threshold": (None, 2), "ppo.adv_estimator.name": ("gae", "raw_reward")},
}


@cache
def sampling(section: str, *, generates: bool) -> dict[str, Key]:
    """The sampling values of the generation section, and the engine arguments that decide what they do."""
    keys = {name: Key("", "training", names.DEFAULTS.get(name, REMOVE)) for name in PARAMETERS}
    keys |= {f"val_{name}": Key("", "validation", f"${{.{name}}}") for name in names.DEFAULTS}
    keys |= {f"{names.SERVER_DEFAULTS}.{name}": Key("", "training") for name in vllm.DEFAULTS}
    keys |= {name: Key("") for name in (names.MODE, names.ARGUMENT_MODE, names.CHECKPOINT_SWITCH)}
    return {
        name: key._replace(name=f"{section}.{name}", asks=key.asks if generates else "") for name, key in keys.items()
    }


@cache
def layout(section: str) -> Layout:
    """Say where the sampling keys belong. Of the constraints only `bad_words` counts, as `regex` could be anyone's."""
    constraints = {name for name, each in PARAMETERS.items() if each.step and issubclass(each.step, Constraint)}
    keys = sampling(section, generates=True)
    own = tuple(keys[name].name for name in keys if name not in constraints - {"bad_words"})
    return Layout(own, FOREIGN, trains=section == TRAINING, home=section, switches=(f"{section}.backend", names.GYM))


@cache
def switches(section: str, launcher: str, *, patched_vllm: bool, bans_words: bool) -> dict[str, Key]:
    """Every other key that can change the verdict."""
    own = {"use_async_rollouts": FLAG} | (_PATCH if patched_vllm else {}) | (_TOKENIZER if bans_words else {})
    keys = {name: Key(f"{section}.{name}", choices=choices) for name, choices in own.items()}
    keys[names.PREFIX_CACHE] = Key(f"{section}.{names.PREFIX_CACHE}", choices=(True,))
    keys["backend"] = Key(f"{section}.backend", off="vllm", choices=BACKENDS, selects_path=True)
    keys[names.DRAFT_TOKENS] = Key(f"{section}.{names.DRAFT_TOKENS}", off=0, choices=(0, 1))
    keys |= {name: Key(name, choices=choices) for name, choices in _OF_LAUNCHER.get(launcher, {}).items()}
    if section == TRAINING:
        keys |= {name: Key(f"policy.{name}", choices=FLAG) for name in (names.FUSED, "megatron_cfg.enabled")}
        keys[names.GYM] = Key(names.GYM, choices=FLAG)
    if launcher == "distillation":
        teacher = {f"{names.TEACHER}.{name}": off for name, off in names.DEFAULTS.items()}
        keys |= {name: Key(name, off=off, of_teacher=True) for name, off in teacher.items()}
    return keys


def gym_requests(tree: Tree, environment: Environment) -> dict[str, Key]:
    """What NeMo-Gym's servers for the policy add to each request."""
    places = (
        f"{names.GYM_ROOT}.{server}.responses_api_models.{model}.{kind}"
        for server in _under(tree, environment, names.GYM_ROOT)
        if server.startswith(names.GYM_SERVER)
        for model in _under(tree, environment, f"{names.GYM_ROOT}.{server}.responses_api_models")
        for kind in ("extra_body", "sampling_overrides")
    )
    return {
        f"{place}.{name}": Key(f"{place}.{name}", "training" if name in PARAMETERS else "")
        for place in places
        for name in _under(tree, environment, place)
    }


def engine_arguments(tree: Tree, section: str, environment: Environment) -> dict[str, Key]:
    """The keys that go to an engine's constructor as they are."""
    written = [
        f"{place}.{name}"
        for place in ("vllm_kwargs", "trtllm_kwargs")
        for name in _under(tree, environment, f"{section}.{place}")
    ]
    return {name: Key(f"{section}.{name}") for name in (*written, names.DYNAMO_FLAGS) if name != names.SERVER_DEFAULTS}


def _under(tree: Tree, environment: Environment, name: str) -> Iterable[str]:
    """The keys of a section, which may be an interpolation. One that only running could give has the one key `*`."""
    entry = locate(tree, name)[1]
    if isinstance(entry, Leaf) and (leaf := resolve(tree, name, environment)):
        entry = {"*": leaf} if isinstance(leaf.value, Unknown) else leaf.value
    return entry if isinstance(entry, dict) else ()
