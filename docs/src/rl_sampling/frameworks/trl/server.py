"""vLLM's own server, whose flags decide what it fills in and what it returns."""

from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl import engine
from rl_sampling.frameworks.trl.facts import OWN_FLAGS, PROCESSED, Facts, server_flag
from rl_sampling.frameworks.trl.guards import grammar_key
from rl_sampling.frameworks.trl.releases import Release
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.values import Config, Params

MASK_FLAG = server_flag("return_sampling_mask")
SETTLE = "If yours has --return-sampling-mask, check the script that starts it, or pass --ignore trl-server-mask."


def flags(run: Run[Release, Facts], p: Params, *, wants_replay: bool) -> Config | None:
    """Give the server's flags, or None if the run has no such server."""
    if engine.engine_of(run.path) != "vllm" or not engine.uses_vllms_server(run, p):
        return None
    server, needed = run.facts.server, OWN_FLAGS | {"return_sampling_mask": wants_replay}
    if server is None:
        mask = " --return-sampling-mask" if wants_replay else ""
        run.notes.append(f"Assumes a vLLM server started with --logprobs-mode {PROCESSED}{mask}.")
        return needed
    if server.unread:
        run.assume(
            "unknown-value", server.unread, "The verdict depends on the server's flags, which only running gives."
        )
        return needed
    if server.is_seen:
        return server.flags
    # A run that TRL stops at once is no silent fault, so its user most likely has the flag.
    if wants_replay and (run.path == "async-grpo" or (run.release.guards_more and grammar_key(p))):
        what = f"TRL refuses this run unless its server has this flag, and no server is started here. {SETTLE}"
        run.assume("trl-server-mask", MASK_FLAG, what)
        return needed
    note = "No server is started here, so it is taken to be a plain trl vllm-serve."
    run.notes.append(f"{note} {SETTLE}" if wants_replay else note)
    return server.flags


def start(run: Run[Release, Facts], flags: Config) -> None:
    """Follow the flags that decide whether the server starts, and what it fills in."""
    changing = {
        "override_generation_config": "override_generation_config" in flags,
        "logits_processors": "logits_processors" in flags,
        "generation_config": flags.get("generation_config") not in (None, "auto", "vllm"),
    }
    for name in filter(changing.get, changing):
        raise Unsupported(
            "This flag can change what the server samples from.", server_flag(name), "trl-server-conflict"
        )
    needs = "sampling distribution replay"
    if flags.get("return_sampling_mask") and flags.get("speculative_config"):
        raise Rejected(
            f"{needs} does not support speculative decoding",
            "vllm",
            server_flag("speculative_config"),
            "trl-server-conflict",
        )
    if flags.get("return_sampling_mask") and flags.get("logprobs_mode") != PROCESSED:
        message = f"{needs} requires logprobs_mode='{PROCESSED}'"
        raise Rejected(message, "vllm", server_flag("logprobs_mode"), "trl-server-flags")


def returns_kept_sets(run: Run[Release, Facts], p: Params, flags: Config) -> bool:
    """Whether a trainer that wants each token's kept set gets it. Without it, GRPO only warns."""
    has_mask = bool(flags.get("return_sampling_mask"))
    has_endpoint = flags.get("enable_scale_out") or not engine.vllm_release(run).hides_token_endpoint
    key = server_flag("enable_scale_out") if has_mask else MASK_FLAG
    if run.path == "async-grpo" and not (has_mask and has_endpoint):
        _require_processed(run, p, flags)
        needed = (
            "`--return-sampling-mask` (plus `--enable-scale-out` from vLLM 0.30)"
            if run.release.guards_more
            else "`--return-sampling-mask --enable-scale-out`"
        )
        message = (
            "top_k/top_p sampling needs the candidate set of every sampled token, which the trainer renormalizes "
            f"its log-probabilities over. Start the vLLM server (>= 0.28) with {needed}."
        )
        p.refuse(key, message, "trl-server-mask")
    if has_mask and not has_endpoint:
        p.refuse(key, "the server has no /inference/v1/generate, to which the trainer posts", "trl-server-mask")
    return has_mask


def _require_processed(run: Run[Release, Facts], p: Params, flags: Config) -> None:
    if run.release.async_checks_mode and flags.get("logprobs_mode") != PROCESSED:
        message = (
            "Temperature scaling or top-k/top-p filtering requires sampler log-probabilities after those "
            "transformations. Start the vLLM server with `--logprobs-mode processed_logprobs`."
        )
        p.refuse(server_flag("logprobs_mode"), message, "trl-server-flags")


def reported(run: Run[Release, Facts], p: Params, flags: Config, applied: Distribution) -> Distribution | None:
    if run.path == "async-grpo" and p["temperature"] != 1:
        _require_processed(run, p, flags)
    run.keys["logprobs_mode"] = server_flag("logprobs_mode")
    reported = run.reported("vllm", applied, flags.get("logprobs_mode"))
    run.compare_reported(applied, reported, "trl-server-flags", "vllm")
    return reported
