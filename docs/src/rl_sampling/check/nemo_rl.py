"""A NeMo-RL training or evaluation config."""

from collections.abc import Iterator
from pathlib import Path

from rl_sampling.check.document import Leaf, Tree
from rl_sampling.check.interpolation import locate
from rl_sampling.check.launch import Edit, Launch, parameter
from rl_sampling.check.tree import find
from rl_sampling.frameworks.nemo_rl import DEFAULTS, VALIDATION_KEYS
from rl_sampling.frameworks.nemo_trainer import FUSED, SAMPLES, algorithm
from rl_sampling.params import NEUTRAL, SAMPLING_KEYS

MODE = "vllm_cfg.logprobs_mode"
ENGINE_KEYS = (
    MODE,
    "vllm_kwargs.logprobs_mode",
    "vllm_kwargs.generation_config",
    *(f"vllm_kwargs.override_generation_config.{key}" for key in NEUTRAL),
)
LOSS_KEYS = (
    "loss_fn.use_importance_sampling_correction",
    "loss_fn.use_on_policy_kl_approximation",
    "loss_fn.reference_policy_kl_penalty",
    "grpo.seq_logprob_error_threshold",
    "ppo.seq_logprob_error_threshold",
)
GYM = "env.should_use_nemo_gym"


class NemoLaunch(Launch):
    validation_prefix = "val_"
    neutral = DEFAULTS
    reported_section = "reported-logprobs"

    @staticmethod
    def parents(path: Path, defaults: Leaf) -> list[Path | None]:
        value = defaults.value
        names = value if isinstance(value, list) else [value]
        if not all(isinstance(name, str) for name in names):
            raise defaults.error("defaults must name a file or a list of files")
        return [*(path.parent / name for name in names), None]

    def compose(self) -> Tree:
        tree = self.hydra(self.base)
        training = locate(tree, "policy.generation")[1] is not None
        self.section = "policy.generation" if training else "generation"
        return tree

    def read(self) -> None:
        self.take("backend", *SAMPLING_KEYS, *VALIDATION_KEYS, *ENGINE_KEYS)
        if not self.leaves:
            return
        if self.section == "generation":
            self.leaves["algorithm"] = Leaf("eval")
            self.take(SAMPLES)
        else:
            script = next((name for name in ("grpo", "ppo", "distillation") if name in self.tree), "grpo")
            self.leaves["algorithm"] = Leaf(script)
            self.leaves["megatron_cfg.enabled"] = Leaf(False)
            self.take(GYM, FUSED)
            self.take("megatron_cfg.enabled", *LOSS_KEYS, optional=not self.leaves.get(FUSED, Leaf(False)).value)
        self.missing = [key for key in DEFAULTS if key not in self.leaves]
        if "backend" not in self.leaves and not self.target.path:
            self.notes.append(f"{self.name('backend')} is not set, and NeMo-RL requires it; vllm was assumed.")
        if self.leaves.get("backend", Leaf(None)).value == "sglang" and self.leaves.get(GYM, Leaf(None)).value:
            self.notes.append("SGLang has no NeMo-Gym path, and NeMo-RL refuses that pair at launch.")
        if absent := [key for key in VALIDATION_KEYS if key not in self.leaves]:
            self.notes.append(f"NeMo-RL requires {', '.join(absent)}; the training values were used instead.")
        for name in (override.name for override in self.overrides if not override.prefix):
            if find(self.base, name) is None and find(self.tree, name) is not None:
                self.notes.append(f"{name} is not in the config, so NeMo-RL refuses to override it without a +.")

    def name(self, key: str) -> str:
        if key in (GYM, SAMPLES, *LOSS_KEYS):
            return key
        return f"policy.{key}" if key.startswith("megatron_cfg.") else f"{self.section}.{key}"

    def unscored_section(self, key: str) -> str:
        if self.values.get(FUSED) and key == "temperature":
            return "fused-temperature"
        return self.inherited_section if key.startswith("vllm_kwargs.") else "off-and-greedy-values"

    def ignored_section(self, key: str) -> str:
        if key in VALIDATION_KEYS:
            return "validation-sampling"
        return "off-and-greedy-values" if key in DEFAULTS else "unread-keys"

    def source(self, key: str, validation: bool = False) -> str:
        if key == "logprobs_mode":
            return MODE if self.values.get(MODE) else "vllm_kwargs.logprobs_mode"
        override = f"vllm_kwargs.override_generation_config.{key}"
        return override if key not in DEFAULTS and override in self.values else super().source(key, validation)

    def remedies(self) -> Iterator[Edit]:
        if self.target.path.startswith(("vllm", "dynamo")):
            yield {MODE: "processed_logprobs"}
        if self.target.path == "vllm-http":
            yield {"vllm_kwargs.generation_config": "vllm"}
        if self.values.get(FUSED):
            yield {FUSED: False}
        if algorithm(self.values) == "eval":
            yield {"backend": "vllm"}
        own = [
            key for key in VALIDATION_KEYS if key in self.values and self.values[key] != self.values.get(parameter(key))
        ]
        yield from ({key: f"${{.{parameter(key)}}}"} for key in own)
