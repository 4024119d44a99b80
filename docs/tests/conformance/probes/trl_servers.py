"""The servers that TRL posts to: its own, which is real, and a stand-in for vLLM's. No socket is opened."""

import asyncio
import contextlib
import importlib
import json
import threading
from collections.abc import AsyncIterator, Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, MagicMock, patch
from urllib.parse import urlparse

import httpx

from . import trl_vllm
from .tiny_model import PROMPT_IDS, checkpoint


def _serve_script() -> Any:
    return importlib.import_module("trl.scripts.vllm_serve")


@cache
def _own_server() -> Any:
    """The app that `trl vllm-serve` builds, with its workers in threads."""
    script = _serve_script()
    with (
        patch("uvicorn.run") as run,
        patch("multiprocessing.Process", _Worker),
        patch.object(script, "Process", _Worker, create=True),
        patch.object(script, "get_open_port", create=True),
    ):
        script.main(script.ScriptArguments(model=checkpoint()))
    app = run.call_args.args[0]

    async def start_and_stop() -> None:
        """Start-up reads the workers' first message."""
        async with app.router.lifespan_context(app):
            pass

    asyncio.run(start_and_stop())
    return app


class _Worker(threading.Thread):
    """A server's worker process, which outlives the server's shutdown."""

    def __init__(self, **options: Any) -> None:
        super().__init__(daemon=True, **options)

    def join(self, timeout: float | None = None) -> None:
        pass

    terminate = join


async def _ask(app: Any, method: str, url: str, body: dict | None) -> httpx.Response:
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), follow_redirects=True) as client:
        return await client.request(method, url, json=body)


@cache
def _logprobs_mode() -> str:
    """The mode that `trl vllm-serve` starts vLLM's server with, or before that the one that TRL's docs ask for."""
    script = _serve_script()
    if not hasattr(script, "build_command"):
        return "processed_logprobs"
    command = script.build_command(script.ScriptArguments(model="tiny"))
    return command[command.index("--logprobs-mode") + 1] if "--logprobs-mode" in command else "raw_logprobs"


def _vllm_server(url: str, body: dict | None) -> tuple[int, dict]:
    """The status and the answer of a vLLM server that can return kept sets."""
    path = urlparse(url).path
    if body is None:
        model_config = {
            "logprobs_mode": _logprobs_mode(),
            "return_sampling_mask": trl_vllm.current.draws.server_has_mask,
        }
        about = {
            "version": trl_vllm.version(),
            "vllm_config": {"model_config": model_config},
            "data": [{"id": "tiny", "max_model_len": 4}],
            "paths": ["/inference/v1/generate"],
        }
        return (405 if path.endswith("/generate") else 200), about
    body = json.loads(json.dumps(body))
    params = trl_vllm.current.draws.request(**body.get("sampling_params", body))
    return 200, {"choices": [_choice(params, by_tokens="sampling_params" in body) for _ in range(params["n"])]}


def _choice(params: dict, by_tokens: bool) -> dict:
    drawn = trl_vllm.current.draws.complete(params, _logprobs_mode())
    name, logprob = f"token_id:{drawn.token}", drawn.logprobs[drawn.token]
    top = {f"token_id:{token}": value for token, value in drawn.logprobs.items() if params["logprobs"]}
    choice = {"prompt_token_ids": PROMPT_IDS, "token_ids": [drawn.token]}
    if not by_tokens:
        return choice | {"logprobs": {"tokens": [name], "token_logprobs": [logprob], "top_logprobs": [top]}}
    listed = [{"token": token, "logprob": value} for token, value in top.items()]
    content = [{"token": name, "logprob": logprob, "top_logprobs": listed}]
    return choice | {"logprobs": {"content": content}, "sampling_mask": [drawn.kept]}


def _request(method: str, url: str, json: dict | None = None, **options: Any) -> Any:
    if not hasattr(_serve_script(), "build_command"):
        return asyncio.run(_ask(_own_server(), method, url, json))
    status, answer = _vllm_server(url, json)
    return SimpleNamespace(status_code=status, headers={}, json=lambda: answer)


class _Session(contextlib.nullcontext):
    """An aiohttp session."""

    def __init__(self, **options: Any) -> None:
        super().__init__(self)

    @contextlib.asynccontextmanager
    async def get(self, url: str, json: dict | None = None, **options: Any) -> AsyncIterator[Any]:
        status, answer = _vllm_server(url, json)
        text, parsed = AsyncMock(return_value=""), AsyncMock(return_value=answer)
        yield SimpleNamespace(status=status, raise_for_status=MagicMock(), text=text, json=parsed)

    post = get


@contextlib.contextmanager
def serving() -> Iterator[None]:
    with (
        patch("requests.Session.request", staticmethod(_request)),
        patch("aiohttp.ClientSession", _Session),
        patch("aiohttp.TCPConnector"),
    ):
        yield
