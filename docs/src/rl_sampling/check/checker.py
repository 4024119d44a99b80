"""Check one launch: on the release that it has, or on every release that it could have."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from rl_sampling.check import changed_code, unjudged
from rl_sampling.check.findings import Verdict, verdict_of
from rl_sampling.check.judgement import Case, Judgement, as_overrides, judge
from rl_sampling.check.result import Described, RangeVerdict, Result, result_of
from rl_sampling.errors import Unsupported
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.frameworks.trees import copies, memory
from rl_sampling.launches import release_in_use
from rl_sampling.launches.release_in_use import Found
from rl_sampling.model.releases import Release, label
from rl_sampling.read.checkpoint import Checkpoint
from rl_sampling.read.launch import Launch


class _Range(NamedTuple):
    """Consecutive releases, and the judgement of the newest of them."""

    versions: list[str]
    judgement: Judgement


@dataclass(frozen=True)
class Checker:
    """The options of `rl-sampling check` that are not about its input or its output."""

    target: Target | None = None
    checkpoint: Checkpoint | None = None
    ignore: Collection[str] = ()
    all_paths: bool = False
    all_releases: bool = False

    def __post_init__(self) -> None:
        memory.forget()

    def results(self, launch: Launch) -> list[Result]:
        """One result, or one for each path and range of releases that was asked for."""
        if not launch.framework:
            return [unjudged.without_settings(launch, self.ignore)]
        target = self.target or Target(launch.framework)
        first = self._on_path(launch, target)
        if not self.all_paths or first[0].target is None:
            return first
        results = [each for path in target.adapter.PATHS for each in self._on_path(launch, target._replace(path=path))]
        return [result for result in results if result.target and _has_path(result.target)] or first

    def _on_path(self, launch: Launch, target: Target) -> list[Result]:
        if self.all_releases:  # an upgrade brings its own code and engine, and keeps the tree's default configs
            found = release_in_use.release_of(launch, target if target.is_span else target._replace(version=".."))
            engines = {}
        else:
            found = release_in_use.release_of(launch, target)
            engines = release_in_use.engines(found)
        if found.notes:
            launch = replace(launch, notes=(*launch.notes, *found.notes))
        case = Case(launch, target._replace(tree=found.tree), self.checkpoint, engines)
        results = self._on_releases(case, found)
        case.judged.clear()  # it refers back to the case, so it would otherwise wait for the garbage collector
        return results

    def _on_releases(self, case: Case, found: Found) -> list[Result]:
        launch, table = case.launch, FRAMEWORKS[case.launch.framework].releases
        try:
            versions = found.versions or table.VERSIONS
            ranges = list(_ranges(case, _may_fit(case, table, versions) if found.is_open else versions))
        except Unsupported as error:  # a release outside the table
            newest = judge(case.on(table.VERSIONS[-1]))
            if not newest.settings.samples:
                return [unjudged.without_settings(launch, self.ignore)]
            return [self._uncovered(newest, found, error)]
        newest = ranges[-1].judgement
        if not newest.settings.samples and not newest.findings:
            return [unjudged.without_settings(launch, self.ignore)]
        if found.is_open:
            ranges = [each for each in ranges if _fits(each.judgement)] or ranges[-1:]
        elif not case.target.is_span and not self.all_releases:
            ranges = _as_if_complete(ranges)
        ranges = [each._replace(judgement=changed_code.weighed(each.judgement, found, self.ignore)) for each in ranges]
        if self.all_releases:
            found = found._replace(origin="--all-releases", tree=None)
            return [self._result([each], found) for each in self._joined(ranges, by_finding=True)]
        return [self._result(self._joined(ranges, nearest=found.nearest), found)]

    def _result(self, ranges: Sequence[_Range], found: Found) -> Result:
        """The newest range's result, if the others have its verdict."""
        verdicts = [RangeVerdict(label(each.versions), self._verdict(each.judgement)) for each in ranges]
        alike = (each for each in ranges if self._verdict(each.judgement) == verdicts[-1].verdict)
        newest = replace(ranges[-1].judgement, stands_for=[version for each in alike for version in each.versions])
        is_settled = len({verdict for _, verdict in verdicts}) == 1 and not found.rivals
        if not is_settled and newest.training and "unknown-release" not in self.ignore:
            # The others are not shown, so no fix is searched for.
            newest = replace(newest, findings=[each for each in newest.findings if each.id == changed_code.ID])
        result = replace(result_of(newest, self.ignore), release_from=found.origin, ranges=verdicts)
        if is_settled:
            return result
        if "unknown-release" in self.ignore:
            return replace(result, notes=[*result.notes, "Left out by --ignore: unknown-release."])
        lines = [each for each in result.findings if each.id == changed_code.ID]
        return replace(result, verdict="unchecked", findings=[*lines, _unknown_release(result, found)])

    def _verdict(self, judgement: Judgement) -> Verdict:
        return verdict_of(judgement.findings_without(self.ignore))

    def _joined(self, ranges: Sequence[_Range], *, by_finding: bool = False, nearest: str = "") -> list[_Range]:
        """Join neighbours with the same outcome. The `nearest` release stands for its range, or else the newest."""

        def outcome(each: _Range) -> object:
            ids = {finding.id for finding in each.judgement.findings} if by_finding else None
            return self._verdict(each.judgement), ids

        joined = []
        for run in (list(run) for _, run in groupby(ranges, outcome)):
            shown = next((each for each in run if nearest in each.versions), run[-1])
            joined.append(_Range([version for each in run for version in each.versions], shown.judgement))
        return joined

    def _uncovered(self, newest: Judgement, found: Found, error: Unsupported) -> Result:
        launch, target = newest.case.launch, newest.target._replace(version=found.versions[-1])
        fix = "read its sampling code yourself; --all-releases shows the releases that are covered"
        fix = f"{found.advice}; or {fix}" if found.advice else fix
        finding = Described("no-adapter", "unchecked", launch.file, launch.line, "--target", str(error), fix)
        written = result_of(replace(newest, findings=[], training=None), self.ignore).written
        result = Result(launch.file, "ok", target, launch.line, found.origin, written=written)
        return unjudged.unchecked(result, finding, self.ignore)


