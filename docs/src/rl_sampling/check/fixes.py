"""Find what clears a finding, by trying its behaviour's remedies and the later releases, and judging again."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rl_sampling.behaviours import remedies
from rl_sampling.check.findings import Finding, verdict_of
from rl_sampling.check.judgement import Case, Edit, Judgement, as_overrides, judge
from rl_sampling.engines.behaviours import GREEDY_TRAINING
from rl_sampling.engines.vllm import LOGPROBS_MODES
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.settings import Refusal, Settings
from rl_sampling.model.behaviour import REMOVE, VALUE, Remedy
from rl_sampling.model.distribution import asked
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.read.overrides import Override
from rl_sampling.read.strays import Stray

#: The most changes that are judged for one finding, so that a config with many faults cannot stall the search.
MAX_TRIALS = 200
#: With more findings than this, no fix is searched for.
MAX_FINDINGS = 50


@dataclass(frozen=True, kw_only=True)
class Fix:
    #: Whether the run then samples as was asked. If not, the fix changes the experiment.
    keeps: bool
    edit: Edit = field(default_factory=dict)
    #: Overrides to take off the command line.
    dropped: tuple[Override, ...] = ()
    #: A later release to move to.
    version: str = ""
    #: What to do, where no edit can do it.
    advice: str = ""
    #: Findings that this one was hiding, and that show once it is fixed.
    reveals: tuple[Finding, ...] = ()
    #: The releases on which it works, where those are not all that it is printed for.
    only_on: tuple[str, ...] = ()

    @property
    def leaves_a_question(self) -> bool:
        """Whether it leads to a launch that cannot be judged."""
        return any(each.verdict == "unchecked" and not each.is_doubt for each in self.reveals)

    def then(self, other: "Fix") -> "Fix":
        edit, dropped = {**self.edit, **other.edit}, self.dropped + other.dropped
        return replace(self, keeps=self.keeps and other.keeps, edit=edit, dropped=dropped)


def fixes(judgement: Judgement, finding: Finding) -> list[Fix]:
    """The fixes to offer. Those that keep the sampling that was asked for come first."""
    parameter, known = parameter_of(finding.key), remedies(finding.id, judgement.target.framework)
    advice = [
        Fix(keeps=keeps, advice=_filled(change, finding.key, parameter))
        for change, keeps in known
        if isinstance(change, str)
    ]
    is_searched = finding.verdict != "unchecked" or finding.id == "unknown-checkpoint"
    if not is_searched or len(judgement.findings) > MAX_FINDINGS:
        return advice
    search = _Search(judgement, finding)
    edit, partial = search.edits()
    if edit and edit.keeps and finding.verdict == "fails":  # a value that is only spelt wrongly is no reason to upgrade
        return [edit]
    release = search.first_release(may_change=False)
    offered: list[Fix | None]
    if edit and edit.keeps:  # advice is untried, so then it is given only where it is the best remedy
        offered = [*advice[:1], edit, release] if known and isinstance(known[0].change, str) else [edit, release]
    else:
        offered = [release, search.of_checkpoint(), *advice, edit]
    found = sorted(filter(None, offered), key=lambda fix: not fix.keeps)
    if partial:
        found.append(partial)
    return found or list(filter(None, [search.first_release(may_change=True)]))


class _Search:
    def __init__(self, start: Judgement, finding: Finding) -> None:
        self.start, self.finding = start, finding
        #: The other findings, which have fixes of their own. No fix of a key may leave it asking for greedy training.
        self.others = {
            _identity(other)
            for other in start.findings
            if other is not finding and (other.id, other.key) != (GREEDY_TRAINING.id, finding.key)
        }
        self.trials = 0

    def edits(self) -> tuple[Fix | None, Fix | None]:
        """Find the best edit that works on every release that it is printed for, and a better one for some of them."""
        best = next(self._edits(), None)
        if best is None or self._works_everywhere(best):
            return best, None
        general = next(filter(self._works_everywhere, self._edits()), None)
        if general and (general.keeps or not best.keeps):
            return general, None
        working = (versions for versions in self.start.ranges() if self._works_on(versions[-1], best))
        return general, replace(best, only_on=tuple(version for versions in working for version in versions))

    def _edits(self) -> Iterator[Fix]:
        """Give the edits that work on the release that was judged, the best first."""
        self.trials = 0
        candidates = list(_candidates(self.start, self.finding))
        cleared = {_identity(self.finding)}
        yield from filter(None, (self._settled(candidate, cleared, may_change=False) for candidate in candidates))
        # A chain that ends by giving the sampling up may have no need of its first steps, so the shortest comes first.
        changing = filter(None, (self._settled(candidate, cleared, may_change=True) for candidate in candidates))
        yield from sorted(changing, key=lambda fix: (fix.leaves_a_question, _leaves_a_doubt(fix), len(fix.edit)))

    def _works_everywhere(self, fix: Fix) -> bool:
        return all(self._works_on(versions[-1], fix) for versions in self.start.ranges())

    def _works_on(self, version: str, fix: Fix) -> bool:
        """Whether an edit that was settled on one release clears the finding on another, and brings none there."""
        try:
            before, after = judge(self.start.case.on(version)), judge(self._edited(fix).on(version))
        except Unreadable:
            return False
        printed = (each for each in self.start.findings if each is not self.finding)
        unrelated = (each for each in before.findings if each.id != self.finding.id)
        allowed = {(each.id, each.key) for each in (*printed, *unrelated, *fix.reveals)}
        return all((each.id, each.key) in allowed or each.is_doubt for each in after.findings)

    def of_checkpoint(self) -> Fix | None:
        """Take out of the checkpoint every value that it puts into the run, if that clears the finding."""
        model, t = self.start.checkpoint, self.start.training
        if model is None or t is None:
            return None
        applied = dict.fromkeys(step.parameter for step in t.applied.steps)
        names = [name for name in applied if model.values.get(name) not in (None, t.sent.get(name))]
        rest = model._replace(values={name: value for name, value in model.values.items() if name not in names})
        after = judge(replace(self.start.case, checkpoint=rest))
        if any(_identity(finding) not in self.others for finding in after.findings):
            return None
        return Fix(keeps=True, advice=f"remove {', '.join(names)} from the checkpoint's {Path(model.file).name}")

    def first_release(self, *, may_change: bool) -> Fix | None:
        self.trials = 0
        release = self.start.target.release
        versions = type(release).VERSIONS
        later = versions[versions.index(release.like) + 1 :]
        tried = []
        for first, *_ in type(release).ranges():
            move = Fix(keeps=True, version=first.version)
            after = self._judged(move) if first.version in later else None
            # A release with the very findings of one that could not be made to do is passed over, to save time.
            if after and (outcome := [*map(_identity, after.findings)]) not in tried:
                tried.append(outcome)
                if fix := self._settled(move, {_identity(self.finding)}, may_change=may_change):
                    return fix
        return None

    def _settled(self, fix: Fix, cleared: set[tuple[str, ...]], *, may_change: bool) -> Fix | None:
        """The fix, with whatever more it takes to bring no finding of its own. None if there is no such fix."""
        after = self._judged(fix) if fix.keeps or may_change else None
        if after is None:
            return None
        new = [finding for finding in after.findings if _identity(finding) not in self.others]
        if any(_identity(finding) in cleared for finding in new):
            return None
        brought = next((finding for finding in new if self._is_brought(finding, fix, after.settings)), None)
        if brought is None:
            return replace(fix, reveals=tuple(new))
        if brought.verdict == "unchecked":  # as a last resort, where every way out leaves an open question
            return replace(fix, reveals=tuple(new)) if may_change and not fix.keeps else None
        last_resort = None
        for step in _candidates(after, brought):
            settled = self._settled(fix.then(step), cleared | {_identity(brought)}, may_change=may_change)
            if settled and not settled.leaves_a_question:
                return settled
            last_resort = last_resort or settled
        if last_resort:
            return last_resort
        # The right spelling is a typo's fix, even where the value then makes a mismatch.
        return replace(fix, reveals=tuple(new)) if _is_typo(self.finding) and brought.verdict == "mismatch" else None

    def _is_brought(self, new: Finding, fix: Fix, settings: Settings[Any]) -> bool:
        """Whether the fix has to clear a new finding. One about another key, which a failure hid, can wait."""
        if new.is_doubt or new.id == GREEDY_TRAINING.id:
            return new.id == GREEDY_TRAINING.id
        was_hidden = self.finding.verdict == "fails" and new.verdict != "fails" and not fix.version
        is_set = fix.edit.get(settings.name(new.key), REMOVE) is not REMOVE
        return not was_hidden or is_set

    def _judged(self, fix: Fix) -> Judgement | None:
        self.trials += 1
        if self.trials > MAX_TRIALS:
            return None
        case = self._edited(fix)
        with suppress(Unreadable):
            return judge(case.on(fix.version) if fix.version else case)
        return None

    def _edited(self, fix: Fix) -> Case:
        case = self.start.case.followed_by(as_overrides(fix.edit, self.start.settings), fix.dropped)
        if any(key.selects_path and key.name in fix.edit for key in self.start.settings.keys.values()):
            return replace(case, target=case.target._replace(path=""))
        return case


def _leaves_a_doubt(fix: Fix) -> bool:
    return verdict_of(fix.reveals) == "unchecked"


def _identity(finding: Finding) -> tuple[str, ...]:
    """What makes two findings the same one. One key can fail in several ways, each with its own error."""
    return finding.verdict, finding.id, finding.key, finding.message if finding.verdict == "fails" else ""


def _is_typo(finding: Finding) -> bool:
    subject = finding.subject
    if isinstance(subject, Refusal):
        return subject.instead is not None
    return isinstance(subject, Stray)


def _candidates(judgement: Judgement, finding: Finding) -> Iterator[Fix]:
    """Changes to try, the likeliest first."""
    settings, subject = judgement.settings, finding.subject
    if isinstance(subject, Refusal):
        if subject.instead and subject.instead.prefix != "~":
            yield Fix(keeps=True, edit={subject.instead.name: subject.instead.text}, dropped=(subject.override,))
        elif subject.instead:
            yield Fix(keeps=True, edit={subject.instead.name: REMOVE}, dropped=(subject.override,))
        yield Fix(keeps=subject.instead is None, dropped=(subject.override,))
    elif isinstance(subject, Stray):
        if subject.meant:
            yield Fix(keeps=True, edit={subject.name: REMOVE, subject.meant: subject.leaf.value})
        yield Fix(keeps=False, edit={subject.name: REMOVE})
    elif finding.id == "unknown-checkpoint":  # whatever keeps a checkpoint's values out settles it too
        causes = judgement.training.causes if judgement.training else ()
        for id in dict.fromkeys(cause.behaviour for cause in causes if not cause.key):
            for remedy in remedies(id, judgement.target.framework):
                yield from _of_remedy(remedy, settings, finding.key)
    else:
        yield from _retyped(settings, finding)
        yield from _respelt(settings, finding)
        for remedy in remedies(finding.id, judgement.target.framework):
            yield from _of_remedy(remedy, settings, finding.key)
        # A guard may name one key and be met by another.
        others = [key for key in settings.leaves if finding.verdict == "fails" and _asks(settings, key)]
        for key in dict.fromkeys([finding.key, *others]):
            yield from _turned_off(settings, key, at_fault=key == finding.key)


def _asks(settings: Settings[Any], key: str) -> bool:
    return key in settings.keys and bool(settings.keys[key].asks) and key not in settings.unknown


def _retyped(settings: Settings[Any], finding: Finding) -> Iterator[Fix]:
    """The same number in the type that engines take: 20 for 20.0, and 0.01 for the text "1e-2"."""
    value, parameter = settings.values.get(finding.key), PARAMETERS.get(parameter_of(finding.key))
    if finding.verdict != "fails" or parameter is None or parameter.kind not in (int, float):
        return
    if type(value) in {str, int, float} - {parameter.kind}:
        number = float(str(value))
        yield Fix(keeps=parameter.kind(number) == number, edit={settings.name(finding.key): parameter.kind(number)})


def _respelt(settings: Settings[Any], finding: Finding) -> Iterator[Fix]:
    """The key under its name in another release, or the choice that a text is closest to."""
    key, value = settings.keys.get(finding.key), settings.values.get(finding.key)
    if key is None or finding.key in settings.unknown:
        return
    for name in key.renamed:
        yield Fix(keeps=True, edit={key.name: REMOVE, name: value})
    choices = LOGPROBS_MODES if parameter_of(finding.key) == "logprobs_mode" else map(str, key.choices)
    if finding.verdict == "fails" and isinstance(value, str):
        yield from (
            Fix(keeps=True, edit={key.name: choice}) for choice in get_close_matches(value.lower(), choices, 1, 0.75)
        )


def _of_remedy(remedy: Remedy, settings: Settings[Any], key: str) -> Iterator[Fix]:
    """The remedy as an edit, unless it is advice or needs a key that this framework lacks."""
    if isinstance(remedy.change, str):
        return
    parameter = parameter_of(key)
    edit = {_filled(name, key, parameter): value for name, value in remedy.change.items()}
    has_value = key in settings.values and key not in settings.unknown
    if all(name in settings.keys for name in edit) and (VALUE not in edit.values() or has_value):
        values = {
            name: settings.values[key] if value is VALUE else _filled(value, key, parameter)
            for name, value in edit.items()
        }
        yield Fix(keeps=remedy.keeps, edit={settings.name(name): value for name, value in values.items()})


def _filled(text: Any, key: str, parameter: str) -> Any:
    return text.replace("{key}", key).replace("{parameter}", parameter) if isinstance(text, str) else text


def _turned_off(settings: Settings[Any], key: str, *, at_fault: bool) -> Iterator[Fix]:
    """Turn a key off. That keeps the sampling if the key asked for nothing, as `top_k: -1` does."""
    off = settings.keys[key].off if key in settings.keys else REMOVE
    value, name = settings.values.get(key), parameter_of(key)
    is_known = name in PARAMETERS and key not in settings.unknown
    asks_nothing = value is None or (is_known and not asked(name, value).effective)
    # The engines spell top-k's off value differently, and a command line may not take null.
    spellings = (off, -1, 0) if name == "top_k" and off is not REMOVE else (off,)
    if at_fault or not asks_nothing:
        yield from (Fix(keeps=asks_nothing, edit={settings.name(key): each}) for each in dict.fromkeys(spellings))
