"""Weigh the sampling code that a launch's release lacks against the launch's findings."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rl_sampling.check.findings import Finding, verdict_of
from rl_sampling.check.judgement import Judgement
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.checkouts import Use
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.settings import Refusal
from rl_sampling.frameworks.trees import copies, programs
from rl_sampling.frameworks.trees.changes import Change, changes, mentions
from rl_sampling.frameworks.trees.known import ANY, NAMES, UNREAD, VALIDATION
from rl_sampling.frameworks.trees.placement import Placed
from rl_sampling.launches.release_in_use import Found
from rl_sampling.model.distribution import RAW
from rl_sampling.model.parameters import parameter_of
from rl_sampling.read.document import Leaf
from rl_sampling.read.strays import Stray
from rl_sampling.stages import Cause

ID = "changed-code"
#: The most places that are listed.
MAX_PLACES = 12
#: A subject that is about the engine's logprobs, or about what is made of them.
_LOGPROBS = re.compile(r"log_?p|log_ratio|importance|is_ratio|rollout_is|sampling_(mask|replay)|bypass")


class _Place(NamedTuple):
    file: str
    line: int
    #: What is there, as a phrase.
    what: str
    subject: str
    for_validation: bool = False


def weighed(judgement: Judgement, found: Found, ignore: Collection[str]) -> Judgement:
    """Add `changed-code` if such code could change the answer. A mismatch or a failure that it cannot touch stays."""
    places = list(_places(judgement, found))
    judgement = _without_strays_that_are_read(judgement, found.placed)
    if not places:
        return judgement
    if ID in ignore:
        return replace(judgement, findings=[_finding(judgement, places), *judgement.findings])
    standing = [finding for finding in judgement.findings if _stands(finding, places)]
    if verdict_of(finding for finding in standing if finding.id not in ignore) in ("fails", "mismatch"):
        note = f"The findings hold, though some sampling code is not the release's own: {_listed(places)}."
        settings = replace(judgement.settings, notes=[*judgement.settings.notes, note])
        return replace(judgement, findings=standing, settings=settings)
    return replace(judgement, findings=[_finding(judgement, places), *standing], doubts=())


def _places(judgement: Judgement, found: Found) -> Iterator[_Place]:
    """List the code that could change the answer, what matters most first."""
    target, settings, launch = judgement.target, judgement.settings, judgement.case.launch
    checkout = FRAMEWORKS[target.framework].checkout
    config = {key: value for key, value in settings.values.items() if key not in settings.unknown}
    use = Use(target.release, target.path, config, settings.facts)
    yield from (_Place(leaf.file or "", leaf.line or 1, leaf.value.reason, ANY) for leaf in launch.own_code)
    yield from map(_place, _that_matter(judgement, changes(checkout, found.placed, launch, use)))
    if found.placed:
        for key in _refused_switches(judgement):
            yield from map(_place, mentions(checkout, found.placed, use, key))
    if found.pin and found.pin.commit:
        unused = set(checkout.unused(use))
        run = [change for change in found.pin.commit.changes if unused.isdisjoint(change.statement.parts)]
        what = "pins a commit that has some; install it to see the lines"
        yield from (_place(each)._replace(file=found.pin.file, what=what) for each in _that_matter(judgement, run))


def _refused_switches(judgement: Judgement) -> set[str]:
    """Name the keys that the release's code raises over and that are no sampling values, so no digest shows a cure."""
    raised = (finding for finding in judgement.findings if finding.verdict == "fails" and finding.system)
    return {name for finding in raised if (name := parameter_of(finding.key)).isidentifier()} - NAMES


def _that_matter(judgement: Judgement, found: Sequence[Change]) -> list[Change]:
    return sorted(filter(_Relevance(judgement, found).matters, found), key=_rank) if found else []


