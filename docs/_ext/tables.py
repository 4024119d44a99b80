"""The pages' tables, each computed by calling the adapters."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from citations import cite
from rl_sampling import Distribution, Rejected, engines, request, trace
from rl_sampling.evidence import SYSTEMS, only_read
from rl_sampling.filters import Penalty
from rl_sampling.frameworks import FRAMEWORKS, nemo_gym, nemo_rl, trl, verl
from rl_sampling.params import NEUTRAL, Config, spell

RECIPE = {"temperature": 0.8, "top_p": 0.9, "top_k": 50}
PROCESSED = {"vllm_cfg.logprobs_mode": "processed_logprobs"}
TABLES: dict[str, Callable[[], str]] = {}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def part(function: Callable[[], str]) -> Callable[[], str]:
    TABLES[function.__name__.replace("_", "-")] = function
    return function


def _name(path: str) -> str:
    backend, _, http = path.partition("-")
    return SYSTEMS[backend].name + " HTTP" * bool(http)


def _marked(system: str) -> str:
    """A system's name, which says so if none of its code was run."""
    return SYSTEMS[system].name + " (read)" * only_read(system)


def _effect(distribution: Distribution) -> str:
    return "off" if not distribution.effective else str(distribution)


def _outcome(target: str, config: Config, checkpoint: Config | None = None) -> str:
    try:
        return _effect(trace(target, config, generation_config=checkpoint).applied)
    except Rejected:
        return "**raises**"


@part
def top_k_rule() -> str:
    values = (None, -1, 0, 50)
    rows = {_marked(path): [path] for path in nemo_rl.DIRECT}
    rows |= {"Gym on vLLM": ["vllm-http"], "Gym on the others": ["trtllm-http", "megatron-http", "dynamo-http"]}

    def cell(paths: list[str], value: int | None) -> str:
        return " or ".join(sorted({_outcome(f"nemo-rl/{path}", {"top_k": value}) for path in paths}))

    body = [[name, *(cell(paths, k).replace("top_k", "top") for k in values)] for name, paths in rows.items()]
    return table(["`top_k`", *(f"`{spell(k)}`" for k in values)], body)


@part
def sentinels() -> str:
    def sent(path: str, top_k: int | None, **options: bool) -> Any:
        """Gym's guard would stop a top-k, so the handlers are called directly."""
        config, body = nemo_rl.DEFAULTS | {"top_k": top_k}, {"temperature": 1.0, "top_p": 1.0}
        if path == "vllm-http":
            return nemo_gym.vllm_handler(config, body)["top_k"]
        if path == "trtllm-http":
            return nemo_gym.trtllm_handler(config, body, **options).get("top_k")
        return request(f"nemo-rl/{path}", {} if path.endswith("-http") else config).get("top_k")

    rows = []
    for path in nemo_rl.PATHS:
        off, honoured = sent(path, None), sent(path, 50) == 50
        if off is None:
            engine = engines.ENGINES[trace(f"nemo-rl/{path}", {}).engine]
            disabled = f"{engine.DEFAULTS['top_k']}, key omitted"
        else:
            disabled = str(off) if honoured else f"forced {off}"
        since = ", since #3537" if path == "trtllm-http" and sent(path, 50, before_3537=True) != 50 else ""
        name = _name(path) + (" `generate()`" if path in ("vllm", "trtllm") else "")
        rows.append([name, disabled, f"yes{since}" if honoured else "no, config ignored", cite(f"nemo-rl.{path}")])
    return table(["Path", '"Disabled" value', 'Honours `cfg["top_k"]`?', "Source"], rows)


@part
def reported_logprobs() -> str:
    def row(name: str, path: str, extra: Config, source: str) -> list[str]:
        t = trace(f"nemo-rl/{path}", RECIPE | dict(extra))
        assert t.reported is not None
        kind = "tempered and filtered" if t.reported == t.applied else "tempered" if t.reported.steps else "raw"
        weight = f"{t.typical_weight():.2f}"
        return [name, kind, weight if t.on_policy else f"**{weight}**", cite(source)]

    rows = [
        row("vLLM, `processed_logprobs`", "vllm", PROCESSED, "vllm.logprobs"),
        row("vLLM, key absent", "vllm", {}, "nemo-rl.logprobs-mode"),
        row("SGLang", "sglang", {}, "sglang.logprobs"),
        row("TRT-LLM", "trtllm", {}, "trtllm.raw"),
        row("Megatron", "megatron", {}, "nemo-rl.megatron-mode"),
        row("Dynamo", "dynamo", {}, "dynamo.logprobs"),
    ]
    return table(["Backend", "Reports", "Token weight", "Source"], rows)


