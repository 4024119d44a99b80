"""NeMo-RL: what each path sends, what its guards refuse, what the trainer scores, and which cited code has changed."""

import contextlib
import io
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pydantic
import torch

from . import nemo_rl_inputs as inputs
from . import nemo_rl_paths as paths
from . import observe, rounded
from .nemo_rl_checkout import fingerprint, lift, run_statements
from .placeholders import nested

SOURCES = Path(__file__).resolve().parents[3] / "src" / "rl_sampling" / "sources.toml"
GRPO = "nemo_rl/algorithms/grpo.py"


def rows(version: str) -> Iterator[dict]:
    def row(behaviour: str, call: Callable, path: str, config: dict, name: str = "", **rest: object) -> dict:
        config = inputs.NEUTRAL | config
        given = {"target": f"nemo-rl/{path}@{version}", "config": config, **rest}
        return observe(behaviour, name or call.__name__, given, partial(call, path, config, **rest))

    for path in paths.BUILDERS:
        for behaviour, configs in inputs.DIRECT.items():
            for config in configs:
                yield row(behaviour, request, path, config)
        for config in inputs.GREEDY:
            yield row("greedy", request, path, config, greedy=True)
    for path in ("vllm-http", "trtllm-http", "megatron-http", "dynamo-http"):
        for config in inputs.GYM:
            yield row("gym-refuses-top-k", request, path, config)
        yield row("greedy", request, path, {}, greedy=True)
    for config in (inputs.TEMPERED, inputs.TEMPERED | inputs.VALIDATION):
        yield row("validation-sampling", request, "vllm-http", config, validation=True)
    for path in ("vllm-http", "trtllm-http"):
        for config, body in inputs.HANDLER:
            yield row("http-rollouts", handler, path, config, request=body)
    guards = {"validation-sampling": validation_guard, "evaluation": evaluation_guard, "fused-logprobs": fused_guard}
    for behaviour, cases in inputs.GUARDS.items():
        for path, config in cases:
            yield row(behaviour, guards[behaviour], path, config, name="guard")
    for config, logits in [*inputs.SCORED, *inputs.random_scored()]:
        yield row("filtered-logprobs", scored, "vllm", config, logits=logits)
    for config, logits in inputs.SCORED_TIES:
        yield row("filtered-logprobs", scored, "vllm", config, logits=logits) | {"ties": True}
    yield row("temperature-zero", scored, "vllm", {"temperature": 0.0}, logits=[1.0, 0.0, -1.0])
    for path in paths.BUILDERS:
        yield row("unread-keys", request, path, inputs.UNREAD)
    yield row("checkpoint-defaults", request, "vllm-http", inputs.UNREAD)
    for config in inputs.SCHEMA:
        yield row("config-keys", schema, "megatron", config)
    for config in inputs.LOGPROBS_MODES:
        yield row("reported-logprobs", mode, "vllm", config)
    for logprobs, mask in inputs.MASKED:
        given = {"logprobs": logprobs, "mask": mask}
        yield observe("outside-the-kept-set", "masked", given, partial(masked, **given))
    for behaviour, path, symbol in cited():
        yield observe(behaviour, "source", {"path": path, "symbol": symbol}, partial(fingerprint, path, symbol))


def request(path: str, config: dict, greedy: bool = False, validation: bool = False) -> dict:
    backend, _, http = path.partition("-")
    cfg = paths.generation_config(backend, config)
    if backend == "vllm":
        paths.check_vllm(cfg)
    if not http:
        return paths.direct(cfg, greedy)
    body = paths.gym(cfg, greedy, validation)
    return paths.HANDLERS[backend](cfg, body) if backend in paths.HANDLERS else body


def handler(path: str, config: dict, request: dict) -> dict:
    backend = path.removesuffix("-http")
    return paths.HANDLERS[backend](paths.generation_config(backend, config), request)


def validation_guard(path: str, config: dict) -> None:
    backend, _, http = path.partition("-")
    cfg = paths.generation_config(backend, config)
    master = SimpleNamespace(env={"should_use_nemo_gym": bool(http)}, policy={"generation": cfg})
    run_statements(GRPO, "setup", "val_sampling_overridden", generation_config=cfg, master_config=master)


def evaluation_guard(path: str, config: dict) -> None:
    pattern = r"\b(temperature|top_k)\b|^num_tests_per_prompt ="
    run_statements(
        "nemo_rl/evals/eval.py", "setup", pattern, generation_config=config, eval_config=nested(config)["eval"]
    )


def fused_guard(path: str, config: dict) -> None:
    policy = nested(config) | {"sequence_packing": {"enabled": False}}
    pattern = "^(megatron_cfg =|use_fused_linear_logprobs =|if use_fused_linear_logprobs)"
    run_statements(GRPO, "setup", pattern, generation_config=config, policy_config=policy)


def scored(path: str, config: dict, logits: list[float]) -> list[float]:
    params = lift("nemo_rl/algorithms/logits_sampling_utils.py", "TrainingSamplingParams")(**config)
    scores = torch.tensor([[logits]])
    for step in ("apply_temperature_scaling", "apply_top_k_top_p_filtering_for_local_logits"):
        scores = lift("nemo_rl/models/automodel/train.py", step)(scores, params)
    return rounded(scores.softmax(dim=-1).flatten())


def schema(path: str, config: dict) -> dict:
    """The launcher's pydantic pass, on the types that GenerationConfig declares for these keys."""
    declared = lift("nemo_rl/models/generation/interfaces.py", "GenerationConfig").__annotations__
    model = pydantic.create_model("GenerationConfig", **{key: (declared[key], ...) for key in inputs.NEUTRAL})
    return model(**config).model_dump()


def mode(path: str, config: dict) -> str | None:
    """The logprobs mode among the engine's arguments."""
    cfg = {"vllm_cfg": {}, "vllm_kwargs": {}} | nested(config)
    arguments = dict(cfg["vllm_kwargs"])
    worker = "nemo_rl/models/generation/vllm/vllm_worker.py"
    pattern = "^(logprobs_mode =|if logprobs_mode)"
    run_statements(worker, "BaseVllmGenerationWorker", pattern, self=SimpleNamespace(cfg=cfg), llm_kwargs=arguments)
    return arguments.get("logprobs_mode")


def masked(logprobs: list[float], mask: list[float]) -> dict:
    mask_out = lift("nemo_rl/algorithms/utils.py", "mask_out_neg_inf_logprobs")
    callers_mask = torch.tensor(mask)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        returned = mask_out(torch.tensor(logprobs), callers_mask, "prev_logprobs")
    return {"logprobs": returned.tolist(), "mask": callers_mask.tolist(), "printed": printed.getvalue()}


def cited() -> list[tuple[str, str, str]]:
    """Behaviour, path and symbol of each Python definition that the site cites."""
    entries = tomllib.loads(SOURCES.read_text(encoding="utf-8"))["nemo-rl"].values()
    return sorted({(entry["behaviour"], entry["path"], entry["symbol"]) for entry in entries if "symbol" in entry})
