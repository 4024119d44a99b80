"""What verl's rollouts send: the synchronous one, agent loops, and chat requests."""

from typing import Any, Literal

from rl_sampling import engines
from rl_sampling.engines.keys import keys_of
from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.verl import request
from rl_sampling.frameworks.verl.facts import Facts
from rl_sampling.frameworks.verl.keys import VAL, added_parameters
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.values import Config, Params, grouped, pick

Way = Literal["sync", "loop", "chat"]

GREEDY = {"temperature": 0, "top_p": 1.0, "top_k": -1}
NO_PENALTIES = {"presence_penalty": 0.0, "frequency_penalty": 0.0, "repetition_penalty": 1.0}
OWN_LOOPS = ("single_turn_agent", "tool_agent")
#: Each names code of the user's own, which may change a request.
CUSTOM_CODE = (
    "agent.agent_loop_config_path",
    "agent.agent_loop_manager_class",
    "agent.custom_async_server.path",
    "multi_turn.completion_callback",
)


def way_of(release: Release, p: Config, facts: Facts) -> Way:
    """Which rollout the config selects."""
    if facts.entry == "generation-server":
        return "chat"
    if release.has_sync_mode and (p.get("mode") != "async" or facts.entry == "generation"):
        return "sync"
    custom = [key for key in CUSTOM_CODE if p.get(key)]
    if p.get("agent.default_agent_loop", OWN_LOOPS[0]) not in OWN_LOOPS:
        custom.insert(0, "agent.default_agent_loop")
    if release.has_own_scheduler:
        custom.insert(0, "mode")
    if unread := [key for key in custom if key not in facts.plugins]:
        message = "Code of your own makes the requests. It may change any sampling value, and was not read."
        raise Unsupported(message, unread[0], "verl-custom-loop")
    if release.has_agent_loop:
        return "loop"
    return "chat" if release.has_chat_scheduler else "sync"


def validation_samples(release: Release, p: Config) -> bool:
    """Whether the trainer asks a synchronous rollout to sample in validation."""
    return bool(release.has_val_kwargs and p[f"{VAL}do_sample"])


def synchronous(run: Run[Release, Facts], p: Params, greedy: bool) -> dict[str, Any]:
    sent = _copied(run, p)
    if greedy or (run.validation and not validation_samples(run.release, p)):
        return sent | GREEDY | ({"min_p": 0.0} if run.path == "vllm" else NO_PENALTIES)
    if run.validation and (run.path == "vllm" or run.release.sglang_reads_val_kwargs):
        return sent | of_the_phase(run, p, *GREEDY)
    return sent


def _copied(run: Run[Release, Facts], p: Params) -> dict[str, Any]:
    """Copy each key that the engine's sampling class has, as the synchronous rollout does."""
    if p.get("use_fire_sampling"):
        raise Unsupported("FIRE sampling gives the first token its own values.", "use_fire_sampling", "verl-extra-keys")
    if run.path == "vllm" and p.get("stop") and not p.get("detokenize"):  # verl's own default for it is false
        message = "stop strings are only supported when detokenize is True. Set detokenize=True to use stop."
        p.refuse("stop", message, "verl-extra-keys")
    engine = engines.ENGINES[run.path]
    known = [*engine.takes(engine.Release.at(run.engine_versions.get(run.path, ""))), *keys_of(run.path).unmodelled]
    penalty = {"repetition_penalty": 1.0} if run.release.has_config_class else {}
    return (penalty if run.path == "vllm" else NO_PENALTIES) | pick(grouped(p), *known)


def agent_loop(run: Run[Release, Facts], p: Params, greedy: bool) -> dict[str, Any]:
    release = run.release
    sent = request.agent_loop(release, p, run.validation)
    if run.validation:
        run.keys |= {name: VAL + name for name in GREEDY if name in sent}
    run.because("sent", "verl-drops-the-penalty", "repetition_penalty")
    if greedy and release.has_greedy_baseline and not run.validation:
        sent |= GREEDY
    is_filled_in = run.path == "sglang" and release.loop_wraps_sync_sglang
    if not release.sends_top_k and (run.validation or not is_filled_in):
        _drop_top_k(run)
    return _copied(run, p) | sent if is_filled_in else request.server(run.path, p, sent)


def chat(run: Run[Release, Facts], p: Config) -> dict[str, Any]:
    """Send a chat request, which has no top-k. vLLM's server has the training values as its defaults."""
    if run.path == "trtllm":
        raise Unsupported("TRT-LLM's chat endpoint is not modelled.", "name", "verl-entry-points")
    body = of_the_phase(run, p, "temperature", "top_p")
    if run.validation or run.path == "sglang":
        _drop_top_k(run)
    if run.path == "sglang":
        return run.serve("sglang", body, inherits_by="omitted-fields")
    defaults = {"repetition_penalty": 1.0, "top_k": p["top_k"]}
    if run.release.has_config_class:
        run.because("sent", "verl-drops-the-penalty", "repetition_penalty")
    else:
        defaults |= pick(p, "min_p", "repetition_penalty")
    return run.serve("vllm", body, inherits_by="omitted-fields", defaults=defaults, endpoint="chat")


def _drop_top_k(run: Run[Release, Facts]) -> None:
    run.because("sent", "top-k-per-engine", "top_k", key=f"{VAL}top_k" if run.validation else "top_k")


def of_the_phase(run: Run[Release, Facts], p: Config, *names: str) -> dict[str, Any]:
    """These parameters, from `val_kwargs` in validation."""
    if run.validation:
        run.keys |= {name: VAL + name for name in names}
    return {name: p[run.keys.get(name, name)] for name in names}


def explain_the_rest(run: Run[Release, Facts], p: Config, sent: Config) -> None:
    """Record why each remaining key is not followed. An earlier cause for a key comes first."""
    for key, name in added_parameters(p).items():
        if key.startswith(VAL) or name not in sent:
            run.because("sent", "verl-extra-keys", name, key=key)
    if not run.validation:
        run.because("sent", "do-sample-is-ignored", "do_sample")
        return
    for name in (*GREEDY, "do_sample"):
        if sent.get("temperature") == 0 or name not in run.keys:
            run.because("sent", "verl-validation", name, key=VAL + name)
