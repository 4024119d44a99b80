"""Which upstream versions the site describes, where each behaviour is explained, and the sources behind it."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


class System(NamedTuple):
    name: str
    versions: tuple[str, ...]
    repository: str
    ref: str
    package: str = ""


class Behaviour(NamedTuple):
    """A behaviour's id is the anchor of its section, the name of its recorded cases, and the id of its finding."""

    id: str
    page: str

    @property
    def doc(self) -> str:
        return f"{self.page}.html#{self.id}"


class Source(NamedTuple):
    system: str
    behaviour: str
    #: "run" if the conformance suite executes this code, and otherwise "read".
    evidence: str
    path: str
    line: int = 0
    symbol: str = ""
    #: These three replace the system's own, for a source at another version.
    version: str = ""
    ref: str = ""
    repository: str = ""

    @property
    def at(self) -> str:
        return self.version or SYSTEMS[self.system].versions[0]

    @property
    def url(self) -> str:
        system = SYSTEMS[self.system]
        ref, line = self.ref or system.ref.format(version=self.at), f"#L{self.line}" if self.line else ""
        return f"https://github.com/{self.repository or system.repository}/blob/{ref}/{self.path}{line}"


SYSTEMS = {key: System(**{**row, "versions": tuple(row["versions"])}) for key, row in _load("versions.toml").items()}

_SECTIONS = {
    "design-docs/sampling-params": """turning-top-k-off sentinel-table http-rollouts gym-refuses-top-k
        validation-sampling greedy temperature-zero filtered-logprobs reported-logprobs""",
    "design-docs/generation": """config-keys overrides unread-keys checkpoint-defaults evaluation
        fused-logprobs fused-temperature""",
    "design-docs/importance-sampling": "outside-the-kept-set",
    "design-docs/engines": """accepted-ranges off-and-greedy-values temperature-floor filter-order
        ties-and-boundaries repetition-penalty engine-logprobs omitted-fields hidden-top-k""",
    "design-docs/trl": """generation-kwargs async-payload grpo-paths trl-guards checkpoint-fills-none
        kept-set-replay greedy-in-trl""",
    "design-docs/verl": """penalty-needs-a-plus verl-drops-the-penalty top-k-per-engine do-sample-is-ignored
        verl-validation full-vocabulary-trainer""",
    "guides/check-a-config": "no-adapter",
}
BEHAVIOURS = {id: Behaviour(id, page) for page, ids in _SECTIONS.items() for id in ids.split()}


@cache
def sources() -> dict[str, Source]:
    """Every citation, by its link label."""
    tables = _load("sources.toml").items()
    return {f"{system}.{key}": Source(system, **row) for system, rows in tables for key, row in rows.items()}


def only_read(system: str, behaviour: str = "") -> bool:
    """Whether a system, or its part in one behaviour, was read in its source and never run."""
    own = [source for source in sources().values() if source.system == system]
    cited = [source for source in own if source.behaviour == behaviour] or own
    return all(source.evidence == "read" for source in cited)
