"""Where an engine's releases differ in a way that changes an answer.

`VERSIONS` lists only the releases in which something changes. Any other counts as the last one listed before it.
"""

import re
from functools import cache
from typing import ClassVar, Self

from rl_sampling.errors import Unsupported
from rl_sampling.model.releases import Release, has


class EngineRelease(Release):
    #: The version that NeMo-RL pins, which is meant where none is named.
    PIN: ClassVar[str]
    #: The first version that is known to differ from the adapter, or else the next major one.
    UNTIL: ClassVar[str]
    #: The newest version that was examined, where the adapter also answers for later ones.
    NEWEST: ClassVar[str] = ""

    @classmethod
    @cache
    def at(cls, version: str = "") -> Self:
        """The release of any version, such as `0.11.1rc2.dev5`."""
        version = version or cls.PIN
        earlier = [listed for listed in cls.VERSIONS if not precedes(version, listed)]
        if not earlier or not precedes(version, cls.UNTIL):
            covered = f"only from {cls.VERSIONS[0]} and before {cls.UNTIL}"
            raise Unsupported(f"no adapter for {cls.__name__} {version}, {covered}")
        return cls(version, like=earlier[-1])

    @property
    def caveat(self) -> str:
        """A sentence if this version is newer than any that was examined, and otherwise none."""
        if not self.NEWEST or not precedes(self.NEWEST, self.version):
            return ""
        return f"The engine's version, {self.version}, was not examined. The answer is for {self.NEWEST}."


def precedes(version: str, other: str) -> bool:
    return _number(version) < _number(other)


@cache
def _number(version: str) -> tuple[float, ...]:
    """The three numbers and the release candidate, which is all that the tables tell apart. Other text sorts first."""
    match = re.match(r"v?(\d+)\.(\d+)(?:\.(\d+))?(?:rc(\d+))?", version)
    return (*map(float, match.groups("0")[:3]), float(match[4] or "inf")) if match else ()


class VLLM(EngineRelease):
    VERSIONS = (
        "0.3.1",
        "0.4.0",
        "0.5.5",
        "0.6.3",
        "0.6.4",
        "0.8.0",
        "0.8.4",
        "0.9.0",
        "0.10.0",
        "0.10.2",
        "0.11.0",
        "0.12.0",
        "0.14.0",
        "0.24.0",
        "0.26.0",
        "0.28.0",
        "0.30.0",
        "0.31.0",
        "0.35.0",
    )
    PIN = "0.25.1"
    NEWEST = "0.36.0"
    UNTIL = "1.0.0"

    has_min_tokens = has("0.4.0..", "vllm.first-min-tokens", "`min_tokens` exists")
    floors_temperature = has(
        "0.5.5..", "vllm.first-floor", "A temperature below 0.01 is raised to it, and top-k must be an integer"
    )
    has_constraints = has(
        "0.6.3..", "vllm.first-constraints", "`guided_decoding`, `logit_bias` and `allowed_token_ids` exist"
    )
    has_bad_words = has("0.6.4..", "vllm.first-bad-words", "`bad_words` exists")
    v1 = has(
        "0.8.0..",
        "vllm.v0",
        "V1 is the default engine, with raw logprobs and min-p first; V0 has processed ones and min-p last",
    )
    inherits = has("0.8.0..", "vllm.inherits", "The server fills omitted fields from the checkpoint")
    takes_any_penalty = has("0.8.4..", "vllm.penalty-cap", "A repetition penalty above 2 is accepted")
    takes_top_k_zero = has("0.9.0..", "vllm.top-k-zero", "`top_k=0` is off; before, it raises")
    has_modes = has("0.10.0..", "vllm.first-modes", "`logprobs_mode` exists")
    processes_fully = has("0.10.2..", "vllm.whole-modes", "Processed logprobs include temperature and the filters")
    has_structured_outputs = has("0.11.0..", "vllm.structured-outputs", "`structured_outputs` exists")
    lacks_guided_decoding = has("0.12.0..", "vllm.guided-decoding", "`guided_decoding` is gone")
    limits_speculation = has(
        "0.14.0..0.31.0", "vllm.speculation", "With speculative decoding, min-p and `logit_bias` raise"
    )
    names_the_parameter = has("0.14.0..", "vllm.suffix", "Some errors end with the parameter and its value")
    bounds_temperature = has("0.24.0..", "vllm.hot", "A temperature above 2 raises")
    completions_ban_words = has("0.26.0..", "vllm.completions-words", "The completions endpoint takes `bad_words`")
    returns_kept_sets = has("0.28.0..", "vllm.replay", "Each token's kept set can be returned")
    hides_token_endpoint = has(
        "0.30.0..", "trl.scale-out", "The server's endpoint that returns kept sets needs `--enable-scale-out`"
    )
    inherits_all_penalties = has(
        "0.31.0..",
        "vllm.inherits-penalties",
        "The server takes presence and frequency penalties from the checkpoint too",
    )


class SGLang(EngineRelease):
    VERSIONS = ("0.4.4", "0.4.7", "0.4.8", "0.5.2", "0.5.4", "0.5.10", "0.5.11", "0.5.12")
    PIN = "0.5.12.post1"
    NEWEST = "1.0.1"
    UNTIL = "2.0.0"

    reports_unfiltered = has("0.4.7..", "sglang.top-p-logprobs", "Logprobs leave out top-p; before, they include it")
    has_logit_bias = has("0.4.8..", "sglang.logit-bias", "`logit_bias` exists")
    has_original_mode = has("0.5.2..", "sglang.original", "Logprobs can be had from before temperature")
    inherits = has("0.5.4..", "sglang.inherits", "The chat endpoint fills omitted fields from the checkpoint")
    inherits_top_k_50 = has("0.5.4", "sglang.inherits", "Chat gets top-k 50 from a checkpoint that names none")
    applies_penalty = has("0.5.10..", "sglang.no-penalty", "The repetition penalty is applied; before, it is ignored")
    takes_none = has("0.5.11..", "sglang.none", "None is off; before, it raises")
    refuses_zero_penalty = has("0.5.12..", "sglang.ranges", "A repetition penalty of 0 raises")


class TRTLLM(EngineRelease):
    VERSIONS = ("1.3.0rc0",)
    PIN = "1.3.0rc21"
    UNTIL = "1.3.0rc24"


class Megatron(EngineRelease):
    VERSIONS = ("0.15.0", "0.18.0", "0.19.0")
    PIN = "0.19.2"
    UNTIL = "0.20.0"

    has_flashinfer = has("0.18.0..", "megatron.first-flashinfer", "The FlashInfer sampler exists")
    has_modes = has("0.19.0..", "megatron.raw-only", "`logprobs_mode` exists; before, logprobs are always raw")


class Transformers(EngineRelease):
    VERSIONS = ("4.46.0", "4.50.0", "4.54.0", "5.0.0")
    PIN = "5.5.0"
    NEWEST = "5.27.1"
    UNTIL = "6.0.0"

    replaces_defaults = has(
        "4.50.0..4.54.0",
        "transformers.replaces",
        "In a `GenerationConfig`, the checkpoint's value replaces one that equals the library's default",
    )
    greedy_at_zero = has("4.54.0", "transformers.zero", "In a `GenerationConfig`, temperature 0 is greedy")
    fills_none = has("5.0.0..", "transformers.fills", "In a `GenerationConfig`, the checkpoint's value replaces None")
