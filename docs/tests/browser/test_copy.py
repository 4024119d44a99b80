"""What a reader copies works as pasted."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cells
import pages

DOCS = Path(__file__).parents[2]
CLIPBOARD = ["clipboard-read", "clipboard-write"]
MAIN = "design-docs/sampling-params.html"
WITH_CELLS = [
    page.relative_to(DOCS).with_suffix(".html").as_posix()
    for page in pages.every(DOCS.parent)[1:]
    if page.parent.name == "design-docs" and cells.find(page.read_text(encoding="utf-8"))
]


def copy(block):
    block.get_by_role("button").click()
    block.get_by_text("Copied").wait_for()
    return block.page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize("address", WITH_CELLS)
def test_copied_cells_paste_into_a_repl(visit, address):
    page = visit(address, permissions=CLIPBOARD)
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    blocks = page.locator(".highlight-pycon")
    pasted = "".join(map(copy, blocks.all()))
    repl = subprocess.run([sys.executable, "-i"], input=pasted, capture_output=True, text=True)
    errors = re.compile(r"^[\w.]+(?:Error|Rejected|Unsupported)(?=:)", re.MULTILINE)
    assert errors.findall(repl.stderr) == errors.findall("\n".join(blocks.all_inner_texts()))
    assert repl.stdout


def test_the_checkers_first_example_pastes_into_a_shell(visit, tmp_path):
    page = visit("guides/check-a-config.html", permissions=CLIPBOARD)
    pasted = []
    for block in page.locator(".highlight-sh, .highlight-console").all():
        pasted.append(copy(block))
        if shown := block.locator(".output").all_text_contents():
            break
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = subprocess.run(
        ["sh"], input="\n".join(pasted), cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert (shell.stdout, shell.stderr) == ("".join(shown), "")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_button_is_visible_clear_of_the_code_and_never_selected(visit, width):
    page = visit(MAIN, width)
    block = page.locator(".highlight-yaml").first
    button, code = block.get_by_role("button"), block.locator("pre")
    assert button.evaluate("node => node.checkVisibility({opacityProperty: true})")
    assert button.bounding_box()["y"] + button.bounding_box()["height"] <= code.bounding_box()["y"]
    selected = block.evaluate("node => (getSelection().selectAllChildren(node), getSelection().toString())")
    assert selected.strip() == code.inner_text().strip()
