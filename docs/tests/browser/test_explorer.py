"""The explorer shows what the adapters give, for the choice that its address names."""

import random
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from rl_sampling import Rejected, Unsupported, trace
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.recorded import example

PAGE = "guides/explorer.html"
ROWS = "rows => rows.map(row => [...row.cells].slice(1).map(cell => cell.textContent))"


@pytest.fixture
def explorer(visit):
    def explorer(query="", page=PAGE, **options):
        page = visit(f"{page}?{query}", **options)
        page.wait_for_selector("select")
        return page

    return explorer


def state(page):
    return page.eval_on_selector_all("select", "all => Object.fromEntries(all.map(s => [s.name, s.value]))")


def choose(page, name, value):
    page.select_option(f"[name={name!r}]", value)
    page.wait_for_function(
        "([name, value]) => new URLSearchParams(location.search).get(name) === value", arg=[name, value]
    )


def assert_shows(page, framework, path, release, length, **values):
    names = {"logprobs_mode": "vllm_cfg.logprobs_mode"}
    config = {names.get(key, key): yaml.safe_load(value) for key, value in values.items() if value != "absent"}
    text = page.inner_text("#explorer-result")
    rows = page.eval_on_selector_all("#explorer-result tbody tr", ROWS)
    try:
        run = trace(f"{framework}/{path}@{release}", config)
    except (Rejected, Unsupported) as error:
        assert (" ".join(str(error).split()) in text, "Fix: " in text, rows) == (True, True, [])
        return "refused"
    assert all(f"{key}={value}" in text for key, value in run.sent.items())
    assert ("disagree" not in page.get_by_role("status").inner_text()) == run.on_policy
    logits = example().logits
    reported = run.reported(logits) if run.reported else [0] * len(logits)
    columns = [run.applied(logits), reported, run.scored(logits), run.weights(logits)]
    assert len(rows) == len(example().tokens)
    for token, row in enumerate(rows):
        shown = [0 if cell == "-" else float(cell) for cell in row[1:]]
        assert shown == pytest.approx([column[token] or 0 for column in columns], rel=6e-3, abs=6e-4)
    if length == "1":
        assert float(page.inner_text("#explorer-weight")) == pytest.approx(run.typical_weight(), rel=6e-3)
    return "agrees" if run.on_policy else "differs"


@pytest.mark.parametrize("framework", ["nemo-rl", "trl", "verl"])
def test_choices_match_the_adapters(explorer, framework):
    page, draw = explorer("length=1"), random.Random(0)
    choose(page, "framework", framework)
    seen = {assert_shows(page, **state(page))}
    offered = "all => all.slice(1, -1).filter(s => !s.disabled).map(s => [s.name, [...s.options].map(o => o.value)])"
    for _ in range(40):
        name, values = draw.choice(page.eval_on_selector_all("select", offered))
        choose(page, name, draw.choice(values))
        assert dict(parse_qsl(urlsplit(page.url).query)) == state(page)
        seen.add(assert_shows(page, **state(page)))
    assert {"refused", "differs"} <= seen


def test_keyboard_and_a_shared_address_from_a_file(explorer, html):
    file = (html / PAGE).as_uri()
    page = explorer(page=file)
    page.focus("[name=top_p]")
    for key in ("ArrowDown", "Tab", "ArrowUp"):
        page.keyboard.press(key)
    page.wait_for_url("**top_p=1.0&top_k=5&**")
    shared = explorer(urlsplit(page.url).query, file)
    assert state(shared) == state(page)
    assert assert_shows(shared, **state(shared)) == "agrees"


def test_back_restores_the_choice_also_after_a_link_in_the_page(explorer):
    page = explorer("path=vllm")
    page.locator("h2 .headerlink").first.dispatch_event("click")
    choose(page, "path", "sglang")
    assert "disagree" in page.get_by_role("status").inner_text()
    for _ in range(2):
        page.go_back()
        page.get_by_text("Engine and trainer agree.").wait_for()
        assert (state(page)["path"], urlsplit(page.url).query) == ("vllm", "path=vllm")


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("temperature=1&top_k=None&path=SGLang", {"temperature": "1.0", "top_k": "null", "path": "sglang"}),
        ("path=TRT-LLM&top_k=-1&top_p=.50", {"path": "trtllm", "top_k": "-1", "top_p": "0.5"}),
        ("release=main", {"release": "7ea279ab"}),
        ("framework=verl&release=v0.7.0&top_k=1", {"framework": "verl", "release": "0.7.0", "top_k": "1"}),
    ],
)
def test_an_address_may_spell_a_value_otherwise(explorer, query, shown):
    page = explorer(query)
    assert (shown.items() <= state(page).items(), page.inner_text("#explorer-notice")) == (True, "")


@pytest.mark.parametrize("pair", ["path=<b>x</b>", "top_k=7", "temperature=", "release=9.9", "framework=constructor"])
def test_a_value_that_cannot_be_shown_is_named(explorer, pair):
    page = explorer(f"{pair}&top_p=0.5&min_p=0.1")
    notice = page.inner_text("#explorer-notice")
    assert (f"{pair} is not among the choices" in notice, "no choice of min_p" in notice) == (True, True)
    assert state(page)["top_p"] == "0.5"


