"""The tables of the engines page."""

from collections.abc import Sequence
from typing import Any

from citations import cite
from rl_sampling import Rejected, engines
from rl_sampling.evidence import SYSTEMS
from rl_sampling.filters import Penalty
from rl_sampling.frameworks import FRAMEWORKS, nemo_rl, trl, trl_config, verl
from rl_sampling.frameworks.trl_releases import SAMPLING
from rl_sampling.parameters import PARAMETERS, neutral
from rl_sampling.values import Config, spell
from tables.parts import RECIPE, effect, marked, outcome, part, table


def _engine_outcome(engine: str, params: Config) -> str:
    if engine == "transformers":
        params = {"top_k": 0} | dict(params)
    try:  # TRT-LLM is greedy unless given a value
        return effect(engines.applied(engine, {"temperature": 1.0} | dict(params)))
    except Rejected:
        return "**raises**"


def _per_engine(*cases: tuple[str, Any]) -> str:
    def cell(engine: str, key: str, value: Any) -> str:
        return _engine_outcome(engine, {key: value}).removeprefix(f"{key} ")

    rows = [[f"`{key}={value}`", *(cell(engine, key, value) for engine in engines.ENGINES)] for key, value in cases]
    return table(["Value", *(marked(engine) for engine in engines.ENGINES)], rows)


@part
def engine_ranges() -> str:
    temperatures = [("temperature", t) for t in (-1.0, 0.0, 0.001, 2.5)]
    cuts = [("top_k", k) for k in (None, -2, -1, 0, 1)] + [("top_p", p) for p in (None, 0.0, 1.5)]
    return _per_engine(*temperatures, *cuts, ("min_p", 0.1), *(("repetition_penalty", r) for r in (1.1, 2.5)))


@part
def engine_order() -> str:
    def row(engine: str) -> list[str]:
        given = RECIPE if engine == "megatron" else RECIPE | {"min_p": 0.1, "repetition_penalty": 1.1}
        d = engines.applied(engine, given, "torch" if engine == "sglang" else None)
        covers = [step.covers_prompt for step in d.steps if isinstance(step, Penalty)]
        penalty = "not applied" if not covers else "prompt and output" if covers[0] else "output only"
        order = ", ".join(key.removeprefix("repetition_") for key in d.parameters)
        return [
            SYSTEMS[engine].name,
            order,
            penalty,
            cite("megatron.flashinfer" if engine == "megatron" else f"{engine}.order"),
        ]

    return table(["Engine", "Order", "Penalty covers", "Source"], map(row, engines.ENGINES))


@part
def spellings() -> str:
    def safe(framework: str, key: str, values: Sequence[Any], wanted: str) -> list[str]:
        """The values that have this effect on every path that takes the key, whatever the checkpoint says."""
        paths = [path for path in FRAMEWORKS[framework].PATHS if wanted == "off" or not path.endswith("-http")]
        if framework == "trl":
            paths = [
                path for path in paths if key in trl_config.defaults(trl_config.trainer_of(path), trl.Release.newest())
            ]
        outcomes = {v: {outcome(f"{framework}/{path}", {key: v}, {key: 0.5}) for path in paths} for v in values}
        return [spell(value) for value in values if outcomes[value] == {wanted}]

    def off(framework: str, key: str) -> str:
        defaults: dict[str, Config] = {"nemo-rl": nemo_rl.DEFAULTS, "trl": neutral(*SAMPLING), "verl": verl.HYDRA}
        if key not in defaults[framework]:
            return "leave out"
        values = [None, -1, 0] if key == "top_k" else [None, PARAMETERS[key].neutral]
        return ", ".join(f"`{value}`" for value in safe(framework, key, values, "off"))

    def greedy(framework: str) -> str:
        trials = [("top_k", 1), ("temperature", 0)]
        return ", ".join(f"`{key}: {value}`" for key, value in trials if safe(framework, key, [value], "greedy"))

    rows = [[f"`{key}` off", *(off(framework, key) for framework in FRAMEWORKS)] for key in SAMPLING]
    rows.append(["greedy training", *map(greedy, FRAMEWORKS)])
    return table(["To get", *(SYSTEMS[framework].name for framework in FRAMEWORKS)], rows)
