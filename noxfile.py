"""The project's tasks. `nox -l` lists them."""

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["tests", "lint", "docs"]

PROJECT = nox.project.load_toml("pyproject.toml")
# Without -E, a second run would not read the pages again, and would pass with a link still broken.
SPHINX = ["sphinx-build", "-E", "-W", "-n", "-q", "-d", "docs/_build/doctrees", "docs"]


def _install(session: nox.Session, group: str) -> None:
    session.install("-e", ".", *nox.project.dependency_groups(PROJECT, group))


@nox.session
def docs(session: nox.Session) -> None:
    """Run the pages' cells, then build the site strictly. `-- --update` first rewrites the generated parts."""
    _install(session, "docs")
    if "--update" in session.posargs:
        session.run("python", "docs/_ext/generated.py")
        session.run("python", "docs/_ext/explorer_data.py")
    session.run("pytest", "-q", "--ignore=docs/tests")
    session.run(*SPHINX, "docs/_build/html")
    session.log("The site is in docs/_build/html/index.html")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests and the cells, and replay the conformance recordings."""
    _install(session, "tests")
    session.run("pytest", "-q", "--ignore=docs/tests/browser", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code and mypy on the source."""
    _install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")


@nox.session
def conformance(session: nox.Session) -> None:
    """Run upstream's real code on a CPU: `-- [SYSTEM ...] [--latest [--accept]]`."""
    _install(session, "conformance")
    session.run("python", "-m", "conformance.run", *session.posargs, env={"PYTHONPATH": "docs/tests"})


@nox.session
def browser(session: nox.Session) -> None:
    """Build the site and test it in the Chromium on PATH."""
    _install(session, "browser")
    session.run(*SPHINX, "docs/_build/html")
    session.run("pytest", "-q", "docs/tests/browser", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure speed, as ratios in one run. NEMO_RL_SRC adds the comparison with NeMo-RL's loader."""
    _install(session, "bench")
    session.run("python", "-m", "benchmarks", *session.posargs, env={"PYTHONPATH": "docs/tests"})


@nox.session
def linkcheck(session: nox.Session) -> None:
    """Check the links to other sites. Needs the network."""
    _install(session, "docs")
    session.run(*SPHINX, "docs/_build/linkcheck", "-b", "linkcheck")