@pytest.mark.parametrize(
    ("query", "fix", "section"),
    [
        ("path=trtllm&top_k=-1", "top_k=null", None),
        ("logprobs_mode=absent", "logprobs_mode=processed_logprobs", "reported-logprobs"),
        ("path=vllm-http", "top_k=null", "gym-refuses-top-k"),
        ("framework=trl&generation_kwargs.temperature=0.6", "temperature=0.6", "generation-kwargs"),
    ],
)
def test_a_finding_has_its_fix_and_its_section(explorer, query, fix, section):
    page = explorer(query)
    assert fix in page.locator(".finding").first.inner_text()
    page.locator(".finding a").first.click()
    page.wait_for_selector(f"section:target{f'#{section}' if section else ''}")


def test_another_path_keeps_the_release_or_says_that_it_cannot(explorer):
    page = explorer("release=0.7.0")
    for path in ("sglang", "megatron"):
        choose(page, "path", path)
        assert (state(page)["release"], page.inner_text("#explorer-notice")) == ("0.7.0", "")
    choose(page, "path", "dynamo")
    page.get_by_text("release=0.7.0 is not among the choices").wait_for()


def test_a_control_that_does_nothing_is_disabled(explorer):
    page = explorer()
    assert page.locator("select:disabled").count() == 0
    choose(page, "path", "sglang")
    assert page.eval_on_selector_all("select:disabled", "all => all.map(s => s.name)") == ["logprobs_mode"]


def test_only_the_chosen_frameworks_answers_are_loaded(explorer):
    loaded = explorer("framework=trl").evaluate("performance.getEntries().map(entry => entry.name)")
    assert [name.rpartition("/")[2] for name in loaded if "/explorer/" in name] == ["trl.js"]


def test_without_javascript_it_shows_the_recipe(visit, explorer):
    with_script = explorer().eval_on_selector_all("#explorer-view tbody tr", ROWS)
    page = visit(PAGE, java_script_enabled=False)
    assert "temperature=0.8, top_p=0.9, top_k=50" in page.inner_text("#explorer-view")
    assert page.locator("#explorer-view tbody tr").first.inner_text().split()[1:] == with_script[0]


def test_controls_follow_light_and_dark(explorer):
    style = "node => [getComputedStyle(node).color, getComputedStyle(node).backgroundColor]"
    light, dark = (explorer(color_scheme=scheme).eval_on_selector("select", style) for scheme in ("light", "dark"))
    assert len({*light, *dark}) == 4


def test_typing_into_a_closed_menu_takes_every_key(explorer):
    page = explorer()
    page.focus("[name=top_k]")
    page.keyboard.type("-1", delay=100)
    assert (state(page)["top_k"], "top_k=-1" in page.url) == ("-1", True)


def test_a_file_that_does_not_load_leaves_no_verdict(explorer):
    page = explorer()
    page.route("**/explorer/trl.js", lambda route: route.abort())
    choose(page, "framework", "trl")
    assert "TRL did not load" in page.inner_text("#explorer-notice")
    assert (page.get_by_role("status").inner_text(), page.inner_text("#explorer-result")) == ("", "")
    page.faults.clear()
    choose(page, "framework", "verl")
    assert_shows(page, **state(page))


def test_the_last_choice_beats_a_late_file(explorer):
    page, held = explorer(), []
    page.route("**/explorer/trl.js", lambda route: held.append(route))
    page.select_option("[name=framework]", "trl")
    assert page.get_by_role("status").inner_text().startswith("Loading")
    choose(page, "framework", "verl")
    held[0].continue_()
    page.wait_for_function("EXPLORER.data.trl")
    assert (state(page)["framework"], "framework=verl" in page.url) == ("verl", True)


def test_another_framework_names_the_values_that_it_changes(explorer):
    page = explorer("top_k=5&top_p=0.9")
    choose(page, "framework", "trl")
    notice = page.inner_text("#explorer-notice")
    assert ("top_k=5 is not among the choices here, so this shows 50" in notice, "top_p" in notice) == (True, False)


def test_the_path_menu_names_gym(explorer):
    assert "vllm-http (NeMo-Gym)" in explorer().locator("[name=path] option").all_inner_texts()


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize(
    "query", ["path=trtllm&top_k=-1&temperature=1&top_p=1", "release=0.5.0", "framework=trl&top_k=absent"]
)
def test_a_fix_can_be_tried_by_keyboard(explorer, query, width):
    page = explorer(query, width=width)
    page.get_by_role("button", name="Try it").first.press("Enter")
    page.get_by_text("Engine and trainer agree.").wait_for()
    assert (assert_shows(page, **state(page)), page.inner_text("#explorer-notice")) == ("agrees", "")
    assert page.evaluate("document.activeElement.role") == "status"


@pytest.mark.parametrize("framework", ["nemo-rl", "trl", "verl"])
def test_no_fix_shows_an_id_or_a_value_that_its_menu_lacks(explorer, framework):
    data = explorer(f"framework={framework}").evaluate(f"EXPLORER.data['{framework}']")
    texts = [text for text in data["pool"] if isinstance(text, str) and re.match("(set|move to|remove) ", text)]
    assert [id for id in BEHAVIOURS if "-" in id and any(f" {id}" in text for text in texts)] == []
    named = {pair for text in texts for pair in re.findall(r"(?:generation\.|rollout\.| )(\w+)=([\w.-]*\w)", text)}
    offered = {name: list(map(yaml.safe_load, values)) for name, values in data["values"].items()}
    in_menus = [(name, value) for name, value in named if name in offered]
    assert in_menus
    assert [(name, value) for name, value in in_menus if yaml.safe_load(value) not in offered[name]] == []
