"""NeMo-RL's tables."""

from typing import Any

from citations import cite
from rl_sampling import engines, request, trace
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks import nemo_gym, nemo_rl
from rl_sampling.values import Config, spell
from tables.parts import PROCESSED, RECIPE, marked, outcome, part, table


def _name(path: str) -> str:
    backend, _, http = path.partition("-")
    return SYSTEMS[backend].name + " HTTP" * bool(http)


@part
def top_k_rule() -> str:
    values = (None, -1, 0, 50)
    rows = {marked(path): [path] for path in nemo_rl.DIRECT}
    rows |= {"Gym on vLLM": ["vllm-http"], "Gym on the others": ["trtllm-http", "megatron-http", "dynamo-http"]}

    def cell(paths: list[str], value: int | None) -> str:
        return " or ".join(sorted({outcome(f"nemo-rl/{path}", {"top_k": value}) for path in paths}))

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
