"""What TRL hands to transformers or vLLM, and what that engine then samples from."""

from typing import Any

from rl_sampling import engines
from rl_sampling.engines import transformers, vllm
from rl_sampling.engines.releases import VLLM, Transformers
from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.trl import request
from rl_sampling.frameworks.trl.facts import Facts
from rl_sampling.frameworks.trl.keys import EXTRAS, REGEXES
from rl_sampling.frameworks.trl.releases import BATCHING, PAGED, PROPOSAL, SAMPLING, SERVER, STRUCTURED_REGEX, Release
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.model.values import Config, Params, pick

PENALTIES = ("repetition_penalty", "presence_penalty", "frequency_penalty")
GRAMMARS = ("structured_outputs", "guided_decoding")
#: The commonest constraints in a checkpoint. No field of TRL's stands in the way of them, or of the rarer ones.
CHECKPOINT_BANS = ("suppress_tokens", "bad_words_ids")


def engine_of(path: str) -> str:
    return "vllm" if path.endswith("-vllm") or path == "async-grpo" else "transformers"


def vllm_mode(run: Run[Release, Facts], p: Params) -> str:
    mode: str = SERVER if run.path == "async-grpo" else p.get("vllm_mode", run.release.vllm_modes[0])
    if "vllm_mode" in p and mode not in run.release.vllm_modes:
        p.refuse("vllm_mode", f"vllm_mode must be either 'server' or 'colocate', got '{mode}'.")
    return mode


def uses_vllms_server(run: Run[Release, Facts], p: Params) -> bool:
    """Whether the request goes to vLLM's own server, and not to TRL's or to a vLLM in the trainer's process."""
    return run.path == "async-grpo" or (vllm_mode(run, p) == SERVER and run.release.uses_vllms_server)


def vllm_release(run: Run[Release, Facts]) -> VLLM:
    return VLLM.at(run.engine_versions["vllm"])


def sent_by(run: Run[Release, Facts], p: Params) -> dict[str, Any]:
    named, extras = pick(p, *SAMPLING), _extras(run, p)
    regex_key = next((key for key in REGEXES if p.get(key)), "")
    if engine_of(run.path) == "transformers":
        if regex_key:
            what = "Only vLLM gets the regular expression, and this run samples with transformers."
            run.because("sent", "trl-structured-outputs", regex_key, what=what)
        return request.to_transformers(named, extras)
    if run.path == "async-grpo" and run.release.version != PROPOSAL:
        return request.from_async_grpo(run.release, named)
    if vllm_mode(run, p) == SERVER and not uses_vllms_server(run, p):
        named = _typed_by_own_server(run.release, named)
    sent = request.to_vllm(run.release, named, extras)
    return _with_regex(run, p, regex_key, sent) if regex_key else sent


def _extras(run: Run[Release, Facts], p: Params) -> dict[str, Any]:
    """Take `generation_kwargs`, and record that it beats the named fields."""
    extras: dict[str, Any] = p[EXTRAS]
    run.keys |= {name: f"{EXTRAS}.{name}" for name in extras}
    for name in pick(extras, *SAMPLING, "do_sample"):
        run.because("sent", "generation-kwargs", name)
        run.because("sent", "generation-kwargs", name, key=name)
    return extras


def _typed_by_own_server(release: Release, named: dict[str, Any]) -> dict[str, Any]:
    """Give each named field its type, as TRL's own server does."""
    return Params("trl", request.to_vllm(release, named, {}), "grpo-paths").coerced()


def _with_regex(run: Run[Release, Facts], p: Params, key: str, params: dict[str, Any]) -> dict[str, Any]:
    renamed = STRUCTURED_REGEX in run.release.regex_fields and vllm_release(run).has_structured_outputs
    name = "structured_outputs" if renamed else "guided_decoding"
    if name in params:
        if uses_vllms_server(run, p) or not run.release.builds_grammar:
            run.because("sent", "generation-kwargs", key, what=f"{EXTRAS}.{name} takes its place.")
            return params
        run.because("sent", "trl-structured-outputs", name)
    run.keys[name] = key
    return params | {name: {"regex": p[key]}}


