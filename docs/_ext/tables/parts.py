"""What the tables share: the registry, the recipe, and the outcome of one config."""

from collections.abc import Callable, Iterable, Sequence

from rl_sampling import Distribution, Rejected, trace
from rl_sampling.evidence import SYSTEMS, only_read
from rl_sampling.model.values import Config

#: The commit of NeMo-RL that the site calls main.
MAIN = SYSTEMS["nemo-rl"].versions[0]
MAIN_NAME = "main (August 2026)"
RECIPE = {"temperature": 0.8, "top_p": 0.9, "top_k": 50}
PROCESSED = {"vllm_cfg.logprobs_mode": "processed_logprobs"}
TABLES: dict[str, Callable[[], str]] = {}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def part(function: Callable[[], str]) -> Callable[[], str]:
    TABLES[function.__name__.replace("_", "-")] = function
    return function


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def marked(system: str) -> str:
    """A system's name, which says so if none of its code was run."""
    return SYSTEMS[system].name + " (read)" * only_read(system)


def with_main(releases: str) -> str:
    return releases.replace(MAIN, MAIN_NAME)


def effect(distribution: Distribution) -> str:
    return "off" if not distribution.effective else str(distribution)


def outcome(target: str, config: Config, checkpoint: Config | None = None) -> str:
    try:
        return effect(trace(target, config, generation_config=checkpoint).applied)
    except Rejected:
        return "**raises**"
