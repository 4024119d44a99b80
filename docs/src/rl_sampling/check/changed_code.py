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
from rl_sampling.frameworks.trees.changes import Change, changes, mentions, text_at_line
from rl_sampling.frameworks.trees.known import ANY, NAMES, UNREAD, VALIDATION
from rl_sampling.frameworks.trees.placement import Placed
from rl_sampling.launches.release_in_use import Found
from rl_sampling.model.distribution import RAW
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.read.document import Leaf
from rl_sampling.read.strays import Stray
from rl_sampling.stages import Cause

ID = "changed-code"
#: The most places that are listed.
MAX_PLACES = 8
#: A line that sets no number is not listed this close to one that is, since the reader sees both at once.
NEARBY = 5
#: A subject that is about the engine's logprobs, or about what is made of them.
_LOGPROBS = re.compile(r"log_?p|log_ratio|importance|is_ratio|rollout_is|sampling_(mask|replay)|bypass")


class _Place(NamedTuple):
    file: str
    line: int
    #: What is there, as a phrase.
    what: str
    subject: str
    for_validation: bool = False
    #: Whether it sets a value that is a number, as the temperature is.
    sets_a_number: bool = False
    #: Whether it stands for a whole tree that cannot be read, with its default configs.
    is_unseen: bool = False


def weighed(judgement: Judgement, found: Found, ignore: Collection[str]) -> Judgement:
    """Add `changed-code` if such code could change the answer. A mismatch or a failure that it cannot touch stays."""
    places = sorted(_places(judgement, found), key=lambda place: place.for_validation)
    judgement = _without_strays_that_are_read(judgement, found.placed)
    if not places:
        return judgement
    if any(place.for_validation for place in places):
        judgement = _without_validation(judgement)
    if all(place.for_validation for place in places) and not _rests_on_validation(judgement):
        note = f"Validation's values are not shown, since it has sampling code of its own: {_listed(places)}."
        return _with_note(judgement, note)
    if ID in ignore:
        return replace(judgement, findings=[_finding(judgement, places), *judgement.findings])
    standing = [finding for finding in judgement.findings if _stands(finding, places)]
    if verdict_of(finding for finding in standing if finding.id not in ignore) in ("fails", "mismatch"):
        note = f"The findings hold, though some sampling code is not the release's own: {_listed(places)}."
        return _with_note(replace(judgement, findings=standing), note)
    return replace(judgement, findings=[_finding(judgement, places), *standing], doubts=())


def _with_note(judgement: Judgement, note: str) -> Judgement:
    return replace(judgement, settings=replace(judgement.settings, notes=[*judgement.settings.notes, note]))


def _rests_on_validation(judgement: Judgement) -> bool:
    """Whether validation could change the verdict: by not following a written value, or by not raising."""
    settings = judgement.settings
    has_own_key = any(map(_is_own_key_for_validation, settings.strays))
    is_asked = has_own_key or any(
        leaf.file for key, leaf in settings.leaves.items() if key in _for_validation(judgement)
    )
    return is_asked or verdict_of(judgement.findings) == "fails"


def _is_own_key_for_validation(subject: object) -> bool:
    return isinstance(subject, Stray) and subject.keys[-1].startswith("val_")


def _for_validation(judgement: Judgement) -> set[str]:
    return {key for key, own in judgement.settings.keys.items() if own.asks == "validation"}


def _without_validation(judgement: Judgement) -> Judgement:
    """Leave out the release's defaults for validation, and what it would send, since other code decides that."""
    keys, settings, training = _for_validation(judgement), judgement.settings, judgement.training
    leaves = {key: leaf for key, leaf in settings.leaves.items() if leaf.file or key not in keys}
    if training:
        training = replace(training, written={key: each for key, each in training.written.items() if key not in keys})
    return replace(judgement, settings=replace(settings, leaves=leaves), training=training, validation=None)


def _places(judgement: Judgement, found: Found) -> Iterator[_Place]:
    """List the code that could change the answer, what matters most first."""
    target, settings, launch = judgement.target, judgement.settings, judgement.case.launch
    checkout = FRAMEWORKS[target.framework].checkout
    config = {key: value for key, value in settings.values.items() if key not in settings.unknown}
    use = Use(target.release, target.path, config, settings.facts)
    yield from _that_matter(judgement, changes(checkout, found.placed, launch, use))
    yield from (_Place(leaf.file or "", leaf.line or 1, leaf.value.reason, ANY) for leaf in launch.own_code)
    for key in _refused_keys(judgement):
        yield from map(_place, mentions(checkout, found.placed, launch, use, key))
    if found.pin and found.pin.fork:
        yield _Place(*found.pin.fork, "names a fork that is not on this disk", ANY, is_unseen=True)
    if found.pin and found.pin.commit:
        unused = set(checkout.unused(use))
        run = [change for change in found.pin.commit.changes if unused.isdisjoint(change.statement.parts)]
        what = "pins a commit that has some; install it to see the lines"
        yield from (place._replace(file=found.pin.file, what=what) for place in _that_matter(judgement, run))


def _refused_keys(judgement: Judgement) -> set[str]:
    """Name the keys that the release's code raises over and that are neither sampling values nor its own switches.

    No digest would show that a fork handles one.
    """
    switches = {key for key, own in judgement.settings.keys.items() if len(own.choices) > 1}
    raised = {finding.key for finding in judgement.findings if finding.verdict == "fails" and finding.system}
    return set(filter(str.isidentifier, map(parameter_of, raised - switches))) - NAMES


