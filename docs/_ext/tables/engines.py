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
from rl_sampling.model.releases import label
from rl_sampling.model.values import Config, pick, spell
from tables.parts import RECIPE, effect, listed, outcome, part, table, with_main

EDGES = {
    "temperature": (-1.0, 0.0, 2.5),
    "top_k": (None, -2),
    "top_p": (None, 0.0, 1.5),
    "repetition_penalty": (2.5,),
}
#: The features of each engine's releases that change what is sampled or reported, with no error on either side.
SILENT = {
    "vllm": ("v1", "inherits", "processes_fully"),
    "sglang": ("reports_unfiltered", "inherits", "inherits_top_k_50", "applies_penalty"),
    "megatron": ("has_modes",),
    "transformers": ("replaces_defaults", "greedy_at_zero", "fills_none"),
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
def engine_versions() -> str:
    pins = [f"{SYSTEMS[engine].name} {SYSTEMS[engine].versions[0]}" for engine in engines.ENGINES]
    return f"The pins are {listed(pins)}."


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
        return [
            _cited(engine, "flashinfer" if engine == "megatron" else "order"),
            ", ".join(key.removeprefix("repetition_").replace("_", "-") for key in applied.parameters),
        ]

    return table(["Engine", "Order"], map(row, engines.ENGINES))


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
        for name in SILENT[engine]:
            feature = releases.features()[name]
            having = [version for version in releases.VERSIONS if getattr(releases(version), name)]
            after = releases.VERSIONS[releases.VERSIONS.index(having[-1]) + 1 :]
            span = f"from {having[0]}" + (f", before {after[0]}" if after else "")
            yield [f"{SYSTEMS[engine].name} {span}", f"{feature.about}.{mark(feature.source)}"]

    return table(["Releases", "What sets them apart"], [row for engine in SILENT for row in rows(engine)])


def _sampled(targets: Iterable[str], config: Config) -> dict[str, str]:
    """What training samples from, on the targets with an answer, when the checkpoint has a top-k of its own."""
    outcomes = {}
    for target in targets:
        with suppress(Unsupported):
            outcomes[target] = outcome(target, {"temperature": 1.0, **config}, {"top_k": 20})
    return outcomes


def _off(framework: str, release: Any) -> str:
    """The values for no top-k that work on each path of a release that takes a top-k."""
    targets = [f"{framework}/{path}@{release}" for path in FRAMEWORKS[framework].adapter.paths(release)]
    taking = [target for target, found in _sampled(targets, {"top_k": 10_000}).items() if "top_k 10000" in found]
    off = [f"`{spell(k)}`" for k in (None, -1, 0) if set(_sampled(taking, {"top_k": k}).values()) == {"off"}]
    return " or ".join(off) if taking else "never sent"


@part
def spellings() -> str:
    rows = []
    for framework, module in FRAMEWORKS.items():
        found = [(_off(framework, alike[-1]), alike) for alike in module.releases.ranges()]
        for off, equal in groupby(found, itemgetter(0)):
            versions = [release.version for _, alike in equal for release in alike]
            rows.append([f"{SYSTEMS[framework].name} {with_main(label(versions))}", off])
    return table(["Releases", "`top_k` off"], rows)
