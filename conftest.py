"""Test the pages: each cell alone as a doctest, and each claimed verdict. Fail if a block would be left out."""

import doctest
import tempfile
from pathlib import Path

import pytest

import cells
import claims
import console
import pages
from rl_sampling import addresses

ROOT = Path(__file__).parent
# doctestplus imports nearly every Python file that it meets.
collect_ignore = ["noxfile.py", "docs/conf.py", "docs/_build", "docs/_ext", "docs/_tools", "docs/src"]
collect_ignore += ["docs/tests/conformance/probes", "docs/tests/benchmarks", "docs/tests/toy"]

_parse = doctest.DocTestParser.parse
_FOLDER = pytest.StashKey[Path]()


class ClaimItem(pytest.Item):
    def __init__(self, *, claim, **arguments):
        super().__init__(name=f"line-{claim.line}", **arguments)
        self.claim = claim

    def runtest(self):
        claims.verify(self.claim)

    def repr_failure(self, excinfo):
        return f"{self.path}:{self.claim.line}: the claim `{self.claim.words}` does not hold: {excinfo.value}"

    def reportinfo(self):
        return self.path, self.claim.line - 1, f"[claim] {self.path.name}"


def _cell_by_cell(whole, text):
    """A page's one doctest as one for each cell, each with a namespace of its own."""
    for cell in cells.find(text):
        examples = [example for example in whole.dtest.examples if cell.start <= example.lineno < cell.end]
        name = f"line-{cell.start}"
        dtest = doctest.DocTest(examples, whole.dtest.globs, name, whole.dtest.filename, 0, whole.dtest.docstring)
        yield type(whole).from_parent(whole.parent, name=name, runner=whole.runner, dtest=dtest)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    if collector.path.suffix != ".md":
        return (yield)
    # doctestplus does not know Markdown, so it is shown the cells alone, at their own line numbers.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(doctest.DocTestParser, "parse", lambda self, text, name: _parse(self, cells.script(text), name))
        report = yield
    text = collector.path.read_text(encoding="utf-8")
    report.result = [item for whole in report.result for item in _cell_by_cell(whole, text)]
    report.result += [ClaimItem.from_parent(collector, claim=claim) for claim in claims.find(text)]
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    asked = [Path(config.invocation_params.dir, argument).resolve() for argument in config.args]
    problems = []
    for page in pages.every(ROOT):
        if any(page.resolve().is_relative_to(path) for path in asked):
            tests = [item.dtest for item in items if item.path == page and hasattr(item, "dtest")]
            text, examples = page.read_text(encoding="utf-8"), [example for test in tests for example in test.examples]
            found = [*cells.unchecked(text, examples), *claims.unchecked(text)]
            problems += [f"{page.relative_to(ROOT)}:{line}: {problem}" for line, problem in found]
    if problems:
        raise pytest.UsageError(*problems)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A page's blocks run in a folder that holds only what the page gives its reader."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(addresses.SETTING, raising=False)  # expected output has relative links
        if item.path.suffix == ".md":
            patch.chdir(_folder_of(item.parent))
            console.provide(item.path, int(item.name.removeprefix("line-")), Path.cwd())
        return (yield)


def _folder_of(page):
    if _FOLDER not in page.stash:
        folder = tempfile.TemporaryDirectory()
        page.addfinalizer(folder.cleanup)
        page.stash[_FOLDER] = Path(folder.name)
    return page.stash[_FOLDER]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.path.suffix == ".md":
        report.outcome, report.longrepr = "failed", "a page may not skip its cells"
    return report