def _that_matter(judgement: Judgement, found: Sequence[Change]) -> list[_Place]:
    if not found:
        return []
    relevance = _Relevance(judgement, found)
    ranked = sorted(filter(relevance.matters, found), key=_rank)
    return [_place(change)._replace(for_validation=relevance.spares_training(change)) for change in ranked]


class _Relevance:
    """Tells the changes that could alter one launch's answer."""

    def __init__(self, judgement: Judgement, found: Sequence[Change]) -> None:
        self.judgement = judgement
        self.strays = {stray.keys[-1] for stray in judgement.settings.strays} - NAMES
        faults = (finding for finding in judgement.findings if not _is_own_key_for_validation(finding.subject))
        self.at_fault = {name for finding in faults for name in _parameters(finding)}
        #: The lines that the launch's reader has taken a default from.
        self.read = {(leaf.file, leaf.line) for leaf in judgement.settings.beside.values()}
        #: What each function does now. A release's statement that it lacks may only have been reworded.
        self.added = {_job(change) for change in found if not change.is_missing}

    def matters(self, change: Change) -> bool:
        _, _, _, action, subject, parts, _ = change.statement
        if _job(change) in self.added if change.is_missing else (copies.shown(change.file), change.line) in self.read:
            return False
        if subject == ANY or subject in self.strays:
            return action != "passes"
        if _LOGPROBS.search(subject):
            return self._logprobs_matter and (action != "passes" or change.is_missing)
        if subject not in NAMES:
            return action == "adds" and not change.is_missing
        if action == "passes" and not change.is_missing:
            return subject in self.at_fault  # the value is the launch's own, so at most it now gets further
        if action == "drops" and subject == "do_sample":  # training samples anyway
            return VALIDATION in parts
        if action == "drops":
            return subject in (*self._in_effect(for_validation=True), *self._in_effect(for_validation=False))
        return action == "sets" or subject in self._in_effect(for_validation=VALIDATION in parts)

    def spares_training(self, change: Change) -> bool:
        """Whether a change bears on validation alone. Greedy training may take the same branches."""
        statement, trace = change.statement, self.judgement.training
        if statement.action == "drops" and statement.subject in NAMES - {*self._in_effect(for_validation=False)}:
            return True
        is_asked_for = statement.subject.startswith("val_") and statement.action != "sets"
        return (is_asked_for or VALIDATION in statement.parts) and not (trace and trace.applied.greedy)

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
    """Put a number that is set first, and a value that is set before one that is read or left out."""
    statement = change.statement
    order = change.is_missing, statement.action != "sets", not _sets_a_number(change), statement.subject != ANY
    return *order, change.file, change.line


def _sets_a_number(change: Change) -> bool:
    parameter = PARAMETERS.get(change.statement.subject)
    return (
        not change.is_missing
        and change.statement.action == "sets"
        and bool(parameter and parameter.kind in (int, float))
    )


def _place(change: Change) -> _Place:
    subject = change.statement.subject
    return _Place(
        copies.shown(change.file), change.line, _phrase(change), subject, sets_a_number=_sets_a_number(change)
    )


def _phrase(change: Change) -> str:
    """Say what a line does. Of its text, only a sampling value's number is shown."""
    action, subject = change.statement.action, change.statement.subject
    if action == UNREAD:
        return "cannot be parsed by this Python"
    if subject == ANY:
        return f"{'lacks a line on' if change.is_missing else 'changes'} the request or the logits"
    if change.is_missing:
        return f"lacks a line on {subject}"
    if action == "drops":
        return "turns sampling on" if subject == "do_sample" else f"turns {subject} off"
    line = text_at_line(change.file, change.line) if change.line and _sets_a_number(change) else ""
    number = re.search(rf"\b{subject}\W{{0,2}} ?[=:] ?(\d{{1,4}}(\.\d{{1,6}})?) *([,)}}#]|$)", line)
    return f"sets {subject} to {number[1]}" if number else f"{action} {subject}"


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
    if finding.verdict == "unchecked" or finding.id == "cut-off":
        return True
    if isinstance(finding.subject, Refusal):  # Hydra goes by the config alone
        return not any(place.is_unseen for place in places)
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
    runs = "This launch's validation" if all(place.for_validation for place in places) else "This launch"
    message = f"{runs} runs sampling code that no release of {name} has: {_listed(places)}."
    if places[0].is_unseen:
        message = f"This project takes {name} from a fork that is not on this disk. Check it out or install it."
    if otherwise != "unchecked":
        ids = ", ".join(dict.fromkeys(finding.id for finding in judgement.findings))
        message += (
            f" With {name} {judgement.target.version}'s code instead, it would be {otherwise}{ids and f' ({ids})'}."
        )
    return Finding("unchecked", ID, "", message, "", Leaf(None, places[0].file, places[0].line or None))


def _listed(places: Sequence[_Place]) -> str:
    lines: dict[tuple[str, int], dict[str, None]] = {}
    for place in places:
        near = range(place.line - NEARBY, place.line + NEARBY + 1)
        if place.sets_a_number or not any((place.file, line) in lines for line in near):
            lines.setdefault((place.file, place.line), {})[place.what] = None
    shown = [f"{file}{f':{line}' if line else ''} ({', '.join(whats)})" for (file, line), whats in lines.items()]
    rest = f"; and {len(shown) - MAX_PLACES} more" if shown[MAX_PLACES:] else ""
    return "; ".join(shown[:MAX_PLACES]) + rest
