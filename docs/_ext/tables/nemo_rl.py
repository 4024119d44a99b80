"""NeMo-RL's tables."""

from collections.abc import Sequence
from typing import Any

from citations import mark
from rl_sampling import Rejected, Trace, engines, request, trace
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks import nemo_gym
from rl_sampling.frameworks.nemo_rl.keys import DEFAULTS
from rl_sampling.frameworks.nemo_rl.releases import BACKENDS, PATHS, Release
from rl_sampling.model.releases import label
from rl_sampling.model.values import Config, spell
from tables.parts import MAIN, MAIN_NAME, PROCESSED, RECIPE, marked, outcome, part, table, with_main

#: The releases that the main page is about, by their column.
COLUMNS = {"0.6.0 and 0.7.0": ("0.6.0", "0.7.0"), MAIN_NAME: (MAIN,)}
ABSENT = "no such backend"


def _targets(path: str, versions: Sequence[str]) -> list[str]:
    return [f"nemo-rl/{path}@{version}" for version in versions if path in Release(version).paths]


def _one(cells: set[str]) -> str:
    """Releases share a column only if they agree."""
    (cell,) = cells or {ABSENT}
    return cell


def _traced(target: str, config: Config) -> Trace | None:
    try:
        return trace(target, config)
    except Rejected:
        return None


@part
def what_to_set() -> str:
    def usable(target: str) -> str:
        runs = {name: _traced(target, {name: value} | PROCESSED) for name, value in RECIPE.items()}
        names = [name for name, run in runs.items() if run and run.on_policy]
        if len(names) == len(RECIPE):
            return "all three"
        return "only " + " and ".join(f"`{name}`" for name in names) if names else "leave all three off"

    rows = {SYSTEMS[path].name: path for path in BACKENDS} | {"vLLM with NeMo-Gym": "vllm-http"}
    body = [
        [name, *(_one(set(map(usable, _targets(path, versions)))) for versions in COLUMNS.values())]
        for name, path in rows.items()
    ]
    return table(["Backend", *COLUMNS], body)


@part
def top_k_rule() -> str:
    values = (None, -1, 0, 50)
    rows = {marked(path): [path] for path in BACKENDS}
    rows |= {
        "Gym on vLLM": ["vllm-http"],
        "Gym on TRT-LLM, Megatron or Dynamo": ["trtllm-http", "megatron-http", "dynamo-http"],
    }

    def cell(paths: list[str], top_k: int | None) -> str:
        targets = [target for path in paths for target in _targets(path, ("0.7.0", MAIN))]
        return _one({outcome(target, {"top_k": top_k}) for target in targets}).replace("top_k", "top")

    body = [[name, *(cell(paths, top_k) for top_k in values)] for name, paths in rows.items()]
    return table(["`top_k`", *(f"`{spell(top_k)}`" for top_k in values)], body)


@part
def sentinels() -> str:
    def sent(path: str, top_k: int | None, **options: bool) -> Any:
        """Gym would stop a top-k, so the handlers are called directly."""
        config, body = DEFAULTS | {"top_k": top_k}, {"temperature": 1.0, "top_p": 1.0}
        if path == "vllm-http":
            return nemo_gym.vllm_handler(config, body)["top_k"]
        if path == "trtllm-http":
            return nemo_gym.trtllm_handler(config, body, **options).get("top_k")
        return request(f"nemo-rl/{path}", {} if path.endswith("-http") else config).get("top_k")

    rows = []
    for path in PATHS:
        off, honoured = sent(path, None), sent(path, 50) == 50
        if off is None:
            engine = engines.ENGINES[trace(f"nemo-rl/{path}", {}).engine]
            sentinel = f"{engine.DEFAULTS['top_k']}, key omitted"
        else:
            sentinel = str(off) if honoured else f"forced {off}"
        since = (
            ", since [#3537](https://github.com/NVIDIA-NeMo/RL/pull/3537)"
            if path == "trtllm-http" and sent(path, 50, before_3537=True) != 50
            else ""
        )
        backend, _, http = path.partition("-")
        name = SYSTEMS[backend].name + " HTTP" * bool(http) + mark(f"nemo-rl.{path}")
        run = outcome(f"nemo-rl/{path}", {"top_k": 50}).replace("top_k", "top")
        rows.append([name, sentinel, f"yes{since}" if honoured else "no", run])
    return table(["Path", "Sentinel", "Passes on `top_k`?", "A run with `top_k: 50`"], rows)


@part
def reported_logprobs() -> str:
    def reports(target: str, config: Config) -> str:
        run = trace(target, config)
        assert run.reported is not None
        kind = "processed" if run.reported == run.applied else "temperature only" if run.reported.steps else "raw"
        weight = f"{run.typical_weight():.2f}"
        return f"{kind}, {weight if run.on_policy else f'**{weight}**'}"

    def row(name: str, path: str, extra: Config, *sources: str) -> list[str]:
        # On Megatron, 0.6.0 refuses the recipe's top-k beside a top-p.
        cells = (_one({reports(each, RECIPE | dict(extra)) for each in _targets(path, [v])}) for v in ("0.7.0", MAIN))
        return [name, *(cell + (source and mark(source)) for cell, source in zip(cells, sources, strict=True))]

    rows = [
        row("vLLM with `logprobs_mode`", "vllm", PROCESSED, "", "vllm.logprobs"),
        row("vLLM without it", "vllm", {}, "nemo-rl.fixed-mode", "nemo-rl.logprobs-mode"),
        row("SGLang", "sglang", {}, "", "sglang.logprobs"),
        row("TRT-LLM", "trtllm", {}, "", "trtllm.raw"),
        row("Megatron", "megatron", {}, "nemo-rl.megatron-no-mode", "nemo-rl.megatron-mode"),
        row("Dynamo", "dynamo", {}, "", "dynamo.logprobs"),
    ]
    return table(["Backend", "0.7.0", MAIN_NAME], rows)


@part
def nemo_paths() -> str:
    first = {path: next(version for version in Release.VERSIONS if path in Release(version).paths) for path in PATHS}
    added = {version: [f"`{path}`" for path in PATHS if first[path] == version] for version in Release.VERSIONS}
    return table(["From", "Paths"], [[with_main(version), ", ".join(new)] for version, new in added.items() if new])


@part
def nemo_before_0_6() -> str:
    def cell(version: str, config: Config) -> str:
        run = _traced(f"nemo-rl/vllm@{version}", config)
        if run is None:
            return "**raises**"
        if run.scored != run.applied:
            return "**not scored**"
        return "right" if run.on_policy else "**not reported**"

    ranges = [[release.version for release in each] for each in Release.ranges() if not each[0].trainer_filters]
    values = [*RECIPE.items(), ("top_p", 0.999)]
    body = [[f"`{key}: {value}`", *(cell(each[-1], {key: value}) for each in ranges)] for key, value in values]
    return table(["Value", *map(label, ranges)], body)
