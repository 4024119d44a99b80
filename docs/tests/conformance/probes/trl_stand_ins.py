"""The vLLM that TRL talks to here, in process and over HTTP. It only takes requests."""

import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any
from unittest.mock import AsyncMock, MagicMock

from packaging.version import Version

from . import placeholders


def install_vllm(trl_version: str) -> None:
    """Report a vLLM that this TRL supports, and that can return kept sets if this TRL supports any such."""
    placeholders.install(
        "vllm",
        __version__="0.28.0" if Version(trl_version) >= Version("1.16") else "0.25.1",
        LLM=MagicMock(),
        SamplingParams=placeholders.hand_over,
    )


class Session:
    """An aiohttp session to a vLLM server that was started the way TRL asks. It opens no socket."""

    @contextlib.asynccontextmanager
    async def get(self, url: str, **options: Any) -> AsyncIterator[MagicMock]:
        model_config = {"logprobs_mode": "processed_logprobs", "return_sampling_mask": True}
        body = {"version": "0.28.0", "vllm_config": {"model_config": model_config}}
        yield MagicMock(status=405 if url.endswith("/generate") else 200, json=AsyncMock(return_value=body))

    def post(self, url: str, **options: Any) -> None:
        payload = json.loads(json.dumps(options["json"]))
        placeholders.hand_over(**payload.get("sampling_params", payload))
