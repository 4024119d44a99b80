"""TRL's tables."""

from rl_sampling import Rejected, request
from rl_sampling.frameworks import trl
from tables.parts import RECIPE, outcome, part, table


@part
def async_releases() -> str:
    versions = ("pr-5418", *trl.Release.VERSIONS)
    values = RECIPE | {"min_p": 0.05, "repetition_penalty": 1.1, "generation_kwargs": {"seed": 1}}

    def cell(version: str, key: str) -> str:
        config = {key: values[key]} | ({"top_k": 50} if key in ("top_p", "min_p") and version != "1.9.2" else {})
        try:
            sent = request(f"trl/async-grpo@{version}", config)
        except Rejected:
            return "**raises**"
        return "sent" if "seed" in sent or sent.get(key) == values[key] else "dropped"

    rows = [[f"`{key}`", *(cell(version, key) for version in versions)] for key in values]
    return table(["Field", "PR 5418", *versions[1:]], rows)


@part
def grpo_paths() -> str:
    paths = ("grpo-transformers", "grpo-continuous-batching", "grpo-vllm")
    cases = [("top_k", 0), ("top_k", -1), ("top_k", None), ("top_p", 0.9), ("repetition_penalty", 1.1)]
    rows = [[f"`{k}={v}`", *(outcome(f"trl/{p}", {k: v}).removeprefix(f"{k} ") for p in paths)] for k, v in cases]
    return table(["Value", "`generate()`", "Continuous batching", "vLLM"], rows)
