"""Every answer of the explorer, as the checker gives it. The page's script only looks them up.

They take a minute or two to compute, so they are committed. Run this file to rewrite those that are stale or missing.
"""

import hashlib
import json
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from rl_sampling import Distribution, Rejected, Trace, Unsupported, trace
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.check import wording
from rl_sampling.check.findings import Finding, verdict_of
from rl_sampling.check.fixes import Fix, fixes
from rl_sampling.check.judgement import Case, Judgement, judge
from rl_sampling.evidence import SYSTEMS, only_read
from rl_sampling.frameworks.nemo_rl.keys import backend_of
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.target import Target
from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.distribution import RAW
from rl_sampling.model.releases import Release, label
from rl_sampling.model.values import spell
from rl_sampling.read.checkpoint import Checkpoint
from rl_sampling.read.document import Leaf, Tree
from rl_sampling.read.launch import Launch
from rl_sampling.read.tree import put
from rl_sampling.recorded import example
from tables.parts import MAIN, with_main

FOLDER = Path(__file__).parents[1] / "_static" / "explorer"
#: The choice that leaves a key out of the config.
ABSENT = "absent"
LENGTHS = [100, 1, 10, 1000, 10000]
COLUMNS = ["Token", "Raw", "Applied", "Reported", "Scored", "Weight"]
VERDICTS = {
    "ok": "Engine and trainer agree.",
    "ignored": "Engine and trainer agree, but a written value is not followed.",
    "mismatch": "Engine and trainer disagree.",
    "fails": "The run fails.",
    "unchecked": "This is not covered.",
}


class Menu(NamedTuple):
    """What a reader can choose in one framework. The explorer starts at the first value of each key."""

    #: What comes before a key in the framework's config.
    prefix: str
    path: str
    values: dict[str, list[Any]]
    #: Settings that a fix may offer. Releases share an entry only if these do the same in them too.
    remedies: tuple[dict[str, Any], ...] = ()


_TEMPERATURES = [0.8, 1.0, 0.6, 0.0]
MENUS = {
    "nemo-rl": Menu(
        "policy.generation.",
        "vllm",
        {
            "temperature": _TEMPERATURES,
            "top_p": [0.9, 1.0, 0.5, 0.0],
            "top_k": [50, None, -1, 0, 1, 5],
            "vllm_cfg.logprobs_mode": ["processed_logprobs", ABSENT],
        },
    ),
    "trl": Menu(
        "",
        "grpo-vllm",
        {
            "temperature": _TEMPERATURES,
            "top_p": [0.9, 1.0, ABSENT],
            "top_k": [50, ABSENT, None, -1, 0, 512],
            "generation_kwargs.temperature": [ABSENT, 0.6],
        },
        tuple({"temperature": 0.8, "top_k": top_k, "vllm_mode": "colocate"} for top_k in (0, 50)),
    ),
    "verl": Menu(
        "actor_rollout_ref.rollout.",
        "vllm",
        {
            "temperature": _TEMPERATURES,
            "top_p": [0.9, 1.0, 0.5],
            "top_k": [50, None, -1, 0, 1],
            "repetition_penalty": [ABSENT, 1.2],
        },
        ({"temperature": 0.8, "calculate_log_probs": False},),
    ),
}


class Answer(NamedTuple):
    verdict: str
    #: Each finding's message, its fixes, and the title and address of its section.
    findings: list[list[Any]]
    #: Each stage's name and value.
    stages: list[list[str]]
    #: The example's tokens under each column, or none where the run gets no further.
    columns: list[list[str]] | None = None
    #: How many tokens can be sampled there.
    kept: str | None = None
    #: The weight of a response of each length.
    weights: list[str] | None = None


def configs(framework: str) -> list[dict[str, Any]]:
    """Every combination of the menu's values, in the order of their product."""
    values = MENUS[framework].values
    chosen = (zip(values, combination, strict=True) for combination in product(*values.values()))
    return [{key: value for key, value in pairs if value != ABSENT} for pairs in chosen]