def applied(run: Run[Release, Facts], p: Params, sent: Config, flags: Config | None, *, replays: bool) -> Distribution:
    """Give what the engine samples from. `flags` are those of vLLM's own server, if the run has one."""
    if flags is not None:
        return _on_server(run, sent, flags, replays=replays)
    if engine_of(run.path) == "vllm":
        return _on_vllm(run, p, sent, replays=replays)
    batches = run.path == "grpo-continuous-batching" or (
        run.path == "rloo-transformers" and (p.get(PAGED) or p.get(BATCHING))
    )
    return _in_batches(run, sent) if batches else _on_generate(run, sent)


def _on_server(run: Run[Release, Facts], sent: Config, flags: Config, *, replays: bool) -> Distribution:
    if replays:  # the endpoint for token ids inherits nothing, and like chat it takes every parameter
        params = run.serve("vllm", sent, endpoint="chat")
    else:
        params = run.serve("vllm", sent, "" if flags.get("generation_config") == "vllm" else "checkpoint-fills-none")
    distribution = run.sample("vllm", params)
    if flags.get("return_sampling_mask") and vllm_release(run).returns_kept_sets:  # whether or not TRL asks for them
        vllm.require_bounded(params)
    run.require_harmless("vllm", "vllm serve", pick(flags, "speculative_config"), distribution)
    return distribution


def _on_vllm(run: Run[Release, Facts], p: Params, sent: Config, *, replays: bool) -> Distribution:
    distribution = run.sample("vllm", sent)
    if replays:
        vllm.require_bounded(sent)
    for name in GRAMMARS:
        if p[EXTRAS].get(name) and not (run.release.builds_grammar and name == "structured_outputs"):
            message = f"TRL {run.release} hands this to vLLM as it is, and vLLM expects an object, not a mapping"
            raise Unsupported(message, f"{EXTRAS}.{name}", "trl-structured-outputs")
    return distribution


def _on_generate(run: Run[Release, Facts], sent: Config) -> Distribution:
    """Mix the checkpoint's values into the request as `generate()` does, by a rule that changed with transformers 5."""
    release = Transformers.at(run.engine_versions["transformers"])
    shielded = release.replaces_defaults and run.release.overrides_checkpoint
    params = run.serve("transformers", sent, defaults={**run.checkpoint, **(sent if shielded else {})})
    if release.replaces_defaults or release.fills_none:
        open_to_it = [] if shielded else engines.inheritable(run.engine("transformers"), sent)
        run.inherits += (*open_to_it, *(name for name in CHECKPOINT_BANS if name not in sent))
    for name in pick(params, *PARAMETERS):
        if sent.get(name) is not None and params[name] != sent[name] and name in run.checkpoint:
            run.because("applied", "checkpoint-replaces-defaults", name)
        elif sent.get(name) is None and (name in sent or name in run.checkpoint):
            run.because("applied", "checkpoint-fills-none", name)
    return run.sample("transformers", params)


def _in_batches(run: Run[Release, Facts], sent: Config) -> Distribution:
    """Sample by continuous batching, which never reads the checkpoint, so that None is off."""
    off = {name: value for name, value in transformers.OFF.items() if sent.get(name) is None}
    params = run.serve("transformers", {**sent, **off})
    distribution = run.sample("transformers", params)
    for name in distribution.before_temperature.parameters.keys() - {"repetition_penalty"}:
        message = (
            "continuous batching supports only some of the constraints of generate(), and this one is not modelled"
        )
        raise Unsupported(message, run.keys[name], "grpo-paths")
    if not run.release.batching_drops_penalty:
        return distribution
    run.because("applied", "grpo-paths", "repetition_penalty")
    return run.sample("transformers", params | {"repetition_penalty": 1.0})


def reported_by(run: Run[Release, Facts], p: Params, applied: Distribution) -> Distribution | None:
    is_processed = vllm_mode(run, p) in run.release.processed_in
    reported = run.reported("vllm", applied, "processed_logprobs" if is_processed else None)
    if is_processed:
        run.compare_reported(applied, reported, "engine-logprobs", "vllm")
    else:
        run.compare_reported(applied, reported, "trl-raw-logprobs", "trl")
    return reported
