"""Whole launches with the verdict that upstream's source gives them. The verdicts are model-labelled."""

import json
from pathlib import Path

import pytest

CASES = [
    case
    for name in ("releases", "verdicts")
    for case in json.loads(Path(__file__).with_name(f"cases-{name}.json").read_text())
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(check, write, case):
    for name, text in case.get("files", {}).items():
        write(name, text)
    result = check(*case["args"])
    verdict = "exit 2" if result.code == 2 else result.verdict
    assert verdict in case["verdict"].split("|"), case["why"]
    if "finding" in case:
        assert [finding["id"] for finding in result.findings] == [case["finding"]]
    if "fix_has" in case:
        assert case["fix_has"] in result.findings[0]["fix"]
