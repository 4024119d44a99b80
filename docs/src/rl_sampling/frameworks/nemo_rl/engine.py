"""How NeMo-RL starts an engine: its arguments, what its server fills in, and which logprobs it reports."""

import re
from typing import Any

from rl_sampling.engines import vllm
from rl_sampling.errors import Unsupported
from rl_sampling.frameworks import variables
from rl_sampling.frameworks.nemo_rl.facts import Facts
from rl_sampling.frameworks.nemo_rl.keys import (
    ARGUMENT_MODE,
    CHECKPOINT_SWITCH,
    DRAFT_TOKENS,
    DYNAMO_FLAGS,
    MODE,
    PARALLEL_SIZES,
    SERVER_DEFAULTS,
    USE_V1,
    backend_of,
    section,
)
from rl_sampling.frameworks.nemo_rl.releases import Release
from rl_sampling.frameworks.run import Run
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.filters import Temperature
from rl_sampling.model.values import Config, Params, pick, without_none

PROCESSED = "processed_logprobs"
#: The arguments of vLLM that this module follows itself.
MODELLED = (ARGUMENT_MODE, CHECKPOINT_SWITCH, SERVER_DEFAULTS)
#: A token that stands for an image or a sound in a prompt, such as `<image>`, `</img>` or `<|video_pad|>`.
PLACEHOLDER = re.compile(r"<[/|]?(\w+_)?(image|img|video|vision|audio|so)(_\w+)?\|?>")


def bans_only_placeholders(words: Any) -> bool:
    return isinstance(words, list) and bool(words) and all(PLACEHOLDER.fullmatch(str(word)) for word in words)


def check_start(release: Release, backend: str, p: Params) -> None:
    """Refuse what NeMo-RL refuses as it starts the engine."""
    if backend == "vllm" and release.vllm_logprobs_mode and ARGUMENT_MODE in p:
        p.refuse(ARGUMENT_MODE, "dict() got multiple values for keyword argument 'logprobs_mode'", "engine-arguments")
    if backend == "dynamo" and p.get(MODE) not in (None, PROCESSED):
        message = (
            "policy.generation.vllm_cfg.logprobs_mode must be 'processed_logprobs' when backend='dynamo'; "
            "the managed --enable-rl option selects processed rollout log probabilities"
        )
        p.refuse(MODE, message, "reported-logprobs")
    if backend == "dynamo" and section(p, "vllm_kwargs").get("speculative_config") is not None:
        message = (
            "policy.generation.vllm_kwargs.speculative_config is not supported by backend='dynamo' because draft "
            "weights are not refit after step 0"
        )
        p.refuse("vllm_kwargs.speculative_config", message, "engine-arguments")


def check_arguments(run: Run[Release, Facts], p: Params, applied: Distribution) -> None:
    """Raise unless the engine's other arguments leave `applied` alone."""
    backend = backend_of(run.path)
    if backend in ("vllm", "dynamo"):
        others = {key: value for key, value in p.items() if not key.startswith(MODELLED)}
        run.require_harmless("vllm", "vllm_kwargs", section(others, "vllm_kwargs"), applied)
    if backend == "dynamo":
        flags = re.findall(r"--([\w-]+)", str(p.get(DYNAMO_FLAGS)))
        run.require_harmless("vllm", DYNAMO_FLAGS, dict.fromkeys(flags, True), applied)
    if backend == "trtllm":
        run.require_harmless("trtllm", "trtllm_kwargs", section(p, "trtllm_kwargs"), applied)
    if backend == "megatron":
        arguments = {
            "num_speculative_tokens": p.get(DRAFT_TOKENS),
            "logprobs_mode": logprobs_mode(run.release, backend, p),
        }
        run.require_harmless("megatron", "mcore_generation_config", arguments, applied)


def served(run: Run[Release, Facts], p: Params, sent: Config) -> Config:
    """The request, once the engine's server has filled in what it leaves out."""
    defaults = without_none(pick(section(p, SERVER_DEFAULTS), *vllm.DEFAULTS))
    for name in defaults:
        run.because("sent", "checkpoint-defaults", name, key=f"{SERVER_DEFAULTS}.{name}")
    if run.path == "megatron-http":
        return run.serve("megatron", sent)
    if run.path == "dynamo-http":  # its worker gives a request that carries token ids no defaults
        return run.serve("vllm", sent, endpoint="chat")
    if run.path not in ("vllm-http", "dynamo"):
        return sent
    run.keys |= {name: f"{SERVER_DEFAULTS}.{name}" for name in defaults if name not in sent}
    source = p.get(CHECKPOINT_SWITCH) or "auto"
    if source not in ("auto", "vllm"):
        message = "vLLM fills in min_p and repetition_penalty from this folder, which was not read"
        raise Unsupported(message, CHECKPOINT_SWITCH, "checkpoint-defaults")
    return run.serve("vllm", sent, "checkpoint-defaults" if source == "auto" else "", defaults, endpoint="chat")