def answer(target: Target, config: dict[str, Any]) -> Answer:
    tree = _required(target)
    for key, value in config.items():
        tree = put(tree, MENUS[target.framework].prefix + key, Leaf(value, "explorer"))
    judgement = judge(Case(Launch(target.framework, base=tree), target, Checkpoint("", {})))
    certain = [finding for finding in judgement.findings if not finding.is_doubt]  # no menu shows a server's flags
    verdict = VERDICTS[verdict_of(certain)]
    findings = [_finding(judgement, finding) for finding in certain]
    if (t := judgement.training) is None:
        return Answer(verdict, findings, [])
    if not findings and only_read(t.engine):
        verdict += f" {SYSTEMS[t.engine].name} was read in its source, not run."
    return traced(t, verdict, findings)


def traced(t: Trace, verdict: str, findings: list[list[Any]]) -> Answer:
    """The answer for a run that gets as far as the loss."""
    assert t.scored is not None
    sent = ", ".join(f"{key}={value}" for key, value in t.sent.items())
    stages = {"Sent": sent, "Applied": t.applied, "Reported": t.reported or "no logprobs", "Scored": t.scored}
    shown = [[name, str(value)] for name, value in stages.items()]
    return Answer(verdict, findings, shown, *_numbers(t.applied, t.reported, t.scored, t.outside))


@cache
def _required(target: Target) -> Tree:
    """The keys that this release requires, each turned off."""
    tree = put({}, f"{MENUS[target.framework].prefix}temperature", Leaf(1.0))
    if target.framework == "nemo-rl":
        tree = put(tree, "policy.generation.backend", Leaf(backend_of(target.path)))
    settings = judge(Case(Launch(target.framework, base=tree), target)).settings
    for key, *_ in settings.missing:
        tree = put(tree, settings.name(key), Leaf(settings.keys[key].off))
    return tree


def _finding(judgement: Judgement, finding: Finding) -> list[Any]:
    behaviour, message = BEHAVIOURS[finding.id], finding.message
    if finding.system and only_read(finding.system, finding.id):
        message += " (Read in its source, not run.)"
    offered = [_fix(judgement, finding, each) for each in fixes(judgement, finding)]
    return [message, offered or [[wording.fix(judgement, finding, []), ""]], behaviour.title, behaviour.doc]


def _fix(judgement: Judgement, finding: Finding, fix: Fix) -> list[str]:
    """Return a fix in words, and the choices that try it, as a query. There are none if a menu is lacking."""
    sentences = [wording.fix(judgement, finding, [replace(fix, reveals=())])]
    if titles := dict.fromkeys(BEHAVIOURS[each.id].title.replace("`", "") for each in fix.reveals):
        sentences.append("Then see " + " and ".join(f"\u201c{title}\u201d" for title in titles))
    choices = {name: _choice(judgement.target, name, value) for name, value in fix.edit.items()}
    if not all(choices.values()):
        sentences.append("The menus lack some of this, so try it with rl-sampling check")
    tried = dict(filter(None, choices.values())) | ({"release": fix.version} if fix.version else {})
    can_try = all(choices.values()) and not fix.advice
    return [". ".join(sentences), urlencode(tried) if can_try else ""]


def _choice(target: Target, name: str, value: Any) -> tuple[str, str] | None:
    """Return the menu and the option that make one edit, if there are such."""
    menu = MENUS[target.framework]
    key, wanted = name.removeprefix(menu.prefix), ABSENT if value is REMOVE else value
    if key == "backend":
        return "path", target.path.replace(backend_of(target.path), value)
    return next(((_menu_name(key), spell(each)) for each in menu.values.get(key, []) if each == wanted), None)


def _menu_name(key: str) -> str:
    return key.removeprefix("vllm_cfg.")


def _path_label(framework: str, path: str) -> str:
    is_gyms = framework == "nemo-rl" and path != backend_of(path)
    return f"{path} (NeMo-Gym)" if is_gyms else path


