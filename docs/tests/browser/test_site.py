"""Layout, links and weight."""

import gzip
import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import pages

DOCS = Path(__file__).parents[2]
PAGES = [page.relative_to(DOCS).with_suffix(".html").as_posix() for page in pages.every(DOCS.parent)[1:]]
WITH_FIGURES = [page for page in PAGES if "![" in (DOCS / page).with_suffix(".md").read_text(encoding="utf-8")]
SECTION_LINKS = "article a.internal[href*='.html#']"
MAIN = "design-docs/sampling-params.html"
SCROLLING_IS_SHOWN = """() => [...document.querySelectorAll("article :is(.table-wrapper, pre)")].every(
    node => node.scrollWidth > node.clientWidth === !!node.previousElementSibling?.matches(".scroll-hint:not([hidden])")
)"""


@pytest.mark.parametrize("address", [*PAGES, "search.html?q=top_k"])
def test_layout(visit, address):
    page = visit(address)
    clipped = "tables => tables.filter(t => t.scrollWidth > t.clientWidth).map(t => t.innerText.slice(0, 40))"
    assert page.eval_on_selector_all("article .table-wrapper", clipped) == []
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.wait_for_function(SCROLLING_IS_SHOWN)


def test_the_checkers_output_is_legible_on_a_phone(visit):
    wide, narrow = (visit("guides/check-a-config.html", width) for width in (1280, 390))
    source = (DOCS / "guides/check-a-config.md").read_text(encoding="utf-8")
    sessions = [block.text for block in pages.blocks(source) if block.language == "console"]
    assert wide.locator(".highlight-console pre").all_text_contents() == sessions
    sizes = narrow.eval_on_selector_all(
        ".output", "all => all.map(node => parseFloat(getComputedStyle(node).fontSize))"
    )
    assert min(sizes) >= 11


@pytest.mark.parametrize("width", [320, 360, 390])
@pytest.mark.parametrize("address", ["guides/check-a-config.html", "guides/check-a-script.html"])
def test_every_stage_of_the_checkers_table_is_on_a_phones_screen(visit, address, width):
    tables = visit(address, width).locator(".columns", has_text="scored").all()
    assert tables
    for table in tables:
        boxes = table.locator("> :not(.name)").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect())")
        assert len({box["left"] for box in boxes}) == 5  # the stages stay in columns
        assert max(box["right"] for box in boxes) <= width - 16


def test_a_source_mark_fits_a_finger_and_leads_to_its_note(visit):
    page = visit(MAIN, 390, has_touch=True)
    marks = page.locator("sup.source a")
    sizes = marks.evaluate_all("all => all.map(mark => Math.min(mark.offsetWidth, mark.offsetHeight))")
    assert min(sizes) >= 24
    for act in (marks.first.tap, lambda: marks.last.press("Enter")):
        act()
        note = page.locator("p.sources > :target")
        page.wait_for_function("document.querySelector(':target').getBoundingClientRect().bottom < innerHeight")
        assert note.locator("a").get_attribute("href").startswith("https://github.com/")
    assert note.inner_text().startswith(marks.last.inner_text())


def test_a_phones_menu_opens_by_keyboard_and_is_closed_after_back(visit):
    page = visit(MAIN, 390)
    page.get_by_role("button", name="site navigation").press("Enter")
    assert page.is_checked("#__navigation")
    assert page.evaluate("!!document.activeElement.closest('.sidebar-drawer')")
    page.locator(".sidebar-tree a", has_text="Glossary").press("Enter")
    page.wait_for_url("**/glossary.html")
    page.go_back()
    page.wait_for_function("document.querySelector('.sidebar-drawer').getBoundingClientRect().right <= 0")


@pytest.mark.parametrize("address", WITH_FIGURES)
def test_figures_are_legible_on_a_small_phone(visit, html, address):
    for figure in visit(address, 320).locator("article img").all():
        svg = (html / address).parent.joinpath(figure.get_attribute("src")).read_text(encoding="utf-8")
        scale = figure.bounding_box()["width"] / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        assert min(map(float, re.findall(r'font-size="([\d.]+)"', svg))) * scale >= 11


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("theme", ["auto", "light", "dark"])
def test_figures_are_dark_exactly_when_the_page_is(visit, scheme, theme):
    page = visit(MAIN, color_scheme=scheme)
    page.evaluate("theme => document.body.dataset.theme = theme", theme)
    is_dark = page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
    filters = page.eval_on_selector_all("article img", "all => all.map(image => getComputedStyle(image).filter)")
    assert {each.startswith("invert") for each in filters} == {is_dark}


@pytest.mark.parametrize("address", ["index.html", "design-docs/generation.html"])
def test_links_land_on_their_sections(visit, site, address):
    page = visit(address)
    links = page.eval_on_selector_all(SECTION_LINKS, "links => links.map(link => link.href)")
    assert sum(MAIN in link for link in links) >= 4
    for index, link in enumerate(links):
        page.goto(site + address)
        page.locator(SECTION_LINKS).nth(index).click()
        page.wait_for_url(link)
        page.wait_for_function(
            """() => {
                const top = document.querySelector("section:target > :is(h2, h3)").getBoundingClientRect().top;
                return top >= -1 && top < innerHeight - 40;
            }"""
        )


def test_weight(visit, html):
    loaded = visit(MAIN).evaluate("performance.getEntries().map(entry => entry.name).filter(n => n.startsWith('http'))")
    files = {html / urlsplit(url).path[1:] for url in loaded}
    assert html / MAIN in files
    assert not any("explorer" in file.name for file in files)
    assert sum(len(gzip.compress(file.read_bytes())) for file in files) < 100_000


def test_every_released_address_is_in_the_built_site(html):
    released = tomllib.loads((DOCS / "tests/released_addresses.toml").read_text(encoding="utf-8"))
    texts = {page: (html / f"{page}.html").read_text(encoding="utf-8") for page in released}
    assert [(page, id) for page, ids in released.items() for id in ids.split() if f'id="{id}"' not in texts[page]] == []
