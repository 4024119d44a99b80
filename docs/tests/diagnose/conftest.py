import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from rl_sampling.cli import main


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file, given as bytes, text or a list of samples, into an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="dump.jsonl"):
        content = "".join(json.dumps(line) + "\n" for line in content) if isinstance(content, list) else content
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def diagnose(capsys):
    """Run the command as text and as JSON. The first dump's keys are attributes."""

    def diagnose(*arguments):
        code = main(["diagnose", *arguments])
        text, errors = capsys.readouterr()
        assert main(["diagnose", "--format", "json", *arguments]) == code
        data = json.loads(capsys.readouterr().out or '{"dumps": []}', parse_constant=pytest.fail)
        first = data["dumps"][0] if data["dumps"] else {}
        first = first | {"message": " ".join(finding["message"] for finding in first.get("findings", ()))}
        return SimpleNamespace(code=code, text=text, words=" ".join(text.split()), errors=errors, data=data, **first)

    return diagnose
