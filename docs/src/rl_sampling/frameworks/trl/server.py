"""A vLLM server that the launch script starts itself, so that its flags are known."""

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl.facts import Facts, Server, server_flag
from rl_sampling.frameworks.trl.releases import Release
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.values import Params


def start(run: Run[Release, Facts], server: Server) -> None:
    """Follow the flags that decide what the server fills in."""
    changing = {
        "override_generation_config": server.override_generation_config is not None,
        "logits_processors": server.logits_processors is not None,
        "generation_config": server.generation_config not in (None, "auto", "vllm"),
    }
    for name in filter(changing.get, changing):
        raise Unsupported("This flag can change what the server samples from.", server_flag(name), "trl-server-flags")
    if server.generation_config == "vllm":
        run.checkpoint = {}


def reported(
    run: Run[Release, Facts], p: Params, server: Server, applied: Distribution, replays: bool
) -> Distribution | None:
    asks_first = run.path == "async-grpo" and run.release.guards_more and (replays or p["temperature"] != 1)
    if asks_first and server.logprobs_mode != "processed_logprobs":
        message = (
            "Temperature scaling or top-k/top-p filtering requires sampler log-probabilities after those "
            "transformations. Start the vLLM server with `--logprobs-mode processed_logprobs`."
        )
        p.refuse(server_flag("logprobs_mode"), message, "trl-server-flags")
    if replays and not (server.return_sampling_mask and server.logprobs_mode == "processed_logprobs"):
        message = "The script starts vLLM without the flags that replay needs. What TRL does then is not modelled."
        raise Unsupported(message, server_flag("return_sampling_mask"), "trl-server-flags")
    run.keys["logprobs_mode"] = server_flag("logprobs_mode")
    reported = run.reported("vllm", applied, server.logprobs_mode)
    run.compare_reported(applied, reported, "trl-server-flags", "vllm")
    return reported
