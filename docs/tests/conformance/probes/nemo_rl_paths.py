"""NeMo-RL's generation paths, each from a generation config to the keys that the engine is handed."""

import asyncio
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, MagicMock

from .nemo_rl_checkout import lift, run_statements
from .placeholders import SAMPLING_KEYS, hand_over, sampling_keys, sent_by

GENERATION = "nemo_rl/models/generation"
BUILDERS = {
    "vllm": ("vllm/vllm_worker.py", "_build_sampling_params"),
    "sglang": ("sglang/sglang_generation.py", "_build_sampling_params"),
    "trtllm": ("trtllm/trtllm_worker_async.py", "_build_sampling_params"),
    "megatron": ("megatron/megatron_worker.py", "_build_sampling_params"),
    "dynamo": ("dynamo/dynamo_generation.py", "_build_completion_request"),
}


def generation_config(backend: str, config: dict) -> dict:
    """A whole policy.generation section. As in the shipped configs, validation follows training unless it is set."""
    server = {"max_model_len": 64, "async_engine": True, "expose_http_server": True}
    return {
        "backend": backend,
        "model_name": "model",
        "max_new_tokens": 8,
        "stop_strings": None,
        "stop_token_ids": None,
        **dict.fromkeys(["vllm_cfg", "trtllm_cfg", "mcore_generation_config"], server),
        **{f"val_{key}": config[key] for key in ("temperature", "top_p", "top_k")},
        **config,
    }


def check_vllm(cfg: dict) -> None:
    path = f"{GENERATION}/vllm/vllm_generation.py"
    run_statements(path, "VllmGeneration.__init__", r"\btop_[kp]\b", self=SimpleNamespace(cfg=cfg))


def direct(cfg: dict, greedy: bool) -> dict:
    file, method = BUILDERS[cfg["backend"]]
    build = lift(f"{GENERATION}/{file}", method, SamplingParams=dict)
    # The Megatron worker holds the whole policy section.
    own = {"generation": cfg} if cfg["backend"] == "megatron" else cfg
    worker = MagicMock(cfg=own, sglang_cfg=cfg, SamplingParams=dict, TrtSamplingParams=dict)
    return sampling_keys(_call(build, self=worker, greedy=greedy, max_new_tokens=8))


def gym(cfg: dict, greedy: bool, validation: bool) -> dict:
    """The values that a rollout gives NeMo-Gym to put in its requests."""
    bookkeeping = ["Timer", "_NemoGymStreamAccumulator"]
    bookkeeping += ["collect_multimodal_payload_metrics", "print_multimodal_payload_metrics"]
    rollout = lift(
        "nemo_rl/experience/rollouts.py", "run_async_nemo_gym_rollout", **{name: MagicMock() for name in bookkeeping}
    )
    actor = MagicMock()
    actor.run_rollouts.options().remote = lambda rows, *rest: hand_over(**rows[0]["responses_create_params"])
    sampling = None
    if validation:
        path, pattern = "nemo_rl/algorithms/grpo.py", "^val_sampling_params ="
        sampling = run_statements(path, "validate", pattern, generation_config=cfg)["val_sampling_params"]
    stream = _call(
        rollout,
        policy_generation=SimpleNamespace(cfg=cfg),
        input_batch={"extra_env_info": [{"responses_create_params": {}}]},
        task_to_env={"nemo_gym": actor},
        generation_config=cfg,
        num_generations=1,
        greedy=greedy,
        sampling_params=sampling,
    )
    return sent_by(lambda: asyncio.run(anext(stream)))


def vllm_handler(cfg: dict, body: dict) -> dict:
    app = _App()
    lift(
        f"{GENERATION}/vllm/vllm_worker_async.py",
        "_setup_vllm_openai_api_server.create_chat_completion",
        app=app,
        generation_config=cfg,
        openai_serving_chat=SimpleNamespace(create_chat_completion=lambda request, raw: hand_over(**vars(request))),
        VLLMValidationError=ValueError,
    )
    # As in vLLM's request model, a field that the body lacks reads as None.
    request = type("Request", (SimpleNamespace,), dict.fromkeys(SAMPLING_KEYS))(**body)
    return sent_by(lambda: asyncio.run(app.routes["/v1/chat/completions"](request, None)))


def trtllm_handler(cfg: dict, body: dict) -> dict:
    app = _App()
    create_app = lift(
        f"{GENERATION}/trtllm/trtllm_http_server.py",
        "create_app",
        FastAPI=lambda: app,
        SamplingParams=hand_over,
        _resolve_tool_parser_name=MagicMock(),
        _build_tool_parser=MagicMock(),
        parse_chat_messages_coroutines=lambda *args: ([], AsyncMock(return_value=(None, None))(), None),
        _build_prompt_token_ids=MagicMock(),
        _compute_splice_inputs=MagicMock(return_value=([], [])),
        replace_prefix_tokens=MagicMock(return_value=[1]),
    )

    def start_server(**arguments: Any) -> tuple:
        _call(create_app, **arguments)
        return None, None, None

    start = lift(f"{GENERATION}/trtllm/trtllm_worker_async.py", "start_http_server", start_server=start_server)
    start(MagicMock(cfg=cfg, _http_base_url=None))
    request = MagicMock(json=AsyncMock(return_value=body))
    return sent_by(lambda: asyncio.run(app.routes["/v1/chat/completions"](request)))


# The servers of Megatron and Dynamo are the engines' own: what Gym sends is what they get.
HANDLERS = {"vllm": vllm_handler, "trtllm": trtllm_handler}


class _App:
    """Collects routes as FastAPI does, and serves nothing."""

    def __init__(self) -> None:
        self.routes: dict[str, Callable] = {}

    def post(self, route: str) -> Callable:
        return lambda handler: self.routes.setdefault(route, handler)

    get = post


def _call(function: Callable, **offered: Any) -> Any:
    """Call a function with those arguments that it takes, and None for any other that it requires."""
    parameters = inspect.signature(function).parameters
    required = {name: None for name, parameter in parameters.items() if parameter.default is parameter.empty}
    return function(**required | {name: value for name, value in offered.items() if name in parameters})
