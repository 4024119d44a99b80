"""The drift report, on made-up rows: no engine is installed or run."""

import math

import pytest

from conformance import drift


def row(result=None, *, error=None, given=None, behaviour="accepted-ranges", **extra):
    outcome = {"error": {"type": error[0], "message": error[1]}} if error else {"result": result}
    return {"behaviour": behaviour, "call": "probabilities", "input": given or {"top_k": 2}} | outcome | extra


def kinds(*rows):
    return [(difference.kind, difference.new) for difference in drift.compare(*rows)]


@pytest.mark.parametrize(
    ("pinned", "newer"),
    [
        (row([0.731059, 0.268941]), row([0.731058, 0.268942])),
        (row([math.nan, math.inf]), row([math.nan, math.inf])),
        (row([0.5, 0.5, 0.0], ties=True), row([0.0, 0.5, 0.5], ties=True)),
        (row(error=("ValueError", "no")), row(error=("ValueError", "no"))),
        (row(1, given={"a": 1, "b": math.nan}), row(1, given={"b": math.nan, "a": 1})),
        (row(1, given={"target": "trl/grpo-vllm@1.0"}), row(1, given={"target": "trl/grpo-vllm@2.0"})),
    ],
)
def test_the_same_behaviour_is_not_drift(pinned, newer):
    assert kinds([pinned], [newer]) == []


@pytest.mark.parametrize(
    ("pinned", "newer", "kind"),
    [
        (row([0.7, 0.3]), row([0.7001, 0.2999]), drift.OUTCOME),
        (row([1.0, 1e-9]), row([1.0, 0.0]), drift.OUTCOME),
        (row([1.0]), row([math.nan]), drift.OUTCOME),
        (row([0.5, 0.5, 0.0]), row([0.0, 0.5, 0.5]), drift.OUTCOME),
        (row([0.5, 0.5], ties=True), row([1.0, 0.0], ties=True), drift.OUTCOME),
        (row({"top_k": 1}), row({"top_k": True}), drift.OUTCOME),
        (row({"top_k": None}), row({}), drift.OUTCOME),
        (row(None), row(error=("ValueError", "no")), drift.OUTCOME),
        (row(error=("ValueError", "no")), row([1.0]), drift.OUTCOME),
        (row(error=("ValueError", "no")), row(error=("ValueError", "never")), drift.WORDING),
        (row(error=("ValueError", "no")), row(error=("TypeError", "no")), drift.WORDING),
    ],
)
def test_a_change_is_new_until_it_is_accepted(pinned, newer, kind):
    assert kinds([pinned], [newer]) == [(kind, True)]
    assert kinds([pinned], [newer], drift.to_accept(drift.compare([pinned], [newer]))) == [(kind, False)]


def test_an_integer_and_a_float_are_different_cases():
    pinned, newer = [row(1, given={"top_k": 2})], [row(1, given={"top_k": 2.0})]
    assert kinds(pinned, newer) == [(drift.ONE_SIDED, True)] * 2
    assert kinds(pinned, newer, drift.to_accept(drift.compare(pinned, newer))) == [(drift.ONE_SIDED, False)] * 2


def test_a_known_difference_that_changes_again_is_new():
    assert kinds([row(1)], [row(3)], [row(2)]) == [(drift.OUTCOME, True)]


def test_a_known_difference_that_goes_away_is_new_and_then_forgotten():
    assert kinds([row(1)], [row(1)], [row(2)]) == [(drift.REVERTED, True)]
    assert drift.to_accept(drift.compare([row(1)], [row(1)], [row(2)])) == []


def test_the_report_puts_new_examples_first_and_names_the_pages():
    pinned, newer = ([row(result, given={"top_k": k}) for k in range(3)] for result in (1, 2))
    pinned.append(row(error=("ValueError", "no"), behaviour="greedy"))
    newer.append(row(error=("TypeError", "no"), behaviour="greedy"))
    differences = drift.compare(pinned, newer, [*newer[:2], newer[3]])
    assert drift.report("vllm", differences, lambda behaviour: [f"{behaviour}.md"]).splitlines() == [
        "vllm: 4 cases changed, 1 new",
        "  accepted-ranges",
        "    3 cases changed outcome (1 NEW)",
        '      NEW probabilities {"top_k":2}',
        "        pinned: 1",
        "        newer:  2",
        '      probabilities {"top_k":0}',
        "        pinned: 1",
        "        newer:  2",
        "    pages to revisit: accepted-ranges.md",
        "  greedy",
        "    1 case changed only in the error's wording or type (known)",
        '      probabilities {"top_k":2}',
        "        pinned: ValueError: no",
        "        newer:  TypeError: no",
        "    pages to revisit: greedy.md",
    ]
