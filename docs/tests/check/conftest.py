import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from rl_sampling.cli import main


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file, given as text, bytes or a mapping, into an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        content = json.dumps(content, indent=1) if isinstance(content, dict) else content
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def check(capsys, write):
    """Run the command as text and as JSON."""

    def check(*arguments):
        code = main(["check", *arguments])
        text, errors = capsys.readouterr()
        assert main(["check", "--format", "json", *arguments]) == code
        configs = json.loads(capsys.readouterr().out or '{"configs": []}')["configs"]
        return SimpleNamespace(code=code, text=text, errors=errors, configs=configs, **(configs[0] if configs else {}))

    return check


@pytest.fixture
def base(write):
    return write("base.yaml", (Path(__file__).parents[2] / "guides/examples/base.yaml").read_text())
