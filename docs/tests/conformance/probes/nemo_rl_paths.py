"""NeMo-RL's generation paths, each from a generation config to the keys that the engine is handed."""

import asyncio
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, MagicMock

from .nemo_rl_checkout import call, holding, lift, run_statements
from .placeholders import hand_over, sampling_keys, sent_by

GENERATION = "nemo_rl/models/generation"
VLLM_WORKER = (f"{GENERATION}/vllm/vllm_worker.py", f"{GENERATION}/vllm.py")
MEGATRON_GENERATION = f"{GENERATION}/megatron/megatron_worker.py"
MEGATRON_WORKER = [f"nemo_rl/models/policy/{folder}megatron_policy_worker.py" for folder in ("workers/", "")]
ROLLOUTS = "nemo_rl/experience/rollouts.py"
# Backend: the method that builds a request, and the files in which it has lived.
BUILDERS = {
    "vllm": ("_build_sampling_params", *VLLM_WORKER),
    "sglang": (
        "_build_sampling_params",
        *(f"{GENERATION}/sglang/sglang_{each}.py" for each in ("generation", "worker")),
    ),
    "trtllm": ("_build_sampling_params", f"{GENERATION}/trtllm/trtllm_worker_async.py"),
    "megatron": ("_build_sampling_params", MEGATRON_GENERATION),
    "dynamo": ("_build_completion_request", f"{GENERATION}/dynamo/dynamo_generation.py"),
}
# Beside the sampling keys, these are recorded where a request has a value for them.
OTHER_KEYS = ("presence_penalty", "frequency_penalty", "bad_words")


def backends() -> list[str]:
    return [backend for backend, builder in BUILDERS.items() if backend == "megatron" or holding(*builder)]


def has_gym() -> bool:
    return bool(holding("run_async_nemo_gym_rollout", ROLLOUTS))


def check_backend(cfg: dict) -> None:
    """What the backend refuses before it starts an engine."""
    if cfg["backend"] == "vllm":
        path = holding("VllmGeneration", f"{GENERATION}/vllm/vllm_generation.py", *VLLM_WORKER)
        run_statements(path, "VllmGeneration.__init__", r"\btop_[kp]\b", self=SimpleNamespace(cfg=cfg))
    if cfg["backend"] == "dynamo":
        pattern = "^(logprobs_mode =|if logprobs_mode)"
        run_statements(f"{GENERATION}/dynamo/config.py", "DynamoVllmConfig", pattern, extra=cfg["vllm_cfg"])


def engine_arguments(cfg: dict) -> dict:
    """Those arguments of the engine that decide how it samples and which logprobs it reports."""
    arguments = {"vllm": _vllm_arguments, "megatron": _megatron_arguments, "dynamo": _dynamo_arguments}
    given = arguments[cfg["backend"]](cfg) if cfg["backend"] in arguments else {}
    keys = ("logprobs_mode", "generation_config", "sampling_backend", "num_speculative_tokens")
    return {key: given[key] for key in keys if given.get(key)}


def _vllm_arguments(cfg: dict) -> dict:
    path = holding("_build_sampling_params", *VLLM_WORKER)
    worker = "BaseVllmGenerationWorker" if holding("BaseVllmGenerationWorker", path) else "VllmGenerationWorker"
    pattern = r"^(vllm_kwargs: |llm_kwargs = |logprobs_mode = |if logprobs_mode)"
    others = dict.fromkeys(["load_format", "seed", "checkpoint_engine_config", "torch"], MagicMock())
    others["torch"].cuda.get_device_capability.return_value = (9, 0)
    return run_statements(path, worker, pattern, self=MagicMock(cfg=cfg), **others)["llm_kwargs"]


def _megatron_arguments(cfg: dict) -> dict:
    if not holding("_initialize_inference_engine", MEGATRON_GENERATION):
        return {}
    start = lift(MEGATRON_GENERATION, "_initialize_inference_engine", InferenceConfig=hand_over)
    worker = MagicMock(cfg=MagicMock(), _inference_engine_initialized=False)
    keys = ("logprobs_mode", "sampling_backend", "num_speculative_tokens")
    return sent_by(lambda: start(worker, cfg["mcore_generation_config"]), keys)


