"""The parts of a page that hold for only some releases. Their markers are comments, which GitHub does not show.

`<!-- releases: trl -->` says whose releases the rest of the page is about. `<!-- section for: SCOPE -->`, under a
heading, limits that section, and `<!-- for: SCOPE -->` limits what stands before `<!-- end for -->`. See
`rl_sampling.model.scope` for SCOPE. The line after either marker names the releases, and is generated.
"""

import re
from functools import cache
from typing import NamedTuple

import pages
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.releases import Release
from rl_sampling.model.scope import in_words, versions_in
from tables.parts import MAIN, MAIN_NAME, with_main

MARKER = re.compile(r"<!-- (?P<kind>releases|upgrade|section for|for): (?P<words>.+) -->")
END = "<!-- end for -->"
_HEADING = re.compile(r"(#+) ")
_LABEL = re.compile(r"\*For .*\*")


class Scope(NamedTuple):
    #: As its marker has it: `releases`, `section for` or `for`.
    kind: str
    #: The indices of its marker's line, and of the first line that is past it.
    start: int
    end: int
    framework: str
    #: Those that it holds for, within the scopes around it.
    versions: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"*For {SYSTEMS[self.framework].name} {named(self.versions, self.framework)}.*"


def table_of(framework: str) -> type[Release]:
    if framework not in FRAMEWORKS:
        raise ValueError(f"{framework} is no framework")
    table: type[Release] = FRAMEWORKS[framework].releases
    return table


@cache
def find(text: str) -> list[Scope]:
    """Return a page's scopes, in the order of their markers. Raise `ValueError` for a marker that makes no sense."""
    lines = pages.prose(text).splitlines()
    scopes: list[Scope] = []
    for index, line in enumerate(lines):
        marker = MARKER.fullmatch(line)
        if marker is None or marker["kind"] == "upgrade":
            continue
        if marker["kind"] == "releases":
            scopes.append(Scope("releases", index, len(lines), marker["words"], table_of(marker["words"]).VERSIONS))
            continue
        if (outer := around(scopes, index)) is None:
            raise ValueError(f"{line} needs <!-- releases: FRAMEWORK --> before it")
        own = versions_in(marker["words"], table_of(outer.framework))
        if not (versions := tuple(version for version in own if version in outer.versions)):
            raise ValueError(f"{line} holds for no release of its section")
        end = _block_end(lines, index) if marker["kind"] == "for" else _section_end(lines, index)
        scopes.append(Scope(marker["kind"], index, end, outer.framework, versions))
    if lines.count(END) > sum(scope.kind == "for" for scope in scopes):
        raise ValueError(f"an {END} ends nothing")
    return scopes


def around(scopes: list[Scope], line: int) -> Scope | None:
    """Return the innermost scope that holds a line."""
    return next((scope for scope in reversed(scopes) if scope.start < line < scope.end), None)


def labelled(text: str) -> str:
    """Return the page with the right label after each marker."""
    lines = text.split("\n")
    for scope in reversed(find(text)):
        if scope.kind != "releases":
            after = scope.start + 1
            has_label = bool(_LABEL.fullmatch(lines[after]))
            rest = lines[after + has_label :]
            lines[after:] = [scope.label, *([""] if rest[0] else []), *rest]
    return "\n".join(lines)


def named(versions: tuple[str, ...], framework: str) -> str:
    return with_main(in_words(versions, table_of(framework)))


def versions_named(words: str, framework: str) -> tuple[str, ...]:
    """Return the versions that a table's cell names, as `named` writes them, or none if it says anything else."""
    words = words.removeprefix(f"{SYSTEMS[framework].name} ").replace(MAIN_NAME, MAIN)
    words = re.sub(r"^[Ff]rom (\S+)$", r"\1..", words).replace(" to ", "..")
    try:
        return table_of(framework).within(re.sub(",| and", "", words))
    except ValueError:
        return ()


def _block_end(lines: list[str], start: int) -> int:
    for index in range(start + 1, len(lines)):
        if lines[index] == END:
            return index
        if _HEADING.match(lines[index]) or MARKER.fullmatch(lines[index]):
            break
    raise ValueError(f"{lines[start]} needs {END} before the next heading or marker")


def _section_end(lines: list[str], start: int) -> int:
    heading = _HEADING.match(next(filter(None, reversed(lines[:start]))))
    if heading is None:
        raise ValueError(f"{lines[start]} must stand right under a heading")
    later = ((index, _HEADING.match(lines[index])) for index in range(start, len(lines)))
    return next((index for index, found in later if found and len(found[1]) <= len(heading[1])), len(lines))
