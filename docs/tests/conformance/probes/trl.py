"""TRL: what its trainers send, and one step of each, from the config to the logprobs in the loss."""

import ast
import math
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml
from transformers import TrainingArguments

from . import observe, rounded, trl_dump, trl_hazards, trl_vllm
from . import trl_inputs as inputs
from .placeholders import nested, sent_by
from .tiny_model import LOGITS, SCRATCH, checkpoint
from .trl_trainers import ONE_STEP, class_of, field_names, first_loss, has_path
from .trl_vllm import Draws

GRAMMARS = ("guided_decoding", "structured_outputs")
NUDGE = 0.2
# One path of each trainer.
TRAINER_PATHS = ("grpo-vllm", "rloo-vllm", "async-grpo")


def rows(version: str) -> Iterator[dict]:
    trl_vllm.install()

    def row(behaviour: str, call: Any, path: str, **given: Any) -> dict:
        target = {"target": f"trl/{path}@{version}"}
        return observe(behaviour, call.__name__, target | given, partial(call, path, **given))

    cases = [(call, *case) for call, table in ((request, inputs.REQUESTS), (step, inputs.STEPS)) for case in table]
    cases += [(call, path, behaviour, {"config": config}) for call, path, behaviour, config in trl_hazards.cases()]
    for call, path, behaviour, given in cases:
        # A field that the release lacks is refused in one way, which the rows of `fields` and `parse` show.
        if has_path(path) and set(nested(given["config"])) <= field_names(class_of(path, "Config")):
            yield row(behaviour, call, path, **given)
    for path in filter(has_path, TRAINER_PATHS):
        yield row("trl-fields", fields, path)
        yield row("trl-fields", request, path, config={"topp": 0.9})
    for file, flags in inputs.PARSED:
        yield row("trl-fields", parse, "grpo-vllm", file=file, flags=flags)
    yield row("trl-fields", inherited_fields, "grpo-vllm")
    yield row("other-trainers", other_trainers, "grpo-vllm")
    yield from trl_dump.rows(version)


def fields(path: str) -> str:
    """The fields of the path's config class, without those that it inherits."""
    return " ".join(sorted(field_names(class_of(path, "Config")) - field_names(TrainingArguments)))


def inherited_fields(path: str) -> str:
    return " ".join(sorted(field_names(TrainingArguments)))


def request(path: str, config: dict) -> dict:
    run = partial(first_loss, path, config, checkpoint(), Draws(stop_at_request=True))
    sent = sent_by(run, [*nested(config).get("generation_kwargs", ()), *GRAMMARS])
    return {key: value for key, value in sent.items() if value or key not in GRAMMARS}


def step(path: str, config: dict, generation_config: dict | None = None, logits: list[float] = LOGITS) -> dict:
    """The first token's probabilities as sampled, as reported if the loss reads them, and as scored where drawn."""
    folder, draws = checkpoint(logits, generation_config), Draws()
    loss = first_loss(path, config, folder, draws)
    scored = {token: math.exp(logprob) for token, logprob in sorted(loss.logprobs.items())}
    if math.isnan(loss.value):
        return {"loss": "nan"}
    # Greedy `generate()` draws nothing.
    sampled = [token in scored for token in range(len(logits))] if draws.sampled is None else draws.sampled
    weighted = draws.reported is not None and not math.isclose(
        loss.value, first_loss(path, config, folder, Draws(nudge=NUDGE)).value, abs_tol=1e-6
    )
    return {
        "sampled": rounded(sampled),
        "reported": rounded(draws.reported) if weighted else None,
        "scored": dict(zip(scored, rounded(scored.values()), strict=True)),
    }


def parse(path: str, file: dict, flags: list[str]) -> dict:
    """The values that `TrlParser` makes of a YAML file and flags, or its refusal."""
    from trl import TrlParser

    name = Path(SCRATCH.name, "run.yaml")
    name.write_text(yaml.safe_dump(ONE_STEP | file), encoding="utf-8")
    parser = TrlParser(class_of(path, "Config"))
    parser.error = _refuse
    try:
        (args,) = parser.parse_args_and_config(["--config", str(name), *flags])
    except ValueError as error:  # its words, without the list of arguments that follows them
        return {"refused": str(error).partition(": [")[0].replace("`", "")}
    written = [*file, *(flag.removeprefix("--") for flag in flags[::2])]
    return {key: getattr(args, key) for key in written if hasattr(args, key)}


def _refuse(message: str) -> None:
    raise ValueError(message)


def other_trainers(path: str) -> dict[str, str]:
    """Each other config class that has a temperature, with its fields that `GRPOConfig` lacks.

    The classes are read and not imported, because some need more packages.
    """
    classes = {node.name: node for node in _config_classes()}

    def own(name: str) -> set[str]:
        return {each.target.id for each in classes[name].body if isinstance(each, ast.AnnAssign)}

    def samples(name: str) -> bool:
        bases = [ast.unparse(base).removeprefix("_") for base in classes[name].bases]
        return "temperature" in own(name) or any(samples(base) for base in bases if base in classes and base != name)

    modelled = [class_of(each, "Config").__name__ for each in TRAINER_PATHS if has_path(each)]
    common = field_names(class_of(path, "Config"))
    return {name: " ".join(sorted(own(name) - common)) for name in classes if name not in modelled and samples(name)}


def _config_classes() -> Iterator[ast.ClassDef]:
    """A class that has moved to `experimental` comes last, so that it replaces the shell that it left behind."""
    root = Path(find_spec("trl").origin).parent
    for pattern in ("trainer/utils.py", "trainer/*_config.py", "experimental/*/*_config.py"):
        for file in sorted(root.glob(pattern)):
            nodes = ast.parse(file.read_text(encoding="utf-8")).body
            yield from (node for node in nodes if isinstance(node, ast.ClassDef) and node.name.endswith("Config"))
