"""Which upstream versions the site describes, and the sources behind each behaviour."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parent


def _load(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8"))


class System(NamedTuple):
    """One table of a `versions.toml`: a framework or an engine."""

    name: str
    #: The first is the pin, which a source cites unless it names another. A framework lists all in `releases.py`.
    versions: tuple[str, ...]
    #: On GitHub, with the tag or commit that source links point at.
    repository: str
    ref: str
    #: What `nox -s conformance` installs from PyPI.
    package: str = ""


class Source(NamedTuple):
    """One table of a file of sources. A page cites `[nemo-rl.vllm]` as `[^nemo-rl.vllm]`."""

    system: str
    behaviour: str
    #: "run" if the conformance suite executes this code, and otherwise "read".
    evidence: str
    path: str
    line: int = 0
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


def _files(*patterns: str) -> list[Path]:
    return [file for pattern in patterns for file in sorted(HERE.glob(pattern))]


SYSTEMS = {
    key: System(**{**row, "versions": tuple(row["versions"])})
    for file in _files("frameworks/*/versions.toml", "engines/versions.toml")
    for key, row in _load(file).items()
}


@cache
def sources(wanted: str = "") -> dict[str, Source]:
    """Every citation, by its link label. Naming a system spares the parsing of files that do not cite it."""
    texts = (file.read_text(encoding="utf-8") for file in _files("frameworks/*/sources.toml", "engines/sources/*.toml"))
    tables = [table for text in texts if f"[{wanted}" in text for table in tomllib.loads(text).items()]
    return {f"{system}.{key}": Source(system, **row) for system, rows in tables for key, row in rows.items()}


@cache
def only_read(system: str, behaviour: str = "") -> bool:
    """Whether a system, or its part in one behaviour, was read in its source and never run."""
    own = [source for source in sources(system).values() if source.system == system]
    cited = [source for source in own if source.behaviour == behaviour] or own
    return all(source.evidence == "read" for source in cited)
