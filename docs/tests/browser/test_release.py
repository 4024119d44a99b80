"""A reader chooses a release once, and the pages then answer for it."""

from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

import scopes
from rl_sampling.frameworks.changes import NO_LONGER, between, changes

DOCS = Path(__file__).parents[2]
TRL, VERL, RELEASES = (f"design-docs/{name}.html" for name in ("trl", "verl", "releases"))
NEMO = "design-docs/sampling-params.html"
PAGES = {NEMO: "nemo-rl", "design-docs/generation.html": "nemo-rl", TRL: "trl", VERL: "verl"}
OPEN_LABELS = """() => [...document.querySelectorAll(".scoped:not(.folded) > .scope-label")]
    .filter(label => label.checkVisibility()).map(label => label.textContent)"""


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def limited(address):
    found = scopes.find((DOCS / address).with_suffix(".md").read_text(encoding="utf-8"))
    return [scope for scope in found if scope.kind != "releases"]


@pytest.mark.parametrize(("address", "framework"), PAGES.items())
def test_each_release_sees_exactly_its_own_parts(visit, address, framework):
    page = visit(address)
    for *_, release in scopes.table_of(framework).ranges():
        page.select_option("[name=release]", release.version)
        own = [scope.label.strip("*") for scope in limited(address) if release.version in scope.versions]
        assert page.evaluate(OPEN_LABELS) == own
        assert query(page) == {"framework": framework, "release": release.version}


@pytest.mark.parametrize("options", [{}, {"java_script_enabled": False}])
@pytest.mark.parametrize("address", PAGES)
def test_without_a_choice_or_javascript_everything_shows(visit, address, options):
    page = visit(address + ("?release=0.5.0" if options else ""), **options)
    assert page.locator(".scoped > .scope-label + *:visible").count() == len(limited(address))
    assert page.locator("article [aria-current]").count() == 0


@pytest.mark.parametrize(
    ("address", "table", "marked"),
    [
        (f"{TRL}?framework=trl&release=0.24.0", "#trl-raw-logprobs", "0.24.0 to 0.27.0"),
        (f"{VERL}?release=v0.6.1", "article", "0.6.0 to 0.6.1"),
        (f"{NEMO}?framework=nemo-rl&release=0.7.0", "article", "0.6.0 and 0.7.0"),
        ("design-docs/importance-sampling.html?framework=trl&release=1.9.2", "#hazards", "Sleep mode undoes"),
    ],
)
def test_a_table_marks_the_readers_row_or_column(visit, address, table, marked):
    current = visit(address).locator(f"{table} table").first.locator(":is(tr, th)[aria-current]")
    assert marked in current.first.inner_text()


@pytest.mark.parametrize("width", [390, 1280])
def test_the_keyboard_chooses_a_release_and_opens_a_folded_section(visit, width):
    page = visit(TRL, width)
    page.focus("[name=release]")
    page.keyboard.type("1.9.2")
    assert query(page)["release"] == "1.9.2"
    section = page.locator("#trl-raw-logprobs")
    assert section.bounding_box()["height"] < (90 if width == 390 else 45)
    section.get_by_role("button", name="Show").press("Enter")
    assert section.locator("table").is_visible()
    page.keyboard.press("Enter")
    assert not section.locator("table").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_link_opens_a_folded_section(visit):
    at_the_top = "Math.abs(document.querySelector('#trl-raw-logprobs').getBoundingClientRect().top) < 100"
    page = visit(f"{TRL}?release=1.9.2#trl-raw-logprobs")
    page.wait_for_function(at_the_top)
    table = page.locator("#trl-raw-logprobs table")
    assert table.is_visible()
    page.locator("#trl-raw-logprobs").get_by_role("button", name="Hide").click()
    page.locator(".toc-tree a[href='#trl-raw-logprobs']").press("Enter")  # the address stays as it is
    assert table.is_visible()


def test_the_choice_carries_across_pages_search_and_the_explorer(visit, html):
    page, choice = visit((html / VERL).as_uri()), {"framework": "verl", "release": "0.6.1"}
    page.select_option("[name=release]", "0.6.1")
    page.locator(".sidebar-tree a", has_text="Sampling in TRL").click()
    page.wait_for_url("**/trl.html?*")
    assert (page.input_value("[name=release]"), page.locator(".folded").count()) == ("", 0)
    page.locator(".sidebar-search").fill("explorer")
    page.keyboard.press("Enter")
    page.locator("ul.search a[href*='explorer.html']").first.click()
    page.wait_for_selector("#explorer-view select")
    assert {name: page.input_value(f"[name={name}]") for name in choice} == choice
    page.select_option("[name=release]", "0.7.0")
    page.locator(".finding a[href*='release=0.7.0']").first.click()
    page.wait_for_url("**/verl.html?*")
    assert page.input_value("[name=release]") == "0.7.0"
    page.select_option("[name=release]", "")
    assert (query(page), page.locator("a[href*='release=']").count()) == ({}, 0)


@pytest.mark.parametrize("release", ["0.8.0", "<b>x</b>"])
def test_a_release_that_was_not_examined_is_named_and_folds_nothing(visit, release):
    page = visit(f"{NEMO}?framework=nemo-rl&release={release}")
    assert f"NeMo-RL {release} is not among" in page.get_by_role("status").inner_text()
    assert page.locator(".folded").count() == 0


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize(
    ("framework", "older", "newer"),
    [("trl", "0.23.1", "1.9.2"), ("trl", "1.9.2", "1.21.0"), ("verl", "0.6.1", "0.7.0"), ("nemo-rl", "0.3.0", "0.7.0")],
)
def test_two_releases_give_only_their_changes_worst_first(visit, framework, older, newer, width):
    page = visit(RELEASES, width)
    section = page.locator(f"#upgrading-{framework}")
    section.locator("[name=release]").select_option(older)
    section.locator("[name=to]").select_option(newer)
    steps, shown = between(framework, older, newer), section.locator(".change:visible").all()
    assert section.get_by_role("status").inner_text() == f"{len(steps)} changes from {older} to {newer}, worst first."
    for step, change in zip(steps, shown, strict=True):
        text = change.inner_text()
        told = [step.after.does, step.after.write, "" if step.before.does == NO_LONGER else step.before.does]
        assert [words for words in told if words.replace("`", "") not in text] == []
        assert change.locator(".state:visible").count() == 1 + bool(told[2])
        assert change.locator(".before .advice:visible").count() == 0
        assert change.locator(".sources a:visible").count() == len({step.before.source, step.after.source} - {""})
    assert query(page) == {"framework": framework, "release": older, "to": newer}


def test_the_two_releases_may_come_in_either_order_or_be_alike(visit):
    for ends, said in (("release=1.9.2&to=0.23.1", "from 0.23.1 to 1.9.2"), ("release=1.9.0&to=1.9.2", "No changes")):
        assert said in visit(f"{RELEASES}?framework=trl&{ends}").inner_text("#upgrading-trl [role=status]")


def test_without_javascript_every_change_shows(visit):
    page = visit(RELEASES, java_script_enabled=False)
    assert page.locator("#upgrading-trl .change:visible").count() == len(changes("trl"))
