"""The pages, the registry and the recordings name the same things."""

import re
from pathlib import Path

import pytest

import cells
import citations
from conformance import recording
from rl_sampling.evidence import BEHAVIOURS, SYSTEMS, sources

DOCS = Path(__file__).parents[1]
TEXTS = {page: page.read_text(encoding="utf-8") for page in cells.pages(DOCS.parent)}


@pytest.mark.parametrize("behaviour", BEHAVIOURS.values(), ids=BEHAVIOURS)
def test_every_behaviour_has_its_section(behaviour):
    headings = re.findall(r"^#{2,3} (.*)", TEXTS[DOCS / f"{behaviour.page}.md"], re.MULTILINE)
    assert behaviour.id in [heading.lower().replace(" ", "-") for heading in headings]


def test_sources_and_recordings_name_known_behaviours():
    named = {source.behaviour for source in sources().values()}
    named |= {row["behaviour"] for file in recording.RECORDINGS.rglob("*.jsonl") for row in recording.read(file)[1]}
    assert named - BEHAVIOURS.keys() == set()


def test_every_source_is_cited_outside_the_evidence_page():
    cited = {
        label for page, text in TEXTS.items() if page.stem != "evidence" for label in citations.CITATION.findall(text)
    }
    assert cited == sources().keys()


def test_every_link_to_upstream_code_comes_from_the_registry():
    links = {link for text in TEXTS.values() for link in re.findall(r"https://github\.com/\S+/blob/[^\s)]+", text)}
    assert links == {source.url for source in sources().values()}


def test_every_version_in_the_prose_is_one_that_was_examined():
    examined = {key: set(system.versions) for key, system in SYSTEMS.items()}
    for source in sources().values():
        examined[source.system].add(source.at)
    for file in (recording.RECORDINGS / "latest").glob("*.jsonl"):
        examined[file.stem].update(recording.read(file)[0]["versions"])
    unknown = [
        (page.name, system.name, version)
        for key, system in SYSTEMS.items()
        for page, text in TEXTS.items()
        for version in re.findall(rf"{system.name} (\d+\.\d+\.\d+(?:\.post\d|rc\d+)?|[0-9a-f]{{8}})\b", text)
        if version not in examined[key]
    ]
    assert unknown == []