class _Relevance:
    """Tells the changes that could alter one launch's answer."""

    def __init__(self, judgement: Judgement, found: Sequence[Change]) -> None:
        self.judgement = judgement
        self.strays = {stray.keys[-1] for stray in judgement.settings.strays} - NAMES
        self.at_fault = {name for finding in judgement.findings for name in _parameters(finding)}
        #: What each function does now. A release's statement that it lacks may only have been reworded.
        self.added = {_job(change) for change in found if not change.is_missing}

    def matters(self, change: Change) -> bool:
        _, _, _, action, subject, parts, _ = change.statement
        if change.is_missing and _job(change) in self.added:
            return False
        if subject == ANY or subject in self.strays:
            return action != "passes"
        if _LOGPROBS.search(subject):
            return self._logprobs_matter and (action != "passes" or change.is_missing)
        if subject not in NAMES:
            return action == "adds" and not change.is_missing
        if action == "passes" and not change.is_missing:
            return subject in self.at_fault  # the value is the launch's own, so at most it now gets further
        if action == "drops":
            return subject in (*self._in_effect(for_validation=True), *self._in_effect(for_validation=False))
        return action == "sets" or subject in self._in_effect(for_validation=VALIDATION in parts)

    def _in_effect(self, *, for_validation: bool) -> Collection[str]:
        """Name the values that are not neutral. What is done with a neutral one changes nothing."""
        trace = self.judgement.validation if for_validation else self.judgement.training
        if trace is None:
            return NAMES - {"do_sample"}
        return {*trace.applied.parameters, *self.at_fault} - {"do_sample"}

    @cached_property
    def _logprobs_matter(self) -> bool:
        """With nothing applied, the engine's logprobs and the trainer's are the same, however they are used."""
        trace = self.judgement.training
        return trace is not None and trace.applied != RAW and trace.reported is not None


def _job(change: Change) -> tuple[object, ...]:
    statement = change.statement
    return change.file, statement.scope, statement.action, statement.subject


def _rank(change: Change) -> tuple[object, ...]:
    """Put training before validation, and a value that is set before one that is read or left out."""
    statement = change.statement
    order = (VALIDATION in statement.parts, change.is_missing, statement.action != "sets", statement.subject == ANY)
    return *order, change.file, change.line


def _place(change: Change) -> _Place:
    statement = change.statement
    subject = "the request or the logits" if statement.subject == ANY else statement.subject
    if statement.action == UNREAD:
        what = "cannot be parsed by this Python"
    elif change.is_missing:
        what = f"lacks a line on {subject}"
    else:
        what = f"{'changes' if statement.subject == ANY else statement.action} {subject}"
    return _Place(copies.shown(change.file), change.line, what, statement.subject, VALIDATION in statement.parts)


def _without_strays_that_are_read(judgement: Judgement, placed: Placed | None) -> Judgement:
    """Drop each stray key that the repository's code reads. What that does to sampling shows as a change."""
    launch, checkout = judgement.case.launch, FRAMEWORKS[judgement.target.framework].checkout
    root = placed.root if placed else None
    strays = [(each, each.subject) for each in judgement.findings if isinstance(each.subject, Stray)]
    if not strays or not ((placed and not placed.is_release) or programs.started_by(checkout, launch, root)):
        return judgement
    read = [finding for finding, stray in strays if programs.reads(launch, root, stray.keys)]
    return replace(judgement, findings=[finding for finding in judgement.findings if finding not in read])


def _stands(finding: Finding, places: Sequence[_Place]) -> bool:
    """Whether a finding holds whatever these places do."""
    if finding.verdict == "unchecked" or isinstance(finding.subject, Refusal) or finding.id == "cut-off":
        return True
    names = set(_parameters(finding))
    is_on_logprobs = isinstance(finding.subject, Cause) and finding.subject.stage in ("reported", "correction")
    for place in places:
        if place.for_validation and finding.verdict == "mismatch":
            continue
        if place.subject == ANY or place.subject in names or (is_on_logprobs and _LOGPROBS.search(place.subject)):
            return False
    return True


def _parameters(finding: Finding) -> Iterator[str]:
    yield parameter_of(finding.key)
    if isinstance(finding.subject, Cause):
        yield finding.subject.parameter


def _finding(judgement: Judgement, places: Sequence[_Place]) -> Finding:
    name, otherwise = SYSTEMS[judgement.target.framework].name, verdict_of(judgement.findings)
    message = f"This launch runs sampling code that no release of {name} has: {_listed(places)}."
    if otherwise != "unchecked":
        ids = ", ".join(dict.fromkeys(finding.id for finding in judgement.findings))
        message += (
            f" On {name} {judgement.target.version} as it is, the verdict would be {otherwise}{ids and f' ({ids})'}."
        )
    return Finding("unchecked", ID, "", message, "", Leaf(None, places[0].file, places[0].line or None))


def _listed(places: Sequence[_Place]) -> str:
    lines: dict[str, dict[str, None]] = {}
    for place in places:
        lines.setdefault(f"{place.file}:{place.line}" if place.line else place.file, {})[place.what] = None
    shown = [f"{where} ({', '.join(whats)})" for where, whats in lines.items()]
    rest = f"; and {len(shown) - MAX_PLACES} more" if shown[MAX_PLACES:] else ""
    return "; ".join(shown[:MAX_PLACES]) + rest
