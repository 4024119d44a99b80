"""Check one launch: on the release that it has, or on every release that it could have."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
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
from rl_sampling.launches.release_in_use import Found, Machine
from rl_sampling.model.releases import Release, label
from rl_sampling.read.checkpoint import Checkpoint
from rl_sampling.read.launch import Launch

FITTING = "the newest that the config fits"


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
    machine: Machine = field(default_factory=Machine)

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
        if self.all_releases:  # an upgrade brings its own engine
            found, case = Found(target.span if target.is_span else ()), Case(launch, target, self.checkpoint)
        else:
            found = self.machine.release(launch, target)
            case = Case(launch, target, self.checkpoint, self.machine.engines(found))
        results = self._on_releases(case, found)
        case.judged.clear()  # it refers back to the case, so it would otherwise wait for the garbage collector
        return results

    def _on_releases(self, case: Case, found: Found) -> list[Result]:
        launch, table = case.launch, FRAMEWORKS[case.launch.framework].releases
        try:
            versions = found.versions or (table.VERSIONS if self.all_releases else _may_fit(case, table))
            ranges = list(_ranges(case, versions))
        except Unsupported as error:  # a release outside the table
            newest = judge(case.on(table.VERSIONS[-1]))
            if not newest.settings.samples:
                return [unjudged.without_settings(launch, self.ignore)]
            return [self._uncovered(newest, found, error)]
        newest = ranges[-1].judgement
        if not newest.settings.samples and not newest.findings:
            return [unjudged.without_settings(launch, self.ignore)]
        ranges = [each._replace(judgement=changed_code.weighed(each.judgement)) for each in ranges]
        if self.all_releases:
            return [self._result([each], "--all-releases") for each in self._joined(ranges, by_finding=True)]
        if not found.versions:
            ranges = [each for each in ranges if _fits(each.judgement)] or ranges[-1:]
        elif not case.target.is_span and any(not each.judgement.settings.missing for each in ranges):
            ranges = [each._replace(judgement=_as_if_complete(each.judgement)) for each in ranges]
        return [self._result(self._joined(ranges), found.origin or FITTING)]

    def _result(self, ranges: Sequence[_Range], origin: str) -> Result:
        """The newest range's result, if the others have its verdict."""
        verdicts = [RangeVerdict(label(each.versions), self._verdict(each.judgement)) for each in ranges]
        alike = (each for each in ranges if self._verdict(each.judgement) == verdicts[-1].verdict)
        newest = replace(ranges[-1].judgement, stands_for=[version for each in alike for version in each.versions])
        result = replace(result_of(newest, self.ignore), release_from=origin, ranges=verdicts)
        if len({verdict for _, verdict in verdicts}) == 1:
            return result
        if "unknown-release" in self.ignore:
            return replace(result, notes=[*result.notes, "Left out by --ignore: unknown-release."])
        name = SYSTEMS[newest.target.framework].name
        listed = "; ".join(f"{releases}: {verdict}" for releases, verdict in verdicts)
        message = f"The verdict depends on the release of {name}, which is not known. {listed}."
        fix = f"name yours, as in --target {newest.target._replace(path='')}; or see each with --all-releases"
        finding = Described("unknown-release", "unchecked", result.file, result.line, "--target", message, fix)
        return replace(result, verdict="unchecked", findings=[finding])

    def _verdict(self, judgement: Judgement) -> Verdict:
        return verdict_of(judgement.findings_without(self.ignore))

    def _joined(self, ranges: Sequence[_Range], by_finding: bool = False) -> list[_Range]:
        """Neighbours with the same outcome, as one range."""

        def outcome(each: _Range) -> object:
            ids = {finding.id for finding in each.judgement.findings} if by_finding else None
            return self._verdict(each.judgement), ids

        runs = [list(run) for _, run in groupby(ranges, outcome)]
        return [_Range([version for each in run for version in each.versions], run[-1].judgement) for run in runs]

    def _uncovered(self, newest: Judgement, found: Found, error: Unsupported) -> Result:
        launch, target = newest.case.launch, newest.target._replace(version=found.versions[-1])
        fix = "read its sampling code yourself; --all-releases shows the releases that are covered"
        finding = Described("no-adapter", "unchecked", launch.file, launch.line, "--target", str(error), fix)
        return unjudged.unchecked(Result(launch.file, "ok", target, launch.line, found.origin), finding, self.ignore)


def _ranges(case: Case, versions: Sequence[str]) -> Iterator[_Range]:
    """Judge one release of each range, since releases with equal features have equal verdicts."""
    if len(versions) == 1:
        yield _Range([*versions], judge(case.on(versions[0])))
        return
    for releases in FRAMEWORKS[case.target.framework].releases.ranges():
        if own := [release.version for release in releases if release.version in versions]:
            yield _Range(own, judge(case.on(own[-1])))


def _as_if_complete(judgement: Judgement) -> Judgement:
    """Judge again with the required keys added. A commit before a release may behave as it does, and not need them."""
    settings = judgement.settings
    edit = {settings.name(each.key): settings.keys[each.key].off for each in settings.missing}
    return judge(judgement.case.followed_by(as_overrides(edit, settings))) if edit else judgement


def _may_fit(case: Case, table: type[Release]) -> list[str]:
    """The newest release, and those that the config's keys do not rule out. The rest need not be judged."""
    settings, reader = judge(case.on(table.VERSIONS[-1])).settings, FRAMEWORKS[case.target.framework].reader
    fitting = (releases for releases in table.ranges() if reader.fits(settings, releases[-1]))
    return [*dict.fromkeys([*(release.version for releases in fitting for release in releases), table.VERSIONS[-1]])]


def _fits(judgement: Judgement) -> bool:
    target = judgement.target
    return _has_path(target) and FRAMEWORKS[target.framework].reader.fits(judgement.settings, target.release)


def _has_path(target: Target) -> bool:
    """Whether the release has the backend. One outside the table is not known to lack it."""
    try:
        return target.path in target.adapter.paths(target.release)
    except Unsupported:
        return True
