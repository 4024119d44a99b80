"""The explorer's page: its scripts, and the one answer that it shows without JavaScript."""

import json
from typing import TYPE_CHECKING

from explorer_data import COLUMNS, LENGTHS, MENUS, VERDICTS, configs, traced
from figure import prompt
from rl_sampling import trace
from rl_sampling.evidence import SYSTEMS
from rl_sampling.recorded import example
from tables import table

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.util.typing import ExtensionMetadata

PAGE = "guides/explorer"
#: The tokens that the recipe keeps, and one that it drops.
FALLBACK_ROWS = 8


def fallback() -> str:
    """The starting case in Markdown."""
    t = trace("nemo-rl/vllm", configs("nemo-rl")[0])
    found = traced(t, VERDICTS["ok" if t.on_policy else "mismatch"], [])
    assert found.columns
    assert found.weights
    stages = "\n".join(f"- {name}: `{text}`" for name, text in found.stages)
    weight = f"A response of {LENGTHS[0]} tokens has the weight {found.weights[0]}. The prompt is: {prompt()}"
    rows = [list(row) for row in zip(example().tokens, *found.columns, strict=True)][:FALLBACK_ROWS]
    return f"**{found.verdict}**\n\n{stages}\n\n{weight}\n\n{table(COLUMNS, rows)}"


def _add_scripts(app: "Sphinx", page: str, *context: object) -> None:
    if page == PAGE:
        shared = {
            "frameworks": {name: SYSTEMS[name].name for name in MENUS},
            "lengths": list(map(str, LENGTHS)),
            "columns": COLUMNS,
            "prompt": prompt(),
            "tokens": example().tokens,
            "data": {},  # a framework's file adds its own when it is chosen
        }
        app.add_js_file(None, body=f"const EXPLORER = {json.dumps(shared)};")
        app.add_js_file("explorer.js")


def setup(app: "Sphinx") -> "ExtensionMetadata":
    app.connect("html-page-context", _add_scripts)
    return {"parallel_read_safe": True}
