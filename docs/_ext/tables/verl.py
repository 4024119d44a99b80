"""verl's tables."""

from typing import Any

from rl_sampling.frameworks import verl
from rl_sampling.values import spell
from tables.parts import marked, outcome, part, table


@part
def verl_releases() -> str:
    cases = [("repetition_penalty", 1.2), ("top_k", 20), ("min_p", 0.05), ("do_sample", False)]

    def cell(version: str, key: str, value: Any) -> str:
        found = outcome(f"verl/vllm@{version}", {key: value})
        return {"off": "**no effect**", "**raises**": found}.get(found, "applied")

    versions = verl.Release.VERSIONS
    return table(["Value", *versions], [[f"`{k}={v}`", *(cell(x, k, v) for x in versions)] for k, v in cases])


@part
def verl_top_k() -> str:
    values = (-1, 0, None, 20)
    rows = [
        [marked(p), *(outcome(f"verl/{p}", {"top_k": k}).replace("top_k", "top") for k in values)] for p in verl.PATHS
    ]
    return table(["`top_k`", *(f"`{spell(k)}`" for k in values)], rows)
