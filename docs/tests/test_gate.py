"""The commands of `nox -s docs` fail on each kind of fault. They run on a small site with the real settings."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import generated
import lint
import scopes
from rl_sampling import addresses

ROOT = Path(__file__).parents[2]
SPHINX = runpy.run_path(str(ROOT / "noxfile.py"))["SPHINX"]
BASE = """\
policy:
  generation:
    {backend: vllm, temperature: 1.0, top_p: 1.0, top_k: null, val_temperature: "${.temperature}", val_top_p: 1.0,
     val_top_k: null, vllm_cfg: {logprobs_mode: processed_logprobs}}
"""
NEMO = "ok nemo-rl/vllm@7ea279ab over base.yaml"
RUN = "uv run examples/run_grpo.py"


def cell(body, fence="{code-cell} pycon"):
    return f"```{fence}\n{body}\n```\n"


def claimed(claim, body, fence="yaml"):
    return f"<!-- check: {claim} -->\n{cell(body, fence)}"


def small_site(folder):
    for name in ("design-docs", "guides/examples", "reference"):
        (folder / "docs" / name).mkdir(parents=True)
    for name in ("conftest.py", "pyproject.toml", "docs/conf.py"):
        shutil.copy(ROOT / name, folder / name)
    for name in ("docs/_ext", "docs/_static", "docs/_templates", "docs/tests/conformance"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("recordings", "probes"))
    (folder / "README.md").write_text(cell(">>> 1 + 1\n2", "pycon"))
    (folder / "docs/index.md").write_text("# Index\n\n```{toctree}\n:glob:\n*/*\n```\n")
    (folder / "docs/design-docs/page.md").write_text("# Page\n\n## Section\n")
    (folder / "docs/guides/troubleshooting.md").write_text("# Troubleshooting\n")
    (folder / "docs/reference/glossary.md").write_text("# Glossary\n\n## Logprob\n\nA logarithm.\n")
    (folder / "docs/guides/examples/base.yaml").write_text(BASE)
    return folder


@pytest.fixture
def site(tmp_path):
    return small_site(tmp_path)


def run(site, *command, **variables):
    command = [sys.executable, "-m", *command]
    done = subprocess.run(command, cwd=site, capture_output=True, text=True, env=os.environ | variables)
    return done.returncode, done.stdout + done.stderr


def doctests(site, texts):
    for name, text in texts.items():
        (site / f"docs/{name}.md").parent.mkdir(exist_ok=True)
        (site / f"docs/{name}.md").write_text(text)
    return run(site, "pytest", "-q", "--ignore=docs/tests")


def build(site, **variables):
    return run(site, "sphinx", *SPHINX[1:], "docs/_build/html", **variables)


def limited(scope, body):
    return f"# Page\n\n<!-- releases: trl -->\n\n## Section\n\n<!-- section for: {scope} -->\n\n{body}"


#: It is right from TRL 1.17.1.
REPLAYED = "{use_vllm: true, top_p: 0.9, top_k: 512}"
SHOWN = cell("cat > folder/a.txt <<'EOF'\nshown\nEOF", "sh")
SOUND = {
    "cell": cell(">>> 0.5\n0.5") + "Text straight after a cell.\n",
    "shown": SHOWN + cell("$ cat \\\n    folder/a.txt\nshown\n$ echo $?\n0", "console"),
    "linked": "[A file](guides/examples/base.yaml)\n" + cell(f"$ cat base.yaml\n{BASE.strip()}", "console"),
    "yaml": claimed(NEMO, "policy: {generation: {temperature: 0.8}}"),
    "override": claimed(NEMO, f"{RUN} \\\n  ++policy.generation.vllm_cfg.logprobs_mode=processed_logprobs", "sh"),
    "flags": claimed("fails trl/grpo-vllm@1.21.0", "trl grpo --use_vllm --top_p 0.9", "sh"),
    "other-yaml": claimed("syntax", "repos: []"),
    "span": claimed("ok trl@1.17.1..", REPLAYED),
    "scoped": limited("replays_in", claimed("ok trl", REPLAYED)),
}
WRONG = {
    "wrong": cell(">>> 1 + 1\n3"),
    "nearly": cell(">>> 0.9999999\n1.0"),
    "ellipsis": cell(">>> 0.95\n0..."),
    "true": cell(">>> True\n1"),
    "error": cell(">>> int('x')\nTraceback (most recent call last):\nValueError: other words"),
    "skip": cell(">>> __import__('pytest').skip()"),
    "hidden-name": cell(">>> pytest\nNone"),
    "earlier-cell": cell(">>> import math") + cell(">>> math.floor(1.5)\n1"),
    "console": cell("$ rl-sampling check --target trl\nverdict: fails", "console"),
    "exit-status": SHOWN + cell("$ cat folder/a.txt\nshown\n$ echo $?\n1", "console"),
    "file-not-shown": cell(f"$ cat base.yaml\n{BASE.strip()}", "console"),
    "file-shown-later": cell("$ cat folder/a.txt\nshown", "console") + SHOWN,
    "quoted": "> " + cell(">>> 1 + 1\n3").replace("\n", "\n> "),
    "nested": "````{note}\n" + cell(">>> 1 + 1\n3") + "````\n",
    "verdict": claimed(NEMO, "policy: {generation: {top_k: 0}}"),
    "second-claim": "<!-- check: fails nemo-rl/vllm over base.yaml -->\n" + SOUND["yaml"],
    "misspelt-key": claimed(NEMO, "policy: {generation: {temperatur: 0.8}}"),
    "misplaced-key": claimed(NEMO, "policy: {top_p: 0.9}"),
    "misspelt-section": claimed(NEMO, "polcy: {generation: {temperature: 0.8}}"),
    "broken-yaml": claimed(NEMO, "policy:\n  generation:\n    top_p: 1.0\n   top_k: null"),
    "broken-other-yaml": claimed("syntax", "repos: ["),
    "unearned-syntax": claimed("syntax", "policy: {generation: {top_k: 0}}"),
    "plus": claimed(NEMO, f"{RUN} +policy.generation.vllm_cfg.logprobs_mode=processed_logprobs", "sh"),
    "older-end": claimed("ok trl@1.16.0..", REPLAYED),
    "newer-end": claimed("mismatch trl@1.0.0..1.17.1", REPLAYED),
    "wider-section": limited("corrects", claimed("ok trl", REPLAYED)),
    "past-its-section": limited("replays_in", "## Next\n\n" + claimed("ok trl", REPLAYED)),
    "past-its-block": limited("corrects", "<!-- for: replays_in -->\n<!-- end for -->\n" + claimed("ok trl", REPLAYED)),
    "wrong-flags": claimed("ok trl/grpo-vllm@1.21.0", "trl grpo --use_vllm --top_p 0.9", "sh"),
}
UNCHECKED = {
    "no-prompt": cell("print(1)"),
    "python": cell("print(1)", "python"),
    "stray-line": cell(">>> 1\n1\n\n2"),
    "skip-flag": cell(">>> 1  # doctest: +SKIP\n2"),
    "lax-flag": cell(">>> 0.9999999  # doctest: +FLOAT_CMP\n1.0"),
    "skip-comment": "<!-- doctest-skip-all -->\n" + cell(">>> 1\n2"),
    "_page": cell(">>> 1\n2"),
    "_folder/page": cell(">>> 1\n2"),
    "api/page": cell(">>> 1\n2"),
    "yaml": cell("top_k: 0", "yaml"),
    "yaml-directive": cell("top_k: 0", "{code-block} yaml"),
    "override": cell(f"{RUN} policy.generation.top_k=0", "sh"),
    "flag": cell("trl grpo --top_p 0.9", "bash"),
    "bare-override": claimed(NEMO, f"{RUN}\npolicy.generation.top_p=1.0", "sh"),
    "narrower-claim": limited("corrects", claimed("ok trl@1.17.1..", REPLAYED)),
    "no-block": f"<!-- check: {NEMO} -->\nText.\n",
}


def test_sound_blocks_pass(site):
    code, output = doctests(site, SOUND)
    assert (code, f"{len(SOUND) + 1} passed" in output) == (0, True), output


def test_each_wrong_block_fails(site):
    code, output = doctests(site, WRONG)
    assert (code, sorted(re.findall(r"^FAILED docs/(\S+)\.md", output, re.MULTILINE))) == (1, sorted(WRONG))


def test_each_block_that_would_not_be_checked_fails(site):
    code, output = doctests(site, UNCHECKED)
    assert code != 0
    assert set(re.findall(r"^ERROR: docs/(\S+)\.md", output, re.MULTILINE)) == UNCHECKED.keys()


SLIPS = {
    "dead link": "[a](missing.md)",
    "dead anchor": "[a](#nowhere)",
    "dead image": "![a](missing.svg)",
    "open link": "[a](https://example.com and more",
    "spaced link": "[a] (https://example.com)",
    "reversed link": "(a page)[https://example.com]",
    "half a link": "a page](https://example.com)",
    "empty link": "[a]()",
    "undefined label": "[a][nowhere]",
    "unknown term": "The [trainr] scores it.",
    "long row": "| a | b |\n| --- | --- |\n| 1 | 2 | 3 |",
    "short row": "| a | b |\n| --- | --- |\n| 1 |",
    "short rule": "| a | b |\n| --- |\n| 1 | 2 |",
    "no rule": "| a | b |\n| 1 | 2 |",
    "split table": "| a | b |\n| --- | --- |\n| 1 | 2 |\n\n| 3 | 4 |",
    "conflict": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other",
    "placeholder": "Pass <your-config> to it.",
    "placeholder in capitals": "Pass <YOUR_FILE> to it.",
    "misspelt marker": "<!-- generate: sentinels -->\n<!-- end -->",
    "marker without spaces": "<!--generated: sentinels-->\n<!-- end -->",
    "marker with a trailing space": "<!-- generated: sentinels --> \n<!-- end -->",
    "no end": "<!-- generated: sentinels -->\n\n<!-- generated: sources -->\n<!-- end -->",
    "no start": "A table.\n\n<!-- end -->",
    "open fence": "```sh\nls",
    "heading without a space": "##Section",
}


@pytest.mark.parametrize("page", ["README.md", "docs/page.md"])
@pytest.mark.parametrize("slip", SLIPS.values(), ids=SLIPS)
def test_a_slip_in_the_markdown_is_found(tmp_path, page, slip):
    (tmp_path / "docs").mkdir()
    sound = "# Page\n\n[Here](#page), `<placeholder>` and <https://example.com>.\n"
    (tmp_path / "README.md").write_text(sound)
    (tmp_path / page).write_text(f"{sound}\n{slip}\n")
    problems = list(lint.problems(tmp_path))
    assert problems
    assert all(problem.startswith(f"{page}:") and not problem.startswith(f"{page}:3:") for problem in problems)


def test_a_link_from_the_readme_needs_its_section(site):
    (site / "README.md").write_text("[a](docs/design-docs/page.md#section) [b](docs/design-docs/page.md#gone)\n")
    assert ["gone" in problem for problem in lint.problems(site)] == [True]


def test_each_fault_in_a_page_fails_the_build_twice(site):
    faults = {
        "[a](missing.md)": "missing",
        "[a](../index.md#no-anchor)": "no-anchor",
        '<a href="gone.html">a</a>': "dead link gone.html",
        '<a href="page.html#nowhere">a</a>': "dead anchor page.html#nowhere",
        "Cited.[^vllm.no-such-source]": "no source has the label vllm.no-such-source",
        '<a id="page"></a>\n\n## Other': "the anchor page is on this page twice",
        "A <placeholder>.": "a browser would hide this",
        "<!-- generated: sentinels -->\nan old table\n<!-- end -->": "page.md is stale",
    }
    (site / "docs/design-docs/page.md").write_text("\n\n".join(["# Page", *faults]))
    (site / "docs/_static/worked-example.svg").write_text("<svg/>")
    for _ in range(2):
        code, output = build(site)
        assert code != 0
        assert [words for words in [*faults.values(), "worked-example.svg is stale"] if words not in output] == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (limited("no_such_feature", ""), "neither a feature nor a span"),
        (limited("0.23.9..", ""), "neither a feature nor a span"),
        (limited("replays_in=elsewhere", ""), "no release meets"),
        (limited("corrects", "<!-- for: ..0.22.2 -->\n<!-- end for -->"), "no release of its section"),
        (limited("corrects", "<!-- for: replays_in -->\n## Next\n<!-- end for -->"), "before the next heading"),
        (limited("corrects", "<!-- end for -->"), "ends nothing"),
        (limited("corrects", "Text.\n<!-- section for: replays_in -->"), "right under a heading"),
        ("# Page\n<!-- section for: corrects -->", "needs <!-- releases"),
        ("<!-- releases: vllm -->", "no framework"),
    ],
)
def test_a_scope_that_makes_no_sense_is_refused(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        scopes.labelled(text)


def test_a_scopes_label_comes_from_the_table():
    right = scopes.labelled(limited("corrects and not processed_in=server", "Text.\n"))
    assert right.endswith(" -->\n*For TRL 0.23.0 to 0.27.0.*\n\nText.\n")
    assert scopes.labelled(right.replace("0.27.0", "0.29.0")) == right


@pytest.mark.parametrize(
    "text",
    [
        "<!-- releases: trl -->\n\n| Releases |\n| --- |\n| 0.23.9 |",
        '<a href="gone.html">a</a>',
        "<!-- generated: sentinels -->\n<!-- end -->",
        "<!-- generated: x -->\n<!-- end -->",
    ],
)
def test_a_fault_that_only_an_extension_sees_is_enough(site, text):
    (site / "docs/design-docs/page.md").write_text(f"# Page\n\n{text}\n")
    assert build(site)[0] != 0


@pytest.mark.parametrize("part", ["check-verdicts", "check-options", "check-limits"])
def test_a_wrong_figure_in_a_table_of_the_commands_is_stale(site, part):
    page = site / "docs/design-docs/page.md"
    page.write_text(f"# Page\n\n<!-- generated: {part} -->\n<!-- end -->\n")
    right = dict(generated.fresh(site / "docs"))[page]
    page.write_text(re.sub(r"\| (\d|`--)", r"\g<0>9", right, count=1))
    assert page.read_text() != right == dict(generated.fresh(site / "docs"))[page]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """The pages of a sound site, built as the workflow builds them."""
    site = small_site(tmp_path_factory.mktemp("published"))
    page = [
        "# Page",
        "[Up](#old-id) and [across](../guides/install.md#moved). SGLang refuses 0.[^sglang.ranges] `[^a.b]`",
        '<a id="old-id"></a><a id="merged"></a>',
        "## A better heading",
        "<!-- generated: sources -->\n<!-- end -->",
    ]
    install = ["# Install", '<a id="moved"></a>', "Text.", "<!-- generated: install -->\n<!-- end -->"]
    (site / "docs/design-docs/page.md").write_text("\n\n".join(page))
    (site / "docs/guides/install.md").write_text("\n\n".join(install))
    subprocess.run([sys.executable, "docs/_ext/generated.py"], cwd=site, check=True)
    assert build(site, **{addresses.SETTING: "Owner/name"}) == (0, "")
    return {file.stem: file.read_text(encoding="utf-8") for file in (site / "docs/_build/html").rglob("*.html")}


def test_an_anchor_is_its_sections_address(published):
    assert re.search(r'<section id="old-id">\s*(<span id="[\w-]+"></span>)*<span id="merged">', published["page"])
    assert '<p id="moved">' in published["install"]
    assert 'href="../guides/install.html#moved"' in published["page"]


def test_a_source_is_spelt_out_under_its_paragraph(published):
    text = re.sub(r"<[^>]+>", "", published["page"])
    assert re.search(r"refuses 0\.\[1\] \[\^a\.b\]\n\[1\]\sSGLang \S+, sampling_params\.py:\d+ \(run on CPU\)", text)


def test_the_setting_gives_both_addresses(published):
    assert "pip install git+https://github.com/Owner/name" in re.sub(r"<[^>]+>", "", published["install"])
    assert 'href="https://owner.github.io/name/guides/install.html"' in published["install"]
