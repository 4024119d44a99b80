"""Compute every answer of the explorer at build time. Its script only looks them up."""

import json
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

from rl_sampling import Distribution, Rejected, Trace, trace
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.distribution import RAW
from rl_sampling.evidence import SYSTEMS, only_read
from rl_sampling.frameworks import nemo_rl
from rl_sampling.recorded import example
from rl_sampling.values import spell
from tables import table

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.util.typing import ExtensionMetadata

PAGE = "guides/explorer"
#: The first of each is where the explorer starts: the #2053 recipe.
CHOICES: dict[str, list[Any]] = {
    "path": list(nemo_rl.PATHS),
    "temperature": [0.8, 1.0, 0.6, 0.0],
    "top_p": [0.9, 1.0, 0.5, 0.0],
    "top_k": [50, None, -1, 0, 1, 5],
    "logprobs_mode": ["processed_logprobs", "absent"],
}
LENGTHS = [100, 1, 10, 1000, 10000]
COLUMNS = ["Token", "Model", "Sampled", "Reported", "Scored", "Weight"]


def answer(path: str, temperature: float, top_p: float, top_k: int | None, mode: str) -> dict[str, Any]:
    config = {"temperature": temperature, "top_p": top_p, "top_k": top_k}
    try:
        t = trace(f"nemo-rl/{path}", config | {"vllm_cfg.logprobs_mode": None if mode == "absent" else mode})
    except Rejected as error:
        unrun = " (read in its source, not run)" if only_read(error.system, error.behaviour) else ""
        verdict = f"The run fails in {SYSTEMS[error.system].name}{unrun}."
        return {"verdict": verdict, "stages": {"Error": str(error)}, "doc": BEHAVIOURS[error.behaviour].doc}
    sent = ", ".join(f"{key}={value}" for key, value in t.sent.items())
    stages = {"Sent": sent, "Sampled": str(t.applied), "Reported": str(t.reported), "Scored": str(t.scored)}
    verdict = "Engine and trainer agree." if t.on_policy else "Engine and trainer disagree."
    if only_read(path.removesuffix("-http")):
        verdict += " This engine was read in its source, not run."
    numbers = _numbers(t.applied, t.reported, t.scored, t.outside)
    return {"verdict": verdict, "stages": stages, "numbers": numbers, "doc": BEHAVIOURS["reported-logprobs"].doc}


@cache
def _numbers(applied: Distribution, reported: Distribution, scored: Distribution, outside: float) -> str:
    """As JSON, so that equal tables are stored once."""
    position, t = example(), Trace({}, "", {}, applied, reported, scored, outside=outside)
    columns = [distribution(position.logits) for distribution in (RAW, applied, reported, scored)]
    weights = t.weights(position.logits)
    rows = [
        [token, *(_probability(column[i]) for column in columns), "-" if weights[i] is None else f"{weights[i]:.3g}"]
        for i, token in enumerate(position.tokens)
    ]
    kept = sum(p > 0 for p in columns[1])
    typical = t.typical_weight()
    left = {length: _power(typical, length) for length in LENGTHS}
    return json.dumps({"rows": rows, "kept": "all" if kept == len(columns[1]) else str(kept), "left": left})


def _probability(p: float) -> str:
    return f"{p:.3f}" if p else "-"


def _power(weight: float, length: int) -> str:
    try:
        return f"{weight**length:.3g}"
    except OverflowError:
        return "more than 1e+308"


def data() -> dict[str, Any]:
    """`index` holds a number into `answers` for each combination of choices, in the order of their product."""
    answers: dict[str, int] = {}
    numbers: dict[str, int] = {}

    @cache
    def number(*choice: Any) -> int:
        found = answer(*choice)
        if "numbers" in found:
            found["numbers"] = numbers.setdefault(found["numbers"], len(numbers))
        return answers.setdefault(json.dumps(found), len(answers))

    index = [
        number(path, *values, mode if path.startswith("vllm") else "absent")  # no other path reads the mode
        for path, *values, mode in product(*CHOICES.values())
    ]
    return {
        "choices": {name: list(map(spell, values)) for name, values in CHOICES.items()},
        "lengths": list(map(str, LENGTHS)),
        "columns": COLUMNS,
        "index": index,
        "answers": list(map(json.loads, answers)),
        "numbers": list(map(json.loads, numbers)),
    }


def fallback() -> str:
    """The starting case in Markdown, for readers without JavaScript."""
    found = answer(*(values[0] for values in CHOICES.values()))
    numbers = json.loads(found["numbers"])
    stages = "\n".join(f"- {name}: `{text}`" for name, text in found["stages"].items())
    weight = f"Weight of a response of {LENGTHS[0]} tokens: {numbers['left'][str(LENGTHS[0])]}."
    return f"**{found['verdict']}**\n\n{stages}\n\n{weight}\n\n{table(COLUMNS, numbers['rows'])}"


def _write(app: "Sphinx") -> None:
    if app.builder.name == "html":
        file = app.outdir / "_static" / "explorer-data.js"  # a script, since a page at file:// cannot fetch
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"const EXPLORER = {json.dumps(data(), separators=(',', ':'))};\n", encoding="utf-8")


def _add_scripts(app: "Sphinx", page: str, *context: object) -> None:
    if page == PAGE:
        app.add_js_file("explorer-data.js")
        app.add_js_file("explorer.js")


def setup(app: "Sphinx") -> "ExtensionMetadata":
    app.connect("builder-inited", _write)
    app.connect("html-page-context", _add_scripts)
    return {"parallel_read_safe": True}
