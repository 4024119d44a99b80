"""TRL's tables. Each has one row for each run of releases that behave alike."""

from collections.abc import Callable, Sequence
from itertools import groupby

from rl_sampling import Rejected, trace
from rl_sampling.frameworks.trl.releases import Release
from rl_sampling.model.releases import label
from rl_sampling.model.values import Config
from tables.parts import effect, part, table

#: The releases that have `vllm_mode`. 0.19.0 samples like its neighbours, once it is given a `generation_kwargs`.
WITH_MODES = "0.18.0..0.18.2 0.19.1.."


def _by_release(header: Sequence[str], cells: Callable[[str], list[str]], span: str = "..") -> str:
    runs = groupby(Release.within(span), cells)
    return table(["TRL", *header], [[label(list(versions)), *row] for row, versions in runs])


def _or_refusal(describe: Callable[[], str]) -> str:
    try:
        return describe()
    except Rejected:
        return "**raises**"


def _agreement(target: str, config: Config) -> str:
    return _or_refusal(lambda: "agree" if trace(target, config).on_policy else "**mismatch**")


def _applied(target: str, config: Config) -> str:
    return _or_refusal(lambda: effect(trace(target, config).applied))


@part
def trl_filters() -> str:
    filters = {"temperature": 1.0, "top_p": 0.9, "top_k": 50}

    def cells(version: str) -> list[str]:
        modes = [
            _agreement(f"trl/grpo-vllm@{version}", filters | {"vllm_mode": mode}) for mode in ("colocate", "server")
        ]
        return [*modes, _agreement(f"trl/grpo-transformers@{version}", filters)]

    return _by_release(["Colocated vLLM", "vLLM server", "transformers"], cells, WITH_MODES)


@part
def trl_raw_logprobs() -> str:
    def cells(version: str) -> list[str]:
        runs = [trace(f"trl/grpo-vllm@{version}", {"temperature": 0.6, "vllm_mode": m}) for m in ("colocate", "server")]
        return ["not used" if not run.weighted else "processed" if run.on_policy else "**raw**" for run in runs]

    return _by_release(["Colocated vLLM", "vLLM server"], cells, WITH_MODES)


@part
def grpo_paths() -> str:
    def cells(version: str) -> list[str]:
        paths = ("grpo-transformers", "grpo-vllm")
        found = [
            _applied(f"trl/{path}@{version}", {"temperature": 1.0, "top_k": k}) for k in (0, None) for path in paths
        ]
        return [f"**top {cell.removeprefix('top_k ')}**" if cell.startswith("top_k") else cell for cell in found]

    header = [f"`{value}`, {engine}" for value in ("0", "null") for engine in ("transformers", "vLLM")]
    return _by_release(header, cells, "0.16.0..")


@part
def trl_checkpoint() -> str:
    checkpoint = {"temperature": 0.6, "top_p": 0.95, "top_k": 20, "min_p": 0.1}

    def cells(version: str) -> list[str]:
        run = trace(f"trl/grpo-transformers@{version}", {"temperature": 1.0}, generation_config=checkpoint)
        taken = [f"`{name}`" for name, value in checkpoint.items() if run.applied.parameters.get(name) == value]
        return [", ".join(taken) or "nothing"]

    return _by_release(["Taken from the checkpoint"], cells)
