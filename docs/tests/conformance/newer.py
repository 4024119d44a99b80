"""Look at what upstream has published since: does it behave as the recordings say?"""

from pathlib import Path

from conformance import drift, environment, fingerprint, recording, ties, upstream
from conformance.probing import probe
from conformance.upstream import CannotRun
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.evidence import SYSTEMS, sources
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.releases import label

DOCS = Path(__file__).resolve().parents[2]


def check(system: str, *, accept: bool) -> str:
    """Compare a system's newest code with the recordings, and return its line of the summary."""
    published = upstream.published(system)
    if system in FRAMEWORKS and (unlisted := _unlisted(system, published)):
        return "FAILED: " + "; ".join(
            f"{version} is not in the table, and {_fit(system, version)}" for version in unlisted
        )
    pin = ties.versions(system)[-1] if system in FRAMEWORKS else SYSTEMS[system].versions[0]
    newest = published[-1] if SYSTEMS[system].package else upstream.WORKING_TREE
    if newest == upstream.WORKING_TREE:
        print(fingerprint.difference(system, pin, newest), flush=True)
    known_file = recording.RECORDINGS / "latest" / f"{system}.jsonl"
    differences = _differences(system, pin, newest, recording.read(known_file)[1] if known_file.exists() else [])
    if accept:
        recording.write(known_file, {"system": system, "versions": [newest]}, drift.to_accept(differences))
    elif any(difference.new for difference in differences):
        return f"FAILED: new differences in {newest}; revisit the pages, then run with --latest --accept"
    return f"ok: {'accepted' if accept else 'nothing new in'} {newest}"


def _unlisted(system: str, published: list[str]) -> list[str]:
    listed = ties.versions(system)
    return [version for version in published if version not in listed and environment.holds(f"{listed[0]}..", version)]


def _fit(system: str, version: str) -> str:
    """Say whether a release behaves as the range before it: the last one, unless it patches an older release."""
    earlier = [each for each in ties.versions(system) if environment.holds(f"..{version}", each)]
    numbered = [each for each in ties.versions(system) if "." in each]
    before = ties.versions(system)[-1] if earlier == numbered else earlier[-1]
    releases = next(releases for releases in ties.ranges(system) if before in releases)
    fingerprints, own = ties.saved(system)["releases"], fingerprint.of_release(system, version)
    if same := [each for each in releases if fingerprints.get(each) == own]:
        return f"fits {label(releases)}: the code that matters is that of {same[-1]}"
    print(fingerprint.difference(system, before, version), flush=True)
    try:
        differences = _differences(system, before, version, known=[])
    except CannotRun as error:
        print(error, flush=True)
        return f"may not fit {label(releases)}: the code that matters changed, and the probe does not run on it"
    if differences:
        return f"does not fit {label(releases)}: {drift.cases(differences)} changed"
    return f"fits {label(releases)} in every recorded case, but the code that matters changed: read the diff"


def _differences(system: str, pin: str, version: str, known: list[dict]) -> list[drift.Difference]:
    """Probe a version, and report how it differs from the recording that holds for ``pin``."""
    recorded = dict(ties.standings(system))[pin]
    if not recorded:
        raise CannotRun(f"there is no recording of {pin} to compare with")
    differences = drift.compare(recording.rows(system, recorded), probe(system, version, latest=True)[1], known)
    print(drift.report(f"{system} {pin} -> {version}", differences, _pages), flush=True)
    return differences


def _pages(behaviour: str) -> list[str]:
    """Return the page that explains a behaviour, then those that link to it or cite one of its sources."""
    marks = [f"#{behaviour})", *(f"[^{name}]" for name, source in sources().items() if source.behaviour == behaviour)]
    pages = sorted([*DOCS.glob("design-docs/*.md"), *DOCS.glob("guides/*.md")])
    citing = [page for page in pages if any(mark in page.read_text(encoding="utf-8") for mark in marks)]
    own = DOCS / f"{BEHAVIOURS[behaviour].page}.md"
    return [page.relative_to(DOCS.parent).as_posix() for page in dict.fromkeys([own, *citing])]
