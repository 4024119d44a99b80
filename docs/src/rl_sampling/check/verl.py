"""A verl launch: Hydra overrides, over verl's defaults or over a config file."""

from collections.abc import Iterator
from pathlib import Path

from rl_sampling.check.document import Leaf, Tree
from rl_sampling.check.launch import REMOVE, Edit, Launch, parameter
from rl_sampling.check.tree import MISSING, find, merge, put
from rl_sampling.frameworks.fields import fields
from rl_sampling.frameworks.verl import CORRECTIONS, ENGINE_MODE, HYDRA, HYDRA_BY_VERSION, VAL, VERSIONS, defaults
from rl_sampling.params import SAMPLING_KEYS, pick

ROLLOUT = "actor_rollout_ref.rollout"
#: verl's own top-level configs. The adapter has their sampling defaults.
OWN_CONFIGS = ("ppo_trainer", "ppo_megatron_trainer")


class VerlLaunch(Launch):
    validation_prefix = VAL
    neutral = pick(HYDRA, *SAMPLING_KEYS)
    override_section = "penalty-needs-a-plus"

    @staticmethod
    def parents(path: Path, defaults: Leaf) -> list[Path | None]:
        entries = defaults.value
        if not isinstance(entries, list):
            raise defaults.error("defaults must be a list")
        # An entry with a colon or an @ picks from one of verl's own config groups.
        names = [name.removesuffix(".yaml") for name in entries if isinstance(name, str) and "@" not in name]
        names = [name for name in names if name.rpartition("/")[2] not in OWN_CONFIGS]
        files = [None if name == "_self_" else path.parent / f"{name}.yaml" for name in names]
        return files if None in files else [*files, None]

    def compose(self) -> Tree:
        tree: Tree = {}
        version = self.target.version if self.target.version in HYDRA_BY_VERSION else VERSIONS[0]
        for key, value in defaults(version).items():
            tree = put(tree, self.name(key), Leaf(value))
        return self.hydra(merge(tree, self.base), f"{ROLLOUT}.")

    def read(self) -> None:
        self.take(*SAMPLING_KEYS, *(VAL + key for key in SAMPLING_KEYS), "generation_kwargs")
        self.take("logprobs_mode", ENGINE_MODE, "calculate_log_probs", "mode")
        self.take(*CORRECTIONS, optional=True)
        engine = find(self.tree, self.name("name"))
        if isinstance(engine, Leaf) and engine.value != MISSING:
            self.take("name")
        elif not self.target.path:
            self.notes.append(f"{self.name('name')} is not set, and verl requires it; vllm was assumed.")
        self.notes += self._unmodelled()

    def _unmodelled(self) -> Iterator[str]:
        rollout = find(self.tree, ROLLOUT)
        known = fields("RolloutConfig", self.target.version) | {*SAMPLING_KEYS, "generation_kwargs", "_target_"}
        written = [o.name.split(".")[2] for o in self.overrides if o.name.startswith(f"{ROLLOUT}.")]
        if self.target.version in VERSIONS and (unknown := [key for key in written if key not in known]):
            yield f"RolloutConfig has no field {', '.join(unknown)}, so verl will refuse it."
        own_loop = find(rollout, "agent.agent_loop_config_path")
        if isinstance(own_loop, Leaf) and own_loop.value:
            yield "Your own agent loops are not read. The result holds for verl's, which yours may change."
        if self.leaves.get("mode", Leaf(None)).value == "sync" and self.target.version == VERSIONS[0]:
            yield "If this config is for verl 0.6.1, pass --target verl@0.6.1."

    def name(self, key: str) -> str:
        return key if key in CORRECTIONS else f"{ROLLOUT}.{key}"

    def unscored_section(self, key: str) -> str:
        return "full-vocabulary-trainer"

    def ignored_section(self, key: str) -> str:
        if key == "repetition_penalty":
            return "verl-drops-the-penalty"
        if parameter(key) == "top_k" and self.target.version != VERSIONS[0]:
            return "top-k-per-engine"
        return "verl-validation" if key.startswith(VAL) else "do-sample-is-ignored"

    def remedies(self) -> Iterator[Edit]:
        yield {"logprobs_mode": "processed_logprobs"}
        yield {ENGINE_MODE: "processed_logprobs"}
        yield from ({key: REMOVE} for key in pick(self.values, "logprobs_mode", "generation_kwargs"))
        yield {"mode": "async"}
        yield {f"{VAL}temperature": 1.0}
        yield {f"{VAL}do_sample": True}
