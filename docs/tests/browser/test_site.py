"""Layout, links and weight."""

import gzip
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import pages

DOCS = Path(__file__).parents[2]
PAGES = [page.relative_to(DOCS).with_suffix(".html").as_posix() for page in pages.every(DOCS.parent)[1:]]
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
    lefts = "cells => cells.map(cell => cell.getBoundingClientRect().left)"
    stages = narrow.locator(".columns", has_text="scored").first.locator("> span").evaluate_all(lefts)
    assert len(set(stages)) == 6  # the parameter and its five stages stay in columns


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
