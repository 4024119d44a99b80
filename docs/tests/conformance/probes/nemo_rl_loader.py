"""NeMo-RL's config loader, on seeded random families of files: what each resolves to, or that it raises."""

import os
import random
import runpy
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from omegaconf import OmegaConf

from . import observe

FAMILIES = 60
#: What each family is asked for, after inheritance and interpolation.
NAMES = ("p.g.t", "p.g.k", "p.g.v", "p.x", "s.t", "s.k")
SCALARS = ("1", "0.5", "8e-1", "null", "'???'")
EXPRESSIONS = ("${.t}", "${s.t}", "${max:${n},2}", "${max:4,${n}}", "${mul:${n},2}", "${add:${n},2}", "${div:${n},2}")
BASE = "n: 3\ns: {t: 0.25, k: 7}\np: {x: 1, g: %s}"
SECTIONS = ("{t: 1.0, k: 5, v: '${.t}'}", "'${s}'")


def rows(version: str) -> Iterator[dict]:
    """Every version gets the same families, so that the drift check can pair them."""
    loader = runpy.run_path(str(Path(os.environ["NEMO_RL_SRC"], "nemo_rl/utils/config.py")))
    if "merge_with_override" not in loader:  # it has no resolvers of its own either
        draw = random.Random(0)
        for _ in range(FAMILIES // 3):
            files = _family(draw, list(EXPRESSIONS[:2]))
            # These loaders look for a parent's parent from the first file's folder, and so never read the second here.
            files = {name: text.replace("../", "") for name, text in files.items()} | {"d/base.yaml": "s: {t: 9}"}
            given = {"files": files, "names": NAMES}
            yield observe("config-keys", "load-merged", given, partial(_load, loader["load_config"], **given))
        return
    loader["register_omegaconf_resolvers"]()
    # The earlier loaders have no `add`, which is not what these rows are about.
    expressions = [each for each in EXPRESSIONS if "add" not in each or OmegaConf.has_resolver("add")]
    draw = random.Random(0)
    for _ in range(FAMILIES):
        given = {"files": _family(draw, expressions), "names": NAMES}
        yield observe("config-keys", "load", given, partial(_load, loader["load_config"], **given))


def _load(load_config, files: dict[str, str], names: tuple[str, ...]) -> list:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        config = load_config(Path(folder, "run.yaml"))
    return [_value(config, name) for name in names]


def _value(config, name: str) -> object:
    try:
        return OmegaConf.select(config, name, default="absent", throw_on_missing=True)
    except TypeError:  # a name in a list
        return "absent"
    except Exception:
        return "raises"


def _family(draw: random.Random, expressions: list[str]) -> dict[str, str]:
    """A config with up to two parents, one of them in a folder and with a parent of its own."""

    def some(entries: dict[str, str]) -> list[str]:
        return [f"{key}: {entries[key]}" for key in draw.sample(list(entries), draw.randint(1, len(entries)))]

    def section(marks: bool = False, **entries: str) -> str:
        marker = draw.choice([[], [], [], ["_override_: true"], ["_override_: false"]]) if marks else []
        return f"{{{', '.join(marker + some(entries))}}}"

    def layer(defaults: str) -> str:
        generation = section(True, t=draw.choice(SCALARS), k=draw.choice(SCALARS), v=f"'{draw.choice(expressions)}'")
        generation = draw.choice([generation] * 8 + ["null", "'???'", "'${s}'", "[1]"])
        own = {"p": section(True, g=generation, x=draw.choice(SCALARS)), "s": section(True, t="0.75", k="9")}
        return "\n".join([f"defaults: {defaults}"] * bool(defaults) + some(own))

    parents = draw.choice([["base.yaml"], ["d/a.yaml"], ["base.yaml", "b.yaml"], ["b.yaml", "d/a.yaml"]])
    files = {"base.yaml": BASE % draw.choice(SECTIONS), "d/a.yaml": layer("../base.yaml"), "b.yaml": layer("")}
    needed = {name: text for name, text in files.items() if name in ("base.yaml", *parents)}
    return needed | {"run.yaml": layer(f"[{', '.join(parents)}]" if parents[1:] else parents[0])}
