"""The commands of `nox -s docs` fail on each kind of fault. They run on a small site with the real settings."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SPHINX = runpy.run_path(str(ROOT / "noxfile.py"))["SPHINX"]


def cell(body, fence="{code-cell} pycon"):
    return f"```{fence}\n{body}\n```\n"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "docs" / "design-docs").mkdir(parents=True)
    for name in ("conftest.py", "pyproject.toml", "docs/conf.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in ("docs/_ext", "docs/_static"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "README.md").write_text(cell(">>> 1 + 1\n2", "pycon"))
    (tmp_path / "docs" / "index.md").write_text("# Index\n\n```{toctree}\ndesign-docs/page\n```\n")
    (tmp_path / "docs" / "design-docs" / "page.md").write_text("# Page\n\n## Section\n")
    return tmp_path


def run(site, *command):
    done = subprocess.run([sys.executable, "-m", *command], cwd=site, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def doctests(site):
    return run(site, "pytest", "-q", "--ignore=docs/tests")


def build(site):
    return run(site, "sphinx", *SPHINX[1:], "docs/_build/html")


def test_a_sound_site_passes(site):
    page = site / "docs/design-docs/page.md"
    page.write_text("# Page\n\n[Here](#page)\n\n" + cell(">>> 0.5\n0.5") + "Text straight after a cell.\n")
    code, output = doctests(site)
    assert (code, "2 passed" in output) == (0, True)
    assert build(site) == (0, "")


@pytest.mark.parametrize(
    "text",
    [
        cell(">>> 1 + 1\n3"),
        cell(">>> 0.9999999\n1.0"),
        cell(">>> 0.95\n0..."),
        cell(">>> True\n1"),
        cell(">>> int('x')\nTraceback (most recent call last):\nValueError: other words"),
        cell(">>> __import__('pytest').skip()"),
        cell(">>> pytest\nNone"),
        cell("$ rl-sampling check --target trl\nverdict: fails", "console"),
        "> " + cell(">>> 1 + 1\n3").replace("\n", "\n> "),
        "````{note}\n" + cell(">>> 1 + 1\n3") + "````\n",
    ],
    ids=["wrong", "nearly", "ellipsis", "true", "error", "skip", "hidden-name", "console", "quoted", "nested"],
)
def test_a_wrong_cell_fails(site, text):
    (site / "docs/guides/examples").mkdir(parents=True)
    (site / "docs/page.md").write_text(text)
    code, output = doctests(site)
    assert (code, "1 failed, 1 passed" in output) == (1, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("page.md", cell("print(1)")),
        ("page.md", cell("print(1)", "python")),
        ("page.md", cell(">>> 1\n1\n\n2")),
        ("page.md", cell(">>> 1  # doctest: +SKIP\n2")),
        ("page.md", cell(">>> 0.9999999  # doctest: +FLOAT_CMP\n1.0")),
        ("page.md", "<!-- doctest-skip-all -->\n" + cell(">>> 1\n2")),
        ("_page.md", cell(">>> 1\n2")),
        ("_folder/page.md", cell(">>> 1\n2")),
        ("api/page.md", cell(">>> 1\n2")),
    ],
)
def test_a_cell_that_would_not_be_checked_fails(site, name, text):
    (site / "docs" / name).parent.mkdir(exist_ok=True)
    (site / "docs" / name).write_text(text)
    code, output = doctests(site)
    assert code != 0
    assert f"ERROR: docs/{name}:" in output


def test_each_fault_in_a_page_fails_the_build_twice(site):
    faults = {
        "[a](missing.md)": "missing",
        "[a](../index.md#no-anchor)": "no-anchor",
        '<a href="gone.html">a</a>': "dead link gone.html",
        '<a href="page.html#nowhere">a</a>': "dead anchor page.html#nowhere",
        "[run][vllm.no-such-source]": "undefined link label",
        "<!-- generated: sentinels -->\n| an old table |\n<!-- end -->": "page.md is stale",
    }
    (site / "docs/design-docs/page.md").write_text("\n\n".join(["# Page", *faults]))
    (site / "docs/_static/worked-example.svg").write_text("<svg/>")
    for _ in range(2):
        code, output = build(site)
        assert code != 0
        assert [words for words in [*faults.values(), "worked-example.svg is stale"] if words not in output] == []


@pytest.mark.parametrize("text", ['<a href="gone.html">a</a>', "<!-- generated: sentinels -->\n<!-- end -->"])
def test_a_fault_that_only_an_extension_sees_is_enough(site, text):
    (site / "docs/design-docs/page.md").write_text(f"# Page\n\n{text}\n")
    assert build(site)[0] != 0