def _dynamo_arguments(cfg: dict) -> dict:
    flags: dict[str, Any] = {}
    builder = SimpleNamespace(add=lambda flag, value, source: flags.update({flag[2:].replace("-", "_"): value}))
    path, pattern = f"{GENERATION}/dynamo/arguments.py", r"^for key, value in vllm_kwargs"
    run_statements(path, "build_dynamo_vllm_argv", pattern, builder=builder, vllm_kwargs=cfg["vllm_kwargs"])
    return flags


def direct(cfg: dict, greedy: bool) -> dict:
    method, *files = BUILDERS[cfg["backend"]]
    if not (path := holding(method, *files)):
        return _megatron_generate(cfg, greedy)
    # The Megatron worker holds the whole policy section.
    own = {"generation": cfg} if cfg["backend"] == "megatron" else cfg
    worker = MagicMock(cfg=own, sglang_cfg=cfg, SamplingParams=dict, TrtSamplingParams=dict)
    return _recorded(call(lift(path, method, SamplingParams=dict), self=worker, greedy=greedy, max_new_tokens=8))


def evaluation(cfg: dict) -> dict:
    """Evaluation calls `generate_text`, which builds a request of its own."""
    path, pattern = holding("generate_text", *VLLM_WORKER), "^(top_k|sampling_params) = "
    worker = SimpleNamespace(cfg=cfg, SamplingParams=dict)
    return _recorded(
        run_statements(path, "generate_text", pattern, self=worker, greedy=False, stop_strings=None)["sampling_params"]
    )


def _megatron_generate(cfg: dict, greedy: bool) -> dict:
    """Before Megatron generation had a worker of its own, the trainer's `generate` made the request."""
    pattern = r"^(top_[kp]_(cfg|val) =|sampling_params = |out = run_mcore_engine)"
    names = {"self": MagicMock(cfg={"generation": cfg}), "data": MagicMock(), "inference_engine": None}
    names |= {"greedy": greedy, "SamplingParams": hand_over, "run_mcore_engine": hand_over}
    return sent_by(lambda: run_statements(holding("generate", *MEGATRON_WORKER), "generate", pattern, **names))


def _recorded(request: dict) -> dict:
    return sampling_keys(request, [key for key in OTHER_KEYS if request.get(key)])


def gym(cfg: dict, greedy: bool, validation: bool) -> dict:
    """The values that a rollout gives NeMo-Gym to put in its requests."""
    bookkeeping = ["Timer", "_NemoGymStreamAccumulator"]
    bookkeeping += ["collect_multimodal_payload_metrics", "print_multimodal_payload_metrics"]
    rollout = lift(ROLLOUTS, "run_async_nemo_gym_rollout", **{name: MagicMock() for name in bookkeeping})
    actor = MagicMock()
    actor.run_rollouts.remote = lambda rows, *rest: hand_over(**rows[0]["responses_create_params"])
    actor.run_rollouts.options.return_value = actor.run_rollouts
    assigned = {}
    if validation:
        path, pattern = "nemo_rl/algorithms/grpo.py", "^val_sampling_params ="
        assigned = run_statements(path, "validate", pattern, generation_config=cfg)

    def run() -> None:
        result = call(
            rollout,
            policy_generation=SimpleNamespace(cfg=cfg),
            input_batch={"extra_env_info": [{"responses_create_params": {}}]},
            task_to_env={"nemo_gym": actor},
            generation_config=cfg,
            num_generations=1,
            greedy=greedy,
            sampling_params=assigned.get("val_sampling_params"),
        )
        if inspect.isasyncgen(result):
            asyncio.run(anext(result))

    return sent_by(run)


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
    request = type("Request", (SimpleNamespace,), dict.fromkeys(["temperature", "top_p", "top_k"]))(**body)
    return sent_by(lambda: asyncio.run(app.routes["/v1/chat/completions"](request, None)), OTHER_KEYS)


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
        call(create_app, **arguments)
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
