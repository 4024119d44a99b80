"""Read a NeMo-RL training or evaluation config."""

from functools import cache
from pathlib import Path

from rl_sampling.behaviours.model import REMOVE
from rl_sampling.config.document import Leaf, Tree
from rl_sampling.config.interpolation import locate
from rl_sampling.config.launch import Launch
from rl_sampling.config.settings import FLAG, Key, Missing, Settings, compose, take, text_at
from rl_sampling.config.strays import Layout
from rl_sampling.config.tree import find
from rl_sampling.engines import vllm
from rl_sampling.frameworks.nemo_rl import DEFAULTS, DIRECT, SERVER_DEFAULTS, VALIDATION_KEYS, Release
from rl_sampling.frameworks.nemo_trainer import FUSED, SAMPLES
from rl_sampling.parameters import PARAMETERS

TRAINING, EVALUATION = "policy.generation", "generation"
ENGINE_KEYS = ("vllm_cfg.logprobs_mode", "vllm_kwargs.logprobs_mode", "vllm_kwargs.generation_config")
TRAINER_KEYS = {
    FUSED: Key(f"policy.{FUSED}", choices=FLAG),
    "megatron_cfg.enabled": Key("policy.megatron_cfg.enabled", choices=FLAG),
    **{
        name: Key(name, choices=choices)
        for name, choices in {
            "env.should_use_nemo_gym": FLAG,
            "loss_fn.use_importance_sampling_correction": FLAG,
            "loss_fn.use_on_policy_kl_approximation": FLAG,
            "loss_fn.reference_policy_kl_penalty": (0, 0.01),
            "grpo.seq_logprob_error_threshold": (None, 2),
            "ppo.seq_logprob_error_threshold": (None, 2),
        }.items()
    },
}
FOREIGN = r"(env|teacher|data)\.|.*\.hf_config_overrides\."


def recognises(own: Tree) -> bool:
    defaults = own.get("defaults")
    parents = defaults.value if isinstance(defaults, Leaf) else []
    names = parents if isinstance(parents, list) else [parents]
    inherits = any(isinstance(name, str) and name.endswith((".yaml", ".yml")) for name in names)
    evaluates = "generation" in own and ("eval" in own or find(own, "generation.backend") is not None)
    return inherits or evaluates or isinstance(own.get("policy"), dict)


def parents(path: Path, defaults: Leaf) -> list[Path | None]:
    value = defaults.value
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise defaults.error("defaults must name a file or a list of files")
    return [*(path.parent / name for name in names), None]


def fits(settings: Settings, release: Release) -> bool:
    return True


def read(launch: Launch, release: Release, path: str) -> Settings:
    section = TRAINING if locate(launch.base, TRAINING)[1] is not None else EVALUATION
    keys, layout = _generation_keys(section), _layout(section)
    tree, refused = compose(launch.base, launch.overrides, layout, lambda _: "overrides")
    leaves = take(tree, keys)
    if not leaves:
        return Settings(tree, keys, {})
    missing = [Missing(key, "Field required", "config-keys") for key in DEFAULTS if key not in leaves]
    if section == EVALUATION:
        own = {SAMPLES: Key(SAMPLES, choices=(1, 2))}
        leaves["algorithm"] = Leaf("eval")
    else:
        own = TRAINER_KEYS
        leaves["algorithm"] = Leaf(next((name for name in ("grpo", "ppo", "distillation") if name in tree), "grpo"))
        leaves["megatron_cfg.enabled"] = Leaf(False)
    leaves |= take(tree, own)
    notes = []
    if "backend" not in leaves and not path:
        notes.append(f"{section}.backend is not set, and NeMo-RL requires it; vllm was assumed.")
    if absent := [key for key in VALIDATION_KEYS if key not in leaves]:
        notes.append(f"NeMo-RL requires {', '.join(absent)}; the training values were used instead.")
    model = text_at(tree, "policy.model_name" if section == TRAINING else "generation.model_name")
    return Settings(tree, keys | own, leaves, path, refused, missing, layout.strays(tree), model, notes)


@cache
def _generation_keys(section: str) -> dict[str, Key]:
    keys = {name: Key(name, "training", DEFAULTS.get(name, REMOVE)) for name in PARAMETERS}
    keys |= {f"val_{name}": Key(f"val_{name}", "validation", f"${{.{name}}}") for name in DEFAULTS}
    keys |= {f"{SERVER_DEFAULTS}.{name}": Key(f"{SERVER_DEFAULTS}.{name}", "training") for name in vllm.DEFAULTS}
    keys |= {name: Key(name) for name in ENGINE_KEYS} | {"backend": Key("backend", choices=DIRECT)}
    return {name: key._replace(name=f"{section}.{name}") for name, key in keys.items()}


@cache
def _layout(section: str) -> Layout:
    return Layout(tuple(key.name for name, key in _generation_keys(section).items() if name != "backend"), FOREIGN)
