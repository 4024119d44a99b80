"""What a reader copies works as pasted."""

import doctest
import os
import subprocess
import sys
from pathlib import Path

import pytest

import cells
import pages
from rl_sampling import addresses

DOCS = Path(__file__).parents[2]
CLIPBOARD = ["clipboard-read", "clipboard-write"]
MAIN = "design-docs/sampling-params.html"
WITH_CELLS = [
    page.relative_to(DOCS).with_suffix(".html").as_posix()
    for page in pages.every(DOCS.parent)[1:]
    if any(cell.language == "pycon" for cell in cells.find(page.read_text(encoding="utf-8")))
]


def copy(block):
    block.get_by_role("button").click()
    block.get_by_text("Copied").wait_for()
    return block.page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize("address", WITH_CELLS)
def test_copied_cells_print_what_the_page_shows_as_a_script_and_at_a_prompt(visit, address):
    page = visit(address, permissions=CLIPBOARD)
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    for block in page.locator(".highlight-pycon").all():
        examples = doctest.DocTestParser().get_examples(block.locator("pre").text_content())
        *earlier, last = examples
        # A script ends at an error, so the copy catches and prints all but the last.
        printed = "".join(each.exc_msg.partition(": ")[2] if each.exc_msg else each.want for each in earlier)
        printed += "" if last.exc_msg else last.want
        code = copy(block)
        for how in ("-", "-i"):
            done = subprocess.run([sys.executable, how], input=code, capture_output=True, text=True)
            assert done.stdout == printed
            assert last.exc_msg in done.stderr if last.exc_msg else "Error" not in done.stderr


def test_install_clones_the_address_that_it_asks_for(visit, tmp_path):
    if addresses.repository():
        assert "pip install git+https://" in visit("guides/install.html").inner_text("article")
        return
    subprocess.run(["git", "init", "-q", tmp_path / "origin"], check=True)
    command = copy(visit("guides/install.html", permissions=CLIPBOARD).locator(".highlight-sh").first)
    done = subprocess.run(["sh", "-c", f"{command} && pwd"], input=b"origin\n", cwd=tmp_path, capture_output=True)
    assert done.stdout.endswith(b"/rl-sampling\n")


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
