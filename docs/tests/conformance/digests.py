"""Write a framework's ``digests.json``, by which the checker tells a source tree by its code."""

import json
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from conformance import upstream
from rl_sampling.frameworks.checkouts import Checkout
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.trees import effects, files, statements, syntax


def write(system: str) -> None:
    checkout = FRAMEWORKS[system].checkout
    save(checkout, {version: upstream.files(system, version) for version in checkout.releases.VERSIONS})


def of_rules(checkout: Checkout) -> str:
    """Return a digest of all that the digests depend on but the releases, by which a test tells that they are stale."""
    return syntax.digest(list(checkout.rules.items()), json.dumps(checkout.tables), effects.WORDS)


def save(checkout: Checkout, roots: Mapping[str, Path]) -> None:
    """Take the digests of the releases in these folders."""
    write_tables(checkout.folder / "digests.json", _tables(checkout, roots))


def write_tables(file: Path, tables: Mapping[str, Any]) -> None:
    """Write JSON with a line for each entry of each table, so that a diff stays short."""
    lines = []
    for name, table in tables.items():
        if isinstance(table, dict):
            rows = ",\n".join(f"{_compact(key)}:{_compact(value)}" for key, value in table.items())
            lines.append(f'"{name}":{{\n{rows}}}')
        elif isinstance(table, list):
            rows = ",\n".join(map(_compact, table))
            lines.append(f'"{name}":[\n{rows}]')
        else:
            lines.append(f'"{name}":{_compact(table)}')
    file.write_text("{" + ",\n".join(lines) + "}\n", encoding="utf-8")


def _tables(checkout: Checkout, roots: Mapping[str, Path]) -> dict[str, Any]:
    rows: dict[Hashable, int] = {}
    lists: dict[Hashable, int] = {}
    known: dict[str, int] = {}
    releases, modules = {}, set()
    for version, root in roots.items():
        sources = files.sources(checkout, root)
        for source in sources:
            if source.digest not in known:
                found = statements.reduce(source, checkout.parts)
                own = dict.fromkeys(rows.setdefault(statement[:-1], len(rows)) for statement in found)
                known[source.digest] = lists.setdefault(tuple(own), len(lists))
        releases[version] = sorted({known[source.digest] for source in sources})
        modules.update(files.matching(root, f"{checkout.package}/**/*.py"))
    return {
        "rules": of_rules(checkout),
        "statements": list(rows),
        "files": known,
        "lists": list(lists),
        "releases": releases,
        "marks": {version: " ".join(files.marks_of(checkout, root).values()) for version, root in roots.items()},
        "modules": " ".join(sorted(map(files.digest_of_name, modules))),
    }


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
