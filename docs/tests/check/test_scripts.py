"""Shell scripts, Python files, flags and saved runs, through the command."""

import json
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("script_cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(case, check, write):
    for name, text in case.get("files", {}).items():
        write(name, text)
    result = check(*case["args"])
    assert result.verdict == case["verdict"], result.text
    assert result.written.items() >= case.get("written", {}).items()
    assert sorted(path.name for path in Path().iterdir()) == sorted(case.get("files", {}))
