"""Find the changes between two releases that bear on one launch.

Each of a change's `needs` is a list of words, of which one must hold on either release: `KEY` (it is on), `KEY=VALUE`,
`KEY=written`, `KEY=unwritten`, or `finding=ID`. KEY is the adapter's name, and may have a `*`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.check.checker import Checker
from rl_sampling.check.judgement import Case, Judgement, judge
from rl_sampling.check.result import Changed, Result, Upgrade
from rl_sampling.frameworks.changes import NO_LONGER, Difference, Impact, Topic, between
from rl_sampling.frameworks.target import Target
from rl_sampling.launches import release_in_use
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.model.values import Config, spell
from rl_sampling.read.launch import Launch

RELEASES = "design-docs/releases.html"


def with_changes(checker: Checker, launch: Launch, results: Sequence[Result]) -> Iterator[Result]:
    """Give a launch's results on a span. The newest of each path gets the changes between the span's ends."""
    for path, run in groupby(results, lambda result: result.target.path if checker.all_paths and result.target else ""):
        *older, newest = run
        if checker.target and newest.target:
            span = checker.target._replace(path=path or checker.target.path)
            newest = replace(newest, upgrade=_upgrade(checker, launch, span))
        yield from (*older, newest)


def _upgrade(checker: Checker, launch: Launch, span: Target) -> Upgrade:
    older, newer = span.span[0], span.span[-1]
    case = Case(launch, span._replace(tree=release_in_use.release_of(launch, span).tree), checker.checkpoint)
    ends = [judge(case.on(version)) for version in (older, newer)]
    steps = between(span.framework, older, newer)
    bearing = [_told(step) for step in steps if _bears(step.change, ends)]
    query = urlencode({"framework": span.framework, "release": older, "to": newer})
    doc = f"{RELEASES}?{query}#upgrading-{span.framework}"
    return Upgrade(older, newer, bearing, len(steps) - len(bearing), doc)


def _bears(change: Topic, ends: Sequence[Judgement]) -> bool:
    is_on_path = not change.paths or any(end.target.path in change.paths for end in ends)
    if change.worst == Impact.NONE or not is_on_path:
        return False
    return all(any(_holds(word, ends) for word in need.split()) for need in change.needs)


def _holds(word: str, ends: Sequence[Judgement]) -> bool:
    pattern, _, wanted = word.partition("=")
    if pattern == "finding":
        return any(finding.id == wanted for end in ends for finding in end.findings)
    written = [_matching(end.settings.values, pattern) for end in ends]
    if wanted == "written":
        return any(written)
    if wanted == "unwritten":  # Hydra's own files count as written, but a default that changes is not the user's
        return not all(written) or written[0] != written[-1]
    with_defaults = [_matching(end.training.written, pattern) for end in ends if end.training]
    pairs = [pair for values in (*written, *with_defaults) for pair in values.items()]
    return any(spell(value) == wanted if wanted else _is_on(key, value) for key, value in pairs)


def _matching(values: Config, pattern: str) -> Config:
    return {key: value for key, value in values.items() if fnmatchcase(key, pattern)}


def _is_on(key: str, value: Any) -> bool:
    parameter = PARAMETERS.get(parameter_of(key))
    off = (parameter.neutral, -1) if parameter else ()  # to some engines, a top-k of -1 is off
    return bool(value) and value not in off


def _told(step: Difference) -> Changed:
    change, before, after, since = step
    return Changed(
        id=change.id,
        title=change.title,
        effect=after.effect.name.lower(),
        warning=after.effect.value,
        before="" if before.does == NO_LONGER else before.does,
        after=after.does,
        since=since,
        write=after.write,
        doc=BEHAVIOURS[change.see].doc if change.see else RELEASES,
    )