@cache
def _numbers(
    applied: Distribution, reported: Distribution | None, scored: Distribution, outside: float
) -> tuple[list[list[str]], str, list[str]]:
    position, t = example(), Trace({}, "", {}, applied, reported, scored, outside=outside)
    count = len(position.tokens)
    stages = [stage(position.logits) if stage else [0.0] * count for stage in (RAW, applied, reported, scored)]
    columns = [[f"{p:.3f}" if p else "-" for p in stage[:count]] for stage in stages]
    weights = ["-" if weight is None else f"{weight:.3g}" for weight in t.weights(position.logits)[:count]]
    kept = "all" if all(stages[1]) else str(sum(map(bool, stages[1])))
    return [*columns, weights], kept, [_power(t.typical_weight(), length) for length in LENGTHS]


def _power(weight: float, length: int) -> str:
    try:
        return f"{weight**length:.3g}"
    except OverflowError:
        return "more than 1e+308"


class _Range(NamedTuple):
    """Consecutive releases on which every config of the menu has the same outcome, on one path."""

    versions: list[str]
    #: The newest of them, with the path.
    target: Target
    outcomes: list[object]


def _ranges(framework: str, path: str) -> Iterator[_Range]:
    adapter, table = FRAMEWORKS[framework].adapter, FRAMEWORKS[framework].releases

    def outcomes(releases: list[Release]) -> list[object]:
        if path not in adapter.paths(releases[-1]):
            return []
        tried = (*configs(framework), *MENUS[framework].remedies)
        return [_outcome(f"{framework}/{path}@{releases[-1].version}", config) for config in tried]

    for shared, run in groupby(table.ranges(), outcomes):
        versions = [release.version for releases in run for release in releases]
        if shared:
            yield _Range(versions, Target(framework, path, versions[-1]), shared)


@cache
def _paths(framework: str) -> dict[str, list[_Range]]:
    paths = sorted(FRAMEWORKS[framework].adapter.PATHS, key=lambda path: path != MENUS[framework].path)
    return {path: list(_ranges(framework, path)) for path in paths}


def _outcome(target: str, config: dict[str, Any]) -> object:
    try:
        t = trace(target, config)
    except (Rejected, Unsupported) as error:
        return str(error), error.behaviour
    return t.sent, t.applied, t.reported, t.scored, t.outside, t.causes


class _Pool:
    """Stores each text and each list once. A list holds the numbers of its items."""

    def __init__(self) -> None:
        self.numbers: dict[str | tuple[int, ...] | None, int] = {}

    def add(self, value: Any) -> int:
        item = tuple(map(self.add, value)) if isinstance(value, list | tuple) else value
        return self.numbers.setdefault(item, len(self.numbers))


def file(framework: str) -> Path:
    return FOLDER / f"{framework}.js"


def is_fresh(framework: str) -> bool:
    return file(framework).exists() and file(framework).read_text(encoding="utf-8").startswith(_stamp(framework))


def _stamp(framework: str) -> str:
    """A digest of what the answers rest on. The search for fixes is the slow part, so that alone is sampled."""
    draw, ranges = random.Random(0), [each for own in _paths(framework).values() for each in own]
    sample = [answer(each.target, draw.choice(configs(framework))) for each in ranges for _ in range(3)]
    digest = hashlib.sha256(repr((MENUS[framework], ranges, BEHAVIOURS, sample)).encode()).hexdigest()
    return f"// Written by explorer_data.py from {digest}\n"


def _script(framework: str) -> str:
    """One framework's data. It is a script because a page at file:// cannot fetch."""
    pool = _Pool()

    def packed(releases: _Range) -> dict[str, Any]:
        numbers = [pool.add(answer(releases.target, config)) for config in configs(framework)]
        return {"label": with_main(label(releases.versions)), "versions": releases.versions, "answers": numbers}

    data = {
        "values": {_menu_name(key): list(map(spell, values)) for key, values in MENUS[framework].values.items()},
        "paths": {path: list(map(packed, ranges)) for path, ranges in _paths(framework).items()},
        "labels": {path: _path_label(framework, path) for path in _paths(framework)},
        "main": MAIN if framework == "nemo-rl" else None,
        "fields": Answer._fields,
        "pool": list(pool.numbers),
    }
    return f"{_stamp(framework)}EXPLORER.data[{json.dumps(framework)}] = {json.dumps(data, separators=(',', ':'))};\n"


if __name__ == "__main__":
    for name in MENUS:
        if not is_fresh(name):
            file(name).write_text(_script(name), encoding="utf-8", newline="\n")