@part
def nemo_paths() -> str:
    def row(path: str) -> list[str]:
        t = trace(f"nemo-rl/{path}", {})
        inherits = ", ".join(f"`{key}`" for key in t.inherits) or "nothing"
        return [f"`{path}`", SYSTEMS[t.engine].name, inherits]

    return table(["Path", "Engine", "Takes from the checkpoint"], map(row, nemo_rl.PATHS))


def _engine_outcome(engine: str, params: Config) -> str:
    if engine == "transformers":
        params = {"top_k": 0} | dict(params)
    try:  # TRT-LLM is greedy unless given a value
        return _effect(engines.applied(engine, {"temperature": 1.0} | dict(params)))
    except Rejected:
        return "**raises**"


def _per_engine(*cases: tuple[str, Any]) -> str:
    def cell(engine: str, key: str, value: Any) -> str:
        return _engine_outcome(engine, {key: value}).removeprefix(f"{key} ")

    rows = [[f"`{key}={value}`", *(cell(engine, key, value) for engine in engines.ENGINES)] for key, value in cases]
    return table(["Value", *(_marked(engine) for engine in engines.ENGINES)], rows)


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
    def safe(framework: str, key: str, values: Sequence[Any], effect: str) -> list[str]:
        """The values that have this effect on every path that takes the key, whatever the checkpoint says."""
        paths = [path for path in FRAMEWORKS[framework].PATHS if effect == "off" or not path.endswith("-http")]
        if framework == "trl":
            paths = [path for path in paths if key in trl.defaults(path, trl.VERSIONS[0])]
        outcomes = {v: {_outcome(f"{framework}/{path}", {key: v}, {key: 0.5}) for path in paths} for v in values}
        return [spell(value) for value in values if outcomes[value] == {effect}]

    def off(framework: str, key: str) -> str:
        if key not in {"nemo-rl": nemo_rl.DEFAULTS, "trl": trl.DEFAULTS, "verl": verl.HYDRA}[framework]:
            return "leave out"
        values = [None, -1, 0] if key == "top_k" else [None, NEUTRAL[key]]
        return ", ".join(f"`{value}`" for value in safe(framework, key, values, "off"))

    def greedy(framework: str) -> str:
        trials = [("top_k", 1), ("temperature", 0)]
        return ", ".join(f"`{key}: {value}`" for key, value in trials if safe(framework, key, [value], "greedy"))

    rows = [[f"`{key}` off", *(off(framework, key) for framework in FRAMEWORKS)] for key in NEUTRAL]
    rows.append(["greedy training", *map(greedy, FRAMEWORKS)])
    return table(["To get", *(SYSTEMS[framework].name for framework in FRAMEWORKS)], rows)


@part
def async_releases() -> str:
    versions = ("pr-5418", *reversed(trl.VERSIONS))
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
    rows = [[f"`{k}={v}`", *(_outcome(f"trl/{p}", {k: v}).removeprefix(f"{k} ") for p in paths)] for k, v in cases]
    return table(["Value", "`generate()`", "Continuous batching", "vLLM"], rows)


@part
def verl_releases() -> str:
    cases = [("repetition_penalty", 1.2), ("top_k", 20), ("min_p", 0.05), ("do_sample", False)]

    def cell(version: str, key: str, value: Any) -> str:
        outcome = _outcome(f"verl/vllm@{version}", {key: value})
        return {"off": "**no effect**", "**raises**": outcome}.get(outcome, "applied")

    versions = list(reversed(verl.VERSIONS))
    return table(["Value", *versions], [[f"`{k}={v}`", *(cell(x, k, v) for x in versions)] for k, v in cases])


@part
def verl_top_k() -> str:
    values = (-1, 0, None, 20)
    rows = [
        [_marked(p), *(_outcome(f"verl/{p}", {"top_k": k}).replace("top_k", "top") for k in values)] for p in verl.PATHS
    ]
    return table(["`top_k`", *(f"`{spell(k)}`" for k in values)], rows)


@part
def versions() -> str:
    names = [f"{SYSTEMS[key].name} {', '.join(SYSTEMS[key].versions)}" for key in (*FRAMEWORKS, *engines.ENGINES)]
    return f"Versions: {'; '.join(names)}."


@part
def targets() -> str:
    rows = []
    for framework, module in FRAMEWORKS.items():
        for versions in dict.fromkeys(module.PATHS.values()):
            paths = [f"`{path}`" for path, own in module.PATHS.items() if own == versions]
            rows.append([f"`{framework}`", " ".join(paths), ", ".join(versions)])
    return table(["Framework", "Paths", "Versions"], rows)
