"""TRL's releases."""

from collections.abc import Mapping
from typing import Self

from rl_sampling.model import releases
from rl_sampling.model.releases import Feature, has, varies

FILTERS = ("top_p", "top_k", "min_p")
SAMPLING = ("temperature", *FILTERS, "repetition_penalty")
GUIDED_REGEX, STRUCTURED_REGEX = "vllm_guided_decoding_regex", "vllm_structured_outputs_regex"
PAGED, BATCHING = "use_transformers_paged", "use_transformers_continuous_batching"
LIGER = ("use_liger_loss", "use_liger_kernel")
COLOCATE, SERVER = "colocate", "server"
#: A pull request that the page describes. It is in no release.
PROPOSAL = "pr-5418"

_BOUND = "`top_k > 0`: vLLM bounds the candidate set it returns for each sampled token with `top_k`"


class Release(releases.Release):
    VERSIONS = (
        "0.14.0",
        "0.15.0",
        "0.15.1",
        "0.15.2",
        "0.16.0",
        "0.16.1",
        "0.17.0",
        "0.18.0",
        "0.18.1",
        "0.18.2",
        "0.19.0",
        "0.19.1",
        "0.20.0",
        "0.21.0",
        "0.22.0",
        "0.22.1",
        "0.22.2",
        "0.23.0",
        "0.23.1",
        "0.24.0",
        "0.25.0",
        "0.25.1",
        "0.26.0",
        "0.26.1",
        "0.26.2",
        "0.27.0",
        "0.27.1",
        "0.27.2",
        "0.28.0",
        "0.29.0",
        "0.29.1",
        "1.0.0",
        "1.1.0",
        "1.2.0",
        "1.3.0",
        "1.4.0",
        "1.5.0",
        "1.5.1",
        "1.6.0",
        "1.7.0",
        "1.7.1",
        "1.8.0",
        "1.9.0",
        "1.9.1",
        "1.9.2",
        "1.10.0",
        "1.11.0",
        "1.12.0",
        "1.13.0",
        "1.14.0",
        "1.14.1",
        "1.14.2",
        "1.15.0",
        "1.16.0",
        "1.17.1",
        "1.20.0",
        "1.21.0",
    )

    engines: Feature[Mapping[str, tuple[str, ...]]] = varies(
        {
            "..0.15.2": {"vllm": ("0.7.2",), "transformers": ("4.48.3",)},
            "0.16.0..0.17.0": {"vllm": ("0.8.5",), "transformers": ("4.51.3",)},
            "0.18.0..0.19.1": {"vllm": ("0.8.5", "0.9.2"), "transformers": ("4.51.3",)},
            "0.20.0": {"vllm": ("0.8.5", "0.10.0"), "transformers": ("4.57.6",)},
            "0.21.0..0.25.1": {"vllm": ("0.10.2",), "transformers": ("4.57.6",)},
            "0.26.0..0.26.2": {"vllm": ("0.11.2",), "transformers": ("4.57.6",)},
            "0.27.0..0.27.1": {"vllm": ("0.12.0",), "transformers": ("4.57.6",)},
            "0.27.2..0.29.1": {"vllm": ("0.12.0",), "transformers": ("4.57.6", "5.2.0")},
            "1.0.0..1.1.0": {"vllm": ("0.17.1",), "transformers": ("4.57.6", "5.5.0")},
            "1.2.0": {"vllm": ("0.18.0",), "transformers": ("4.57.6", "5.5.0")},
            "1.3.0..1.5.1": {"vllm": ("0.18.0",), "transformers": ("4.57.6", "5.6.2")},
            "1.6.0": {"vllm": ("0.19.0",), "transformers": ("4.57.6", "5.6.2")},
            "1.7.0..1.8.0": {"vllm": ("0.23.0",), "transformers": ("4.57.6", "5.27.1")},
            "1.9.0..1.9.2": {"vllm": ("0.23.0", "0.25.1"), "transformers": ("4.57.6", "5.27.1")},
            "1.10.0": {"vllm": ("0.23.0", "0.25.1", "0.26.0"), "transformers": ("4.57.6", "5.27.1")},
            "1.11.0..1.12.0": {"vllm": ("0.23.0", "0.25.1", "0.27.1"), "transformers": ("4.57.6", "5.27.1")},
            "1.13.0": {"vllm": ("0.23.0", "0.25.1", "0.28.0"), "transformers": ("4.57.6", "5.27.1")},
            "1.14.0..1.14.2": {"vllm": ("0.23.0", "0.25.1", "0.30.0"), "transformers": ("4.57.6", "5.27.1")},
            "1.15.0..1.16.0": {"vllm": ("0.23.0", "0.25.1", "0.31.0"), "transformers": ("4.57.6", "5.27.1")},
            "1.17.1": {"vllm": ("0.27.1", "0.28.0", "0.32.0"), "transformers": ("4.57.6", "5.27.1")},
            "1.20.0..": {"vllm": ("0.27.1", "0.28.0", "0.35.0"), "transformers": ("4.57.6", "5.27.1")},
        },
        "trl.requires",
        "The vLLM and transformers of its time",
    )

    # The config classes.
    named_fields = varies(
        {
            "..0.15.2": ("temperature",),
            "0.16.0..0.18.2": SAMPLING,
            "0.19.0..": (*SAMPLING, "generation_kwargs"),
        },
        "trl.fields",
        "The sampling fields of `GRPOConfig`",
    )
    async_fields = varies(
        {
            "..0.29.1": (),
            "1.0.0..1.9.2": ("temperature",),
            "1.10.0..1.17.1": SAMPLING,
            "1.20.0..": ("temperature", *FILTERS),
        },
        "trl.async",
        "The sampling fields of `AsyncGRPOConfig`",
    )
    has_async = has("1.0.0..", "trl.async-first", "Async GRPO exists")
    has_rloo = has("0.22.0..", "trl.rloo", "RLOO samples with the same fields as GRPO")
    default_temperature = varies({"..0.17.0": 0.9, "0.18.0..": 1.0}, "trl.old-defaults", "The default `temperature`")
    default_top_k = varies(
        {"0.16.0..0.17.0": 50, "..0.26.2": None, "0.27.0..": 0}, "trl.old-top-k", "The default `top_k`"
    )
    regex_fields = varies(
        {
            "..0.15.2": (),
            "0.16.0..0.26.2": (GUIDED_REGEX,),
            "0.27.0..0.27.2": (GUIDED_REGEX, STRUCTURED_REGEX),
            "0.28.0..": (STRUCTURED_REGEX,),
        },
        "trl.regex",
        "The field that gives vLLM a regular expression",
    )
    batching_fields = varies(
        {"..0.19.1": (), "0.20.0..1.6.0": (PAGED,), "1.7.0..": (PAGED, BATCHING)},
        "trl.batching",
        "The field that selects continuous batching",
    )
    sleeps_in = varies(
        {"..0.22.2": (), "0.23.0..0.23.1": ("GRPO",), "0.24.0..": ("GRPO", "RLOO")},
        "trl.sleep-field",
        "The trainers that have `vllm_enable_sleep_mode`",
    )
    vllm_modes = varies(
        {
            "..0.15.2": (COLOCATE,),
            "0.16.0..0.17.0": (SERVER,),
            "0.18.0..0.29.1": (SERVER, COLOCATE),
            "1.0.0..": (COLOCATE, SERVER),
        },
        "trl.modes",
        "Where vLLM can run, the default first",
    )

    # The parser.
    refuses_unknown_keys = has("0.19.0..", "trl.parser", "The parser refuses a YAML key that it does not know")
    script_passes_over = varies(
        {"..0.21.0": "", "0.22.0..0.29.1": "any", "1.0.0..": "file"},
        "trl.lenient-script",
        "The unknown keys that TRL's own scripts pass over, where `file` leaves out those of the command line",
    )
    parses_none = has("1.6.0..", "trl.parses-none", "`--min_p None` is accepted on the command line")
    parses_json = has("1.11.0..", "trl.parses-json", "`generation_kwargs` may be given as JSON text")

    # What is sent.
    none_top_k = varies(
        {"..0.26.2": -1, "0.27.0..0.27.2": 0, "0.28.0..": None}, "trl.none-top-k", "What vLLM gets for `top_k=None`"
    )
    passes_extras = has("0.19.0..", "trl.merge", "Any key of `generation_kwargs` reaches the engine")
    needs_generation_kwargs = has(
        "0.19.0", "trl.needs-kwargs", "Colocated vLLM raises unless `generation_kwargs` is set"
    )
    overrides_checkpoint = has(
        "0.26.2..", "trl.overrides-checkpoint", "On transformers 4, TRL's values replace the checkpoint's"
    )
    batching_drops_penalty = has(
        "1.3.0..", "trl.batching-penalty", "Continuous batching drops the repetition penalty, as of transformers 5.6"
    )
    builds_grammar = has(
        "0.29.0..", "trl.grammar-inside", "`structured_outputs` inside `generation_kwargs` may be a mapping"
    )
    bans_placeholders_in = varies(
        {"..1.15.0": (), "1.16.0": ("transformers",), "1.17.1..": ("transformers", "vllm")},
        "trl.placeholders",
        "The engines on which TRL bans a vision model's image placeholder",
    )
    uses_vllms_server = has("1.11.0..", "trl.completions", "Server mode calls vLLM's own completions endpoint")

    # What is reported and scored.
    scores_temperature = has("0.16.0..", "trl.temperature", "The trainer divides its logits by `temperature`")
    checks_temperature = has("1.14.0..1.14.2", "trl.positive", "The trainer itself refuses a temperature of 0")
    corrects = has("0.23.0..", "trl.weight", "An importance weight from vLLM's logprobs is on by default")
    weighs_by_sequence = has(
        "0.26.0..",
        "trl.sequence-weight",
        "The importance weight is by default a whole response's, and not each token's",
    )
    unweighted_by = varies(
        {"0.23.0..0.24.0": LIGER[:1], "0.25.0..0.27.2": LIGER, "0.28.0": LIGER[1:], "..": ()},
        "trl.liger",
        "The fields that select a Liger loss which leaves the importance weight out",
    )
    processed_in = varies(
        {"..0.23.1": (), "0.24.0..0.27.0": (COLOCATE,), "0.27.1..": (COLOCATE, SERVER)},
        "trl.processed",
        "Where vLLM is asked for processed logprobs",
    )
    async_drops_outliers = has(
        "1.17.1..", "trl.async-weight", "Async GRPO drops a token whose importance weight is outside 0.5 to 5"
    )
    async_checks_mode = has(
        "1.20.0..",
        "trl.async-server",
        "Async GRPO refuses a server whose logprobs leave out the temperature or filters",
    )
    async_logs_gap = has("1.20.0..", "trl.async-gap", "Async GRPO logs the gap between vLLM's logprobs and its own")
    has_mask = has("0.27.0..", "trl.mask", "`off_policy_mask_threshold` exists")
    mask_reads_reported = has("0.27.1..", "trl.mask-reported", "The off-policy mask reads vLLM's logprobs")
    replays_in = varies(
        {"..1.16.0": (), "1.17.1": (COLOCATE,), "1.20.0..": (COLOCATE, SERVER)},
        "trl.replay",
        "Where GRPO replays the kept set. The async trainer does so whenever GRPO can",
    )
    top_k_advice = varies(
        {
            "..1.16.0": "",
            "1.17.1..1.20.0": f"{_BOUND} (e.g. `top_k=512`).",
            "1.21.0..": f"{_BOUND} (e.g., `top_k=512`).",
        },
        "trl.guards",
        "GRPO on vLLM refuses top-p or min-p without a top-k, and asks for this",
    )
    guards_more = has(
        "1.20.0..", "trl.penalty-guard", "The guards also refuse a penalty, and structured outputs without a top-k"
    )

    # Hazards.
    sleeps_through_sync = has(
        "0.25.0..0.27.2", "trl.sleep-unsynced", "A colocated vLLM that sleeps gets the weights only once in each step"
    )
    reloads_checkpoint = has(
        "0.28.0..1.9.2", "trl.sleep-reload", "A colocated vLLM that sleeps reloads the starting checkpoint on waking"
    )
    takes_first_logprob = has(
        "0.29.0..", "trl.first-logprob", "Of the logprobs that vLLM returns for a token, GRPO takes the highest"
    )
    raises_on_nan_logprob = has("0.28.0..1.10.0", "trl.nan-logprob", "A NaN logprob from colocated vLLM raises")

    @classmethod
    def named(cls, version: str) -> Self | None:
        if version != PROPOSAL:
            return super().named(version)
        proposal = cls(PROPOSAL, like="1.9.2")
        vars(proposal)["async_fields"] = proposal.named_fields
        return proposal