def without_placeholders(run: Run[Release, Facts], p: Params, params: Config) -> Config:
    """Leave a ban on placeholders out of the comparison. Any other ban needs vLLM's tokenizer."""
    if bans_only_placeholders(params.get("bad_words")):
        return {name: value for name, value in params.items() if name != "bad_words"}
    if params.get("bad_words") and run.path == "vllm" and not _loads_tokenizer(p):
        message = (
            "vLLM bans these words only if it has a tokenizer, which with this config depends on the model. "
            "If it does, the trainer's logprobs differ from the engine's."
        )
        raise Unsupported(message, "bad_words", "bad-words")
    return params


def _loads_tokenizer(p: Params) -> bool:
    needed = p.get("stop_strings") is not None or p.get("vllm_cfg.expose_http_server")
    return not p.get("vllm_cfg.skip_tokenizer_init", not needed)


def logprobs_mode(release: Release, backend: str, p: Config) -> str | None:
    """The mode that the engine is started with. None leaves it to the engine."""
    if backend == "vllm":
        written = p.get(MODE) if release.reads_logprobs_mode else None
        mode: str | None = release.vllm_logprobs_mode or written or p.get(ARGUMENT_MODE)
        return mode
    return PROCESSED if backend == "dynamo" or (backend == "megatron" and release.megatron_processed) else None


def reported(run: Run[Release, Facts], p: Params, engine: str, applied: Distribution) -> Distribution | None:
    """What the engine's logprobs describe. Where that is not what it applies, the cause is recorded."""
    release, backend = run.release, backend_of(run.path)
    if backend == "dynamo" and p.get(ARGUMENT_MODE) is not None:
        raise Unsupported("Dynamo sets a logprobs mode of its own, which this may or may not replace", ARGUMENT_MODE)
    if is_old(run, p):
        return applied
    mode = logprobs_mode(release, backend, p)
    run.keys["logprobs_mode"] = MODE if release.reads_logprobs_mode and p.get(MODE) else ARGUMENT_MODE
    logprobs = run.reported(engine, applied, mode)
    if release.patches_vllm and _in_own_process(p):
        logprobs = _patched(p, applied)
    run.compare_reported(
        applied, logprobs, "patched-logprobs" if release.patches_vllm else "reported-logprobs", backend
    )
    if backend == "vllm" and mode == PROCESSED and p.get(MODE) not in (None, mode) and applied.effective:
        what = f"{p[MODE]} is written, but NeMo-RL {release} does not read this key, and always asks for {mode}."
        run.because("sent", "reported-logprobs", "logprobs_mode", key=MODE, what=what)
    if backend == "sglang":
        return variables.sglang_logprobs(run, run.facts.variables, applied, "logprob-variables")
    return logprobs


def is_old(run: Run[Release, Facts], p: Config) -> bool:
    """Whether vLLM's old engine runs, whose logprobs are always those that it samples from."""
    variable = run.facts.variables.get(USE_V1)
    if variable is None or variable.text == "1" or not run.release.has_old_engine:
        return False
    if variable.text is None and p["temperature"] == 1:  # the two engines then give the same verdict
        return False
    if variable.text is None:
        message = f"The value of {USE_V1} is not known, and selects vLLM's engine."
        raise Unsupported(message, USE_V1, "logprob-variables")
    if run.path != "vllm" or p.get("vllm_cfg.async_engine"):
        message = f"{USE_V1} selects vLLM's old engine, which is covered only for its synchronous worker."
        raise Unsupported(message, USE_V1, "logprob-variables")
    return True


def _patched(p: Params, applied: Distribution) -> Distribution:
    tempered = applied.only(Temperature)
    if tempered.effective and p.get("vllm_cfg.precision") == "float32":
        message = "the patch of vLLM divides float32 logits in place, so the temperature may be applied twice"
        raise Unsupported(message, "vllm_cfg.precision", "patched-logprobs")
    return tempered


def _in_own_process(p: Params) -> bool:
    """Whether vLLM runs in a new process. Only that sees the patch, since the worker has already imported it."""
    return bool(p.get("vllm_cfg.async_engine")) or any(p.get(key, 1) != 1 for key in PARALLEL_SIZES)
