"""Layout, links, search, copy buttons and weight."""

import gzip
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

import pages

DOCS = Path(__file__).parents[2]
PAGES = [page.relative_to(DOCS).with_suffix(".html").as_posix() for page in pages.every(DOCS.parent)[1:]]
SECTION_LINKS = "article a.internal[href*='.html#']"
MAIN = "design-docs/sampling-params.html"


@pytest.mark.parametrize("address", [*PAGES, "search.html?q=top_k"])
def test_layout(visit, address):
    page = visit(address)
    clipped = "tables => tables.filter(t => t.scrollWidth > t.clientWidth).map(t => t.innerText.slice(0, 40))"
    assert page.eval_on_selector_all("article .table-wrapper", clipped) == []
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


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


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("require top_k >= 0", "guides/troubleshooting.html"),
        ("require top_k >= 0", MAIN),
        ("Token id 151708 is out of vocabulary", "guides/troubleshooting.html"),
        ("Cannot have top-p and top-k both active", "guides/troubleshooting.html"),
        ("generation_kwargs temperature", "design-docs/trl.html"),
        ("verl repetition_penalty", "design-docs/verl.html"),
        ("val_temperature", MAIN),
        ("identical completions", "guides/troubleshooting.html"),
    ],
)
def test_search_finds_the_answer(visit, query, answer):
    page = visit(f"search.html?q={quote(query)}")
    page.get_by_text("Search finished").wait_for()
    found = page.eval_on_selector_all("ul.search > li > a", "links => links.map(link => link.pathname.slice(1))")
    assert answer in list(dict.fromkeys(found))[:3]


@pytest.mark.parametrize(
    ("address", "containing", "copied"),
    [
        (MAIN, '"trtllm"]:', ["for path", "    print(path"]),
        (MAIN, 'vllm-http", {"top_k', ["trace("]),
        ("guides/check-a-config.html", "cat recipe.yaml", ["cat recipe.yaml", "rl-sampling check recipe.yaml"]),
    ],
)
def test_copy_buttons_leave_out_prompts_and_output(visit, address, containing, copied):
    page = visit(address, permissions=["clipboard-read", "clipboard-write"])
    block = page.locator("div.highlight", has_text=containing).first
    block.get_by_role("button").click()
    block.get_by_text("Copied").wait_for()
    lines = page.evaluate("navigator.clipboard.readText()").rstrip("\n").split("\n")
    assert [line[: len(start)] for line, start in zip(lines, copied, strict=True)] == copied


def test_weight(visit, html):
    loaded = visit(MAIN).evaluate("performance.getEntries().map(entry => entry.name).filter(n => n.startsWith('http'))")
    files = {html / urlsplit(url).path[1:] for url in loaded}
    assert html / MAIN in files
    assert not any("explorer" in file.name for file in files)
    assert sum(len(gzip.compress(file.read_bytes())) for file in files) < 100_000
    assert (html / "_static/explorer-data.js").stat().st_size < 200_000


@pytest.mark.parametrize("address", [address for address in PAGES if address.startswith("design-docs")])
def test_copied_cells_paste_into_a_repl(visit, address):
    page, copied = visit(address, permissions=["clipboard-read", "clipboard-write"]), []
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    for block in page.locator(".highlight-pycon").all():
        block.get_by_role("button").click()
        block.get_by_text("Copied").wait_for()
        copied.append(page.evaluate("navigator.clipboard.readText()"))
    repl = subprocess.run([sys.executable, "-i"], input="\n".join(copied) + "\n", capture_output=True, text=True)
    errors = re.findall(r"^[\w.]+(?:Error|Rejected)(?=:)", repl.stderr, re.MULTILINE)
    assert errors == ["rl_sampling.Rejected"] * page.inner_text("article").count("rl_sampling.Rejected:")
    assert repl.stdout
