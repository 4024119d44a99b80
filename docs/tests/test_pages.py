"""The pages, the registry and the recordings name the same things."""

import re
import tomllib
from pathlib import Path

import pytest
from myst_parser.slugs import docutils_slugify, github_slugify

import anchors
import citations
import claims
import glossary
import pages
import scopes
from conformance import recording, ties
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.check import command as check
from rl_sampling.diagnose import command as diagnose
from rl_sampling.engines import ENGINES
from rl_sampling.evidence import SYSTEMS, sources
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.parameters import PARAMETERS

DOCS = Path(__file__).parents[1]
TEXTS = {page: page.read_text(encoding="utf-8") for page in pages.every(DOCS.parent)}
RELEASED = tomllib.loads(Path(__file__).with_name("released_addresses.toml").read_text(encoding="utf-8"))


#: The pages that name NeMo-RL 0.8.0, in order to say so.
SAY_IT_WAS_NOT_EXAMINED = ["sampling-params.md", "generation.md"]


def addresses(page):
    """Each address on a page, with its heading if it has one. A heading has both docutils' id and GitHub's."""
    text = TEXTS[DOCS / f"{page}.md"]
    found = dict.fromkeys(anchors.ANCHOR.findall(text), "")
    for before, heading in re.findall(r"^(<a id.*\n\n)?#+ (.*)", text, re.MULTILINE):
        ids = [*anchors.ANCHOR.findall(before), docutils_slugify(heading), github_slugify(heading)]
        found |= dict.fromkeys(ids, heading)
    return found | dict(re.findall(r'^\| <a id="(.+?)"></a>\*\*(.+?)\.\*\*', text, re.MULTILINE))  # a table's rows


@pytest.mark.parametrize("behaviour", BEHAVIOURS.values(), ids=BEHAVIOURS)
def test_every_behaviour_has_its_section(behaviour):
    assert addresses(behaviour.page).get(behaviour.id, "no section").replace("`", "") == behaviour.title.replace(
        "`", ""
    )


@pytest.mark.parametrize(("page", "released"), RELEASED.items(), ids=RELEASED)
def test_every_released_section_keeps_its_address(page, released):
    sections = {address for address in released.split() if "rl_sampling" not in address}  # the API's need a build
    assert sections - addresses(page).keys() == set()


def test_sources_and_recordings_name_known_behaviours():
    named = {source.behaviour for source in sources().values()}
    named |= {row["behaviour"] for file in recording.RECORDINGS.rglob("*.jsonl") for row in recording.read(file)[1]}
    assert named - BEHAVIOURS.keys() == set()


def test_every_source_backs_a_feature_or_a_page_other_than_the_evidence():
    cited = {label for page, text in TEXTS.items() if page.stem != "evidence" for label in citations.cited(text)}
    tables = [own.releases for own in FRAMEWORKS.values()] + [engine.Release for engine in ENGINES.values()]
    features = {each.source for table in tables for each in table.features().values()}
    known = citations.notes().keys()
    assert (cited - known, known - cited - features) == (set(), set())


def test_every_link_to_upstream_code_comes_from_the_registry():
    links = {link for text in TEXTS.values() for link in re.findall(r"https://github\.com/\S+/blob/[^\s)]+", text)}
    assert links - {note.url for note in citations.notes().values()} == set()


def test_every_option_in_a_command_exists():
    """Console blocks are run. This is for the commands in sentences and in shell blocks."""
    parsers = {"check": check.parser(), "diagnose": diagnose.parser()}
    unknown = {
        (page.name, option)
        for page, text in TEXTS.items()
        for name, rest in re.findall(r"rl-sampling (check|diagnose) ([^`\n]*)", text)
        for option in re.findall(r"--[a-z-]+(?![\w-])", rest)  # TRL's own flags have underscores
        if option not in re.findall(r"--[\w-]+", parsers[name].format_help()) and option[2:] not in PARAMETERS
    }
    assert unknown == set()


def test_every_version_in_the_prose_is_one_that_was_examined():
    examined = {key: set(ties.versions(key)) for key in SYSTEMS}
    for key, engine in ENGINES.items():
        examined[key].update(engine.Release.VERSIONS)
    for framework in FRAMEWORKS.values():
        for *_, release in framework.releases.ranges():
            for key, allowed in release.engines.items():
                examined[key].update(allowed)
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
    assert set(unknown) <= {(page, "NeMo-RL", "0.8.0") for page in SAY_IT_WAS_NOT_EXAMINED}


def test_the_commit_of_nemo_rl_is_never_called_main_without_its_date():
    undated = re.compile(
        r"(?<![\w./-])main(?![\w/-]| \(August 2026\)|\s+(page|process|branch|to Pages))", re.IGNORECASE
    )
    shown = {page.name: pages.prose(text) for page, text in TEXTS.items()}
    shown |= {figure.name: figure.read_text(encoding="utf-8") for figure in DOCS.glob("_static/*.svg")}
    answers = (DOCS / "_static/explorer/nemo-rl.js").read_text(encoding="utf-8")
    # Neither the key by which an address may name the commit, nor upstream's own error text, is a label.
    shown["explorer"] = answers.replace('"main":', "").replace("enabling this feature on main.", "")
    assert "main (August 2026)" in answers
    assert [name for name, text in shown.items() if undated.search(" ".join(text.split()))] == []


def test_the_glossary_is_alphabetical():
    headings = re.findall(r"^#+ (.*)", TEXTS[glossary.FILE].lower(), re.MULTILINE)[1:]
    assert headings == sorted(headings)


@pytest.mark.parametrize("page", ["sampling-params", "generation"])
def test_a_page_on_nemo_rl_links_each_term_that_it_uses(page):
    text = TEXTS[DOCS / f"design-docs/{page}.md"]
    linked = set(map(glossary.term_of, glossary.labels(text)))
    # A heading cannot hold a link, and the words of a link lead elsewhere already.
    prose = re.sub(r"^(#|<|\[\^).*|\[[^\]]*\]\([^)]*\)|\[\^.*?\]", "", pages.prose(text), flags=re.MULTILINE)
    used = {term for term in glossary.terms() if re.search(rf"(?<![\w-]){term}s?(?![\w-])", prose, re.IGNORECASE)}
    assert len(used) > 20
    assert used - linked == set()


@pytest.mark.parametrize("page", ["sampling-params", "trl", "verl"])
def test_every_release_has_one_opening_config_that_is_right(page):
    opening = TEXTS[DOCS / f"design-docs/{page}.md"].partition("\n## ")[0]
    right = [claim for claim in claims.find(opening) if claim.words.startswith("ok ") and "@" not in claim.words]
    served = [version for claim in right for version in claim.scope.versions]
    assert sorted(served) == sorted(scopes.table_of(right[0].scope.framework).VERSIONS)


@pytest.mark.parametrize(
    "page", [page for page, text in TEXTS.items() if scopes.find(text)], ids=lambda page: page.stem
)
def test_a_claim_also_holds_between_its_two_ends(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for claim in claims.find(TEXTS[page]):
        claims.verify(claim, between=True)
