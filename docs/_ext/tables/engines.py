"""The tables of the engines page."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

from citations import mark
from rl_sampling import Rejected, Unsupported, engines
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.filters import Penalty
from rl_sampling.model.releases import label
from rl_sampling.model.values import Config, pick, spell
from tables.parts import RECIPE, effect, outcome, part, table

EDGES = {
    "temperature": (-1.0, 0.0, 0.001, 2.5),
    "top_k": (None, -2, -1, 0, 1),
    "top_p": (None, 0.0, 1.5),
    "min_p": (0.1,),
    "repetition_penalty": (1.1, 2.5),
    "presence_penalty": (1.5, 2.5),
}
EVERYTHING = RECIPE | {"min_p": 0.1, "repetition_penalty": 1.1}


def _edges(columns: Mapping[str, tuple[str, str | None]]) -> str:
    """Each edge value on the engine and sampler of each column."""

    def cell(engine: str, sampler: str | None, key: str, value: Any) -> str:
        # TRT-LLM is greedy unless given a value, and transformers has a top-k of its own.
        params = {"temperature": 1.0} | ({"top_k": 0} if engine == "transformers" else {}) | {key: value}
        try:
            return effect(engines.applied(engine, params, sampler)).removeprefix(f"{key} ")
        except Rejected:
            return "**raises**"

    cases = [(key, value) for key, values in EDGES.items() for value in values]
    rows = [[f"`{key}={value}`", *(cell(*column, key, value) for column in columns.values())] for key, value in cases]
    return table(["Value", *columns], rows)


def _cited(engine: str, source: str, detail: str = "") -> str:
    return SYSTEMS[engine].name + (detail and f", {detail}") + mark(f"{engine}.{source}")


@part
def engine_ranges() -> str:
    return _edges({_cited(engine, "ranges"): (engine, None) for engine in ("vllm", "sglang", "transformers")})


@part
def nvidia_engine_ranges() -> str:
    return _edges(
        {
            _cited("trtllm", "ranges") + mark("trtllm.executor"): ("trtllm", None),
            _cited("megatron", "flashinfer", "FlashInfer"): ("megatron", "flashinfer"),
            _cited("megatron", "ranges", "torch"): ("megatron", "torch"),
        }
    )


@part
def engine_order() -> str:
    def row(engine: str) -> list[str]:
        given = pick(EVERYTHING, *engines.ENGINES[engine].DEFAULTS)
        applied = engines.applied(engine, given, "torch" if engine == "sglang" else None)
        covers = [step.covers_prompt for step in applied.steps if isinstance(step, Penalty)]
        return [
            _cited(engine, "flashinfer" if engine == "megatron" else "order"),
            ", ".join(key.removeprefix("repetition_").replace("_", "-") for key in applied.parameters),
            "not applied" if not covers else "prompt and output" if covers[0] else "output only",
        ]

    return table(["Engine", "Order", "The repetition penalty covers"], map(row, engines.ENGINES))


@part
def engine_logprobs() -> str:
    def row(engine: str, mode: str | None, source: str, detail: str) -> list[str]:
        applied = engines.applied(engine, pick(EVERYTHING, *engines.ENGINES[engine].DEFAULTS))
        reported = engines.reported(engine, applied, mode)
        assert reported is not None
        cells = [
            "yes" if key in reported.parameters else "no" if key in applied.parameters else "not applied"
            for key in ("repetition_penalty", "temperature", "top_p")
        ]
        return [_cited(engine, source, detail), *cells]

    rows = [
        row("vllm", None, "logprobs", "by default"),
        row("vllm", "processed_logprobs", "logprobs", "`processed_logprobs`"),
        row("sglang", None, "logprobs", "by default"),
        row("sglang", "original", "logprobs", "original logprobs"),
        row("trtllm", None, "raw", "by default"),
        row("megatron", None, "logprobs", "by default"),
        row("megatron", "processed_logprobs", "logprobs", "`processed_logprobs`"),
    ]
    return table(["Engine and mode", "Penalties", "Temperature", "Filters"], rows)


@part
def engine_releases() -> str:
    def rows(engine: str) -> Iterator[list[str]]:
        releases = engines.ENGINES[engine].Release
        for name, feature in releases.features().items():
            having = [version for version in releases.VERSIONS if getattr(releases(version), name)]
            after = releases.VERSIONS[releases.VERSIONS.index(having[-1]) + 1 :]
            span = f"from {having[0]}" + (f", before {after[0]}" if after else "")
            yield [f"{SYSTEMS[engine].name} {span}", f"{feature.about}.{mark(feature.source)}"]

    return table(["Releases", "What sets them apart"], [row for e in engines.ENGINES for row in rows(e)])


def _sampled(targets: Iterable[str], config: Config) -> dict[str, str]:
    """What training samples from, on the targets with an answer, when the checkpoint has a top-k of its own."""
    outcomes = {}
    for target in targets:
        with suppress(Unsupported):
            outcomes[target] = outcome(target, {"temperature": 1.0, **config}, {"top_k": 20})
    return outcomes


def _spellings(framework: str, release: Any) -> tuple[str, str]:
    """The values for no top-k, and for greedy training, that work on each path of a release that takes a top-k."""
    targets = [f"{framework}/{path}@{release}" for path in FRAMEWORKS[framework].adapter.paths(release)]
    taking = [target for target, found in _sampled(targets, {"top_k": 10_000}).items() if "top_k 10000" in found]

    def works(config: Config, wanted: str) -> bool:
        return set(_sampled(taking or targets, config).values()) == {wanted}

    off = [f"`{spell(k)}`" for k in (None, -1, 0) if works({"top_k": k}, "off")]
    greedy = [f"`{key}: {value}`" for key, value in [("top_k", 1), ("temperature", 0)] if works({key: value}, "greedy")]
    return _either(off) if taking else "never sent", _either(greedy)


def _either(values: list[str]) -> str:
    return " or ".join(values) or "no value works"


@part
def spellings() -> str:
    rows = []
    for framework, module in FRAMEWORKS.items():
        found = [(_spellings(framework, alike[-1]), alike) for alike in module.releases.ranges()]
        for cells, equal in groupby(found, itemgetter(0)):
            versions = [release.version for _, alike in equal for release in alike]
            rows.append([f"{SYSTEMS[framework].name} {label(versions)}", *cells])
    return table(["Releases", "`top_k` off", "Greedy rollouts"], rows)
