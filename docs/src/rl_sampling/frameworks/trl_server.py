"""A vLLM server that the launch script starts itself, so that its flags are known."""

from rl_sampling.distribution import Distribution
from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl_config import SERVER_CHECKPOINT, SERVER_MASK, SERVER_MODE, SERVER_UNMODELLED
from rl_sampling.frameworks.trl_releases import Release
from rl_sampling.values import Config, Params


def start(run: Run[Release], flags: Config) -> None:
    """Follow the flags that decide what the server fills in."""
    changing = [key for key in SERVER_UNMODELLED if flags[key] is not None]
    changing += [SERVER_CHECKPOINT] if flags[SERVER_CHECKPOINT] not in (None, "auto", "vllm") else []
    if changing:
        raise Unsupported("This flag can change what the server samples from.", changing[0], "trl-server-flags")
    if flags[SERVER_CHECKPOINT] == "vllm":
        run.checkpoint = {}


def reported(run: Run[Release], p: Params, flags: Config, applied: Distribution, replays: bool) -> Distribution | None:
    asks_first = run.path == "async-grpo" and run.release.guards_more and (replays or p["temperature"] != 1)
    if asks_first and flags[SERVER_MODE] != "processed_logprobs":
        message = (
            "Temperature scaling or top-k/top-p filtering requires sampler log-probabilities after those "
            "transformations. Start the vLLM server with `--logprobs-mode processed_logprobs`."
        )
        p.refuse(SERVER_MODE, message, "trl-server-flags")
    if replays and not (flags[SERVER_MASK] and flags[SERVER_MODE] == "processed_logprobs"):
        message = "The script starts vLLM without the flags that replay needs. What TRL does then is not modelled."
        raise Unsupported(message, SERVER_MASK, "trl-server-flags")
    run.keys["logprobs_mode"] = SERVER_MODE
    reported = run.reported("vllm", applied, flags[SERVER_MODE])
    run.report(applied, reported, "trl-server-flags", "vllm")
    return reported
