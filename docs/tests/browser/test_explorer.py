"""The explorer shows what the adapters give."""

import random

import pytest

from rl_sampling import Rejected, trace
from rl_sampling.recorded import example

PAGE = "guides/explorer.html"
ROWS = "rows => rows.map(row => [...row.cells].slice(1).map(cell => cell.textContent))"


def assert_shows(page, path, temperature, top_p, top_k, logprobs_mode, length):
    config = {"temperature": float(temperature), "top_p": float(top_p)}
    config["top_k"] = None if top_k == "null" else int(top_k)
    if logprobs_mode != "absent":
        config["vllm_cfg.logprobs_mode"] = logprobs_mode
    text = page.inner_text("#explorer-result")
    rows = page.eval_on_selector_all("#explorer-result tbody tr", ROWS)
    try:
        run = trace(f"nemo-rl/{path}", config)
    except Rejected as error:
        assert (str(error) in text, rows) == (True, [])
        return "refused"
    assert all(f"{key}={value}" in text for key, value in run.sent.items())
    assert ("disagree" not in page.get_by_role("status").inner_text()) == run.on_policy
    logits = example().logits
    columns = [run.applied(logits), run.reported(logits), run.scored(logits), run.weights(logits)]
    assert len(rows) == len(example().tokens)
    for token, row in enumerate(rows):
        shown = [0 if cell == "-" else float(cell) for cell in row[1:]]
        assert shown == pytest.approx([column[token] or 0 for column in columns], rel=6e-3, abs=6e-4)
    assert float(page.inner_text("#explorer-weight")) == pytest.approx(run.typical_weight() ** int(length), rel=6e-3)
    return "agrees" if run.on_policy else "differs"


def state(page):
    return page.eval_on_selector_all("select", "all => Object.fromEntries(all.map(s => [s.name, s.value]))")


def test_choices_match_the_adapters(visit):
    page, draw, seen = visit(PAGE), random.Random(0), set()
    assert assert_shows(page, "vllm", 0.8, 0.9, 50, "processed_logprobs", 100) == "agrees"
    choices = page.eval_on_selector_all("select", "all => all.map(s => [s.name, [...s.options].map(o => o.value)])")
    for _ in range(40):
        for name, values in choices:
            page.select_option(f"[name={name}]", draw.choice(values[:3] if name == "length" else values))
        seen.add(assert_shows(page, **state(page)))
    assert seen == {"refused", "agrees", "differs"}


def test_keyboard_and_a_shared_address_from_a_file(visit, html):
    page = visit((html / PAGE).as_uri())
    page.focus("[name=path]")
    for key in ("ArrowDown", "ArrowDown", "Tab", "ArrowUp"):
        page.keyboard.press(key)
    assert (state(page)["path"], state(page)["temperature"]) == ("sglang", "0.6")
    shared = visit(page.url)
    assert state(shared) == state(page)
    assert assert_shows(shared, **state(shared)) == "differs"


def test_an_unknown_value_in_the_address_is_never_shown(visit):
    page = visit(f"{PAGE}?path=<b>x</b>&top_k=5")
    assert (state(page)["path"], state(page)["top_k"]) == ("vllm", "5")


def test_without_javascript_it_shows_the_recipe(visit):
    with_script = visit(PAGE).eval_on_selector_all("#explorer-view tbody tr", ROWS)
    page = visit(PAGE, java_script_enabled=False)
    assert "temperature=0.8, top_p=0.9, top_k=50" in page.inner_text("#explorer-view")
    assert page.locator("#explorer-view tbody tr").first.inner_text().split()[1:] == with_script[0]


def test_controls_follow_light_and_dark(visit):
    style = "node => [getComputedStyle(node).color, getComputedStyle(node).backgroundColor]"
    light, dark = (visit(PAGE, color_scheme=scheme).eval_on_selector("select", style) for scheme in ("light", "dark"))
    assert len({*light, *dark}) == 4
