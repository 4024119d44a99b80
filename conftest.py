"""Run the cells of the Markdown pages as doctests, and fail if any cell would not be checked."""

import doctest
from pathlib import Path

import pytest

import cells

ROOT = Path(__file__).parent
# doctestplus imports nearly every Python file that it meets.
collect_ignore = ["noxfile.py", "docs/conf.py", "docs/_build", "docs/_ext", "docs/_tools", "docs/src"]
collect_ignore += ["docs/tests/conformance/probes", "docs/tests/benchmarks"]

_parse = doctest.DocTestParser.parse


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """doctestplus does not know Markdown, so it is shown the cells alone, at their own line numbers."""
    with pytest.MonkeyPatch.context() as patch:
        if collector.path.suffix == ".md":
            patch.setattr(
                doctest.DocTestParser, "parse", lambda self, text, name: _parse(self, cells.script(text), name)
            )
        return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    examples = {item.path: item.dtest.examples for item in items if hasattr(item, "dtest")}
    asked = [Path(config.invocation_params.dir, argument).resolve() for argument in config.args]
    problems = [
        f"{page.relative_to(ROOT)}:{line}: {problem}"
        for page in cells.pages(ROOT)
        if any(page.resolve().is_relative_to(path) for path in asked)
        for line, problem in cells.unchecked(page.read_text(encoding="utf-8"), examples.get(page, []))
    ]
    if problems:
        raise pytest.UsageError(*problems)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.path.suffix == ".md":
        report.outcome, report.longrepr = "failed", "a page may not skip its cells"
    return report
