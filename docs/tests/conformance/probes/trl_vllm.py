"""The vLLM that TRL talks to here. It checks nothing, and draws each token that a request allows in turn."""

from dataclasses import dataclass, field
from importlib.metadata import requires
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import torch
from packaging.requirements import Requirement
from transformers import MinPLogitsWarper, RepetitionPenaltyLogitsProcessor, TopKLogitsWarper, TopPLogitsWarper

from . import placeholders
from .tiny_model import LOGITS, PROMPT_IDS

# One version on each side of every version that TRL compares its vLLM with.
VERSIONS = ("0.7.2", "0.10.2", "0.12.0", "0.17.1", "0.22.0", "0.25.1", "0.28.0")
# As many completions as tokens, so that each token can be drawn and scored.
GROUP = len(LOGITS)
# The tokens that any grammar allows.
GRAMMAR = [0, 1, 3]


@dataclass
class Draws:
    """What the sampler was asked for and answered, during one step of a trainer."""

    stop_at_request: bool = False
    # Added to each group's first logprob, to see whether the loss reads it.
    nudge: float = 0.0
    sampled: torch.Tensor | None = None
    reported: torch.Tensor | None = None
    count: int = 0
    # Whether the server was started with `--return-sampling-mask`.
    server_has_mask: bool = True
    # For each call of an in-process vLLM: the weights that it held, and how many requests it got.
    weights: list[str] = field(default_factory=list)
    requests: list[int] = field(default_factory=list)

    def request(self, **params: Any) -> dict:
        if self.stop_at_request:
            placeholders.hand_over(**params)
        return params

    def next_token(self, probabilities: torch.Tensor) -> int:
        if self.sampled is None:  # continuous batching draws once more, past the end
            self.sampled = probabilities
        kept = probabilities.nonzero().flatten().tolist()
        self.count += 1
        return kept[(self.count - 1) % len(kept)]

    def complete(self, params: dict, mode: str) -> SimpleNamespace:
        """A completion of one token, with the logprob of every token that can be reported."""
        raw = torch.tensor(LOGITS)
        if params.get("structured_outputs") or params.get("guided_decoding"):
            raw = raw.where(torch.isin(torch.arange(len(raw)), torch.tensor(GRAMMAR)), -torch.inf)
        processed = _processed(raw.clone()[None], params)[0]
        token = self.next_token(processed.softmax(0))
        self.reported = (processed if mode == "processed_logprobs" else raw).softmax(0)
        logprobs = {index: p.log().item() for index, p in enumerate(self.reported) if p}
        if self.count % GROUP == 1:
            logprobs[token] += self.nudge
        return SimpleNamespace(token=token, logprobs=logprobs, kept=self.sampled.nonzero().flatten().tolist())


# The step that is being recorded. Upstream's modules keep `LLM` and `SamplingParams` from one step to the next.
current = SimpleNamespace(draws=Draws())


def _processed(logits: torch.Tensor, params: dict) -> torch.Tensor:
    seen = torch.tensor([PROMPT_IDS])
    for token, bias in (params.get("logit_bias") or {}).items():
        logits[0, int(token)] += bias
    if allowed := params.get("allowed_token_ids"):
        logits = logits.where(torch.isin(torch.arange(logits.numel()), torch.tensor(allowed)), -torch.inf)
    logits = RepetitionPenaltyLogitsProcessor(params.get("repetition_penalty", 1.0))(seen, logits)
    if params["temperature"] == 0:
        return TopKLogitsWarper(1)(seen, logits)
    logits = MinPLogitsWarper(params.get("min_p", 0.0))(seen, logits / params["temperature"])
    if params.get("top_k", 0) > 0:
        logits = TopKLogitsWarper(params["top_k"])(seen, logits)
    return TopPLogitsWarper(params.get("top_p", 1.0))(seen, logits)


class LLM(MagicMock):
    """vLLM's in-process class. The calls that load weights into it are only noted."""

    def __init__(self, logprobs_mode: str = "raw_logprobs", return_sampling_mask: bool = False, **options: Any) -> None:
        super().__init__()
        self.mode, self.returns_kept_sets = logprobs_mode, return_sampling_mask

    def _get_child_mock(self, **options: Any) -> MagicMock:
        return MagicMock(**options)

    def generate(self, prompts: list, sampling_params: dict, **options: Any) -> list[SimpleNamespace]:
        current.draws.weights.append(self._weights())
        current.draws.requests.append(len(prompts))
        samples = range(sampling_params.get("n", 1))
        return [
            SimpleNamespace(prompt_token_ids=PROMPT_IDS, outputs=[self._output(sampling_params) for _ in samples])
            for _ in prompts
        ]

    def _weights(self) -> str:
        """Say which weights the calls so far have left it with."""
        held = "checkpoint"
        for name, arguments, options in self.mock_calls:
            if name.endswith(("load_weights", "model_runner.reload_weights")):
                held = "trained"
            elif (name, arguments) == ("collective_rpc", ("reload_weights",)):
                held = "checkpoint"
            elif name == "sleep" and options.get("level") == 2:
                held = "discarded"
        return held

    def _output(self, params: dict) -> SimpleNamespace:
        drawn = current.draws.complete(params, self.mode)
        ranked = sorted(drawn.logprobs, key=drawn.logprobs.get, reverse=True)
        listed = [drawn.token, *ranked[: params.get("logprobs") or 0]]  # vLLM puts the sampled token first
        logprobs = {
            token: SimpleNamespace(logprob=drawn.logprobs[token], rank=ranked.index(token) + 1) for token in listed
        }
        return SimpleNamespace(
            token_ids=[drawn.token],
            logprobs=[logprobs],
            sampling_mask=SimpleNamespace(token_ids=[drawn.kept]) if self.returns_kept_sets else None,
        )


def version() -> str:
    """The newest of `VERSIONS` that this TRL allows. Where it sets no upper bound, the oldest that it allows."""
    wanted = next(each.specifier for each in map(Requirement, requires("trl")) if each.name == "vllm")
    allowed = list(wanted.filter(VERSIONS))
    return allowed[-1] if "<" in str(wanted) else allowed[0]


def _grammar(backend: str | None = None, **options: Any) -> dict:
    return options


def install() -> None:
    placeholders.install(
        "vllm",
        __version__=version(),
        LLM=LLM,
        SamplingParams=lambda **params: current.draws.request(**params),
        GuidedDecodingParams=_grammar,
        StructuredOutputsParams=_grammar,
    )