def _ranges(case: Case, versions: Sequence[str]) -> Iterator[_Range]:
    """Judge one release of each range, since releases with equal features have equal verdicts."""
    if len(versions) == 1:
        yield _Range([*versions], judge(case.on(versions[0])))
        return
    for releases in FRAMEWORKS[case.target.framework].releases.ranges():
        if own := [release.version for release in releases if release.version in versions]:
            yield _Range(own, judge(case.on(own[-1])))


def _as_if_complete(ranges: Sequence[_Range]) -> list[_Range]:
    """Add the keys that only some of the ranges require. A commit may behave as a release, yet not need them."""
    if all(each.judgement.settings.missing for each in ranges):
        return list(ranges)
    completed = []
    for versions, judgement in ranges:
        settings = judgement.settings
        if edit := {settings.name(each.key): settings.keys[each.key].off for each in settings.missing}:
            judgement = judge(judgement.case.followed_by(as_overrides(edit, settings)))
        completed.append(_Range(versions, judgement))
    return completed


def _may_fit(case: Case, table: type[Release], versions: Sequence[str]) -> list[str]:
    """The newest of these releases, and those that the config's keys do not rule out. The rest need not be judged."""
    settings, reader = judge(case.on(versions[-1])).settings, FRAMEWORKS[case.target.framework].reader
    fitting = {each.version for releases in table.ranges() if reader.fits(settings, releases[-1]) for each in releases}
    return [version for version in versions if version in fitting or version == versions[-1]]


def _unknown_release(result: Result, found: Found) -> Described:
    assert result.target is not None
    name, target = SYSTEMS[result.target.framework].name, result.target._replace(path="")
    listed = "; ".join(f"{releases}: {verdict}" for releases, verdict in result.ranges)
    message = f"The verdict depends on the release of {name}, which is not known. {listed}."
    fix = f"name yours, as in --target {target}; or see each with --all-releases"
    if found.rivals and found.tree and found.tree.root:
        roots = ", ".join(map(copies.shown, [found.tree.root, *found.rivals]))
        message = f"The repository has several copies of {name}, and nothing says which this launch imports: {roots}."
        fix = "run this command from inside the copy that you use"
    elif found.nearest:
        message = f"The code of this {name} lies between releases, and does not show which it behaves as. {listed}."
    elif found.advice:
        fix = f"{found.advice}; or {fix}"
    return Described("unknown-release", "unchecked", result.file, result.line, "--target", message, fix)


def _fits(judgement: Judgement) -> bool:
    target = judgement.target
    return _has_path(target) and FRAMEWORKS[target.framework].reader.fits(judgement.settings, target.release)


def _has_path(target: Target) -> bool:
    """Whether the release has the backend. One outside the table is not known to lack it."""
    try:
        return target.path in target.adapter.paths(target.release)
    except Unsupported:
        return True
