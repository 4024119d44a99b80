"""How the adapters answer NeMo-RL's recorded calls."""

import math

from conformance.replay.nemo_rl_loader import load, load_merged
from rl_sampling import Rejected, Trace, engines
from rl_sampling.frameworks import nemo_gym
from rl_sampling.frameworks.nemo_rl import adapter as nemo_rl
from rl_sampling.frameworks.nemo_rl import trainer as nemo_trainer
from rl_sampling.frameworks.nemo_rl.facts import Facts
from rl_sampling.frameworks.nemo_rl.keys import backend_of
from rl_sampling.frameworks.target import Target
from rl_sampling.model.values import Params


def _with_facts(config):
    """The probe takes the launcher as `algorithm`, among the config's keys."""
    keys = {key: value for key, value in config.items() if key != "algorithm"}
    return keys, Facts(config["algorithm"]) if "algorithm" in config else nemo_rl.facts_of(keys)


def request(target, config, **options):
    return Target.parse(target).request(*_with_facts(config), **options)


def trace(target, config, generation_config=None):
    return Target.parse(target).trace(*_with_facts(config), checkpoint=generation_config)


def paths(target):
    return list(nemo_rl.paths(Target.parse(target).release))


def handler(target, config, request):
    target = Target.parse(target)
    if target.path == "trtllm-http":
        return nemo_gym.trtllm_handler(config, request)
    return nemo_gym.vllm_handler(config, request, release=target.release)


def run(target, config, logits, generation_config=None):
    """The trace. An engine's refusal is a result too, since the probe stops at the engine's door."""
    try:
        return trace(target, config, generation_config=generation_config)
    except Rejected as error:
        if error.system == "nemo-rl":
            raise
        return str(error)


def same_run(got, row):
    """The trace has what the engine makes of the recorded arguments and request, and the trainer's probabilities."""
    given, result = row["input"], row["result"]
    try:
        stages = _engine_stages(Target.parse(given["target"]), result, given.get("generation_config"))
    except Rejected as error:
        return got == str(error)
    return (
        isinstance(got, Trace)
        and (got.sent, got.applied, got.reported) == (result["sent"], *stages)
        and _same_scores(got.scored(given["logits"]), result["scored"], got.outside)
    )


def _engine_stages(target, result, checkpoint):
    """What the engine applies and reports. Its adapter is held to the real engine by recordings of its own."""
    params, arguments = result["sent"], dict(result["engine"])
    name = backend_of(target.path).replace("dynamo", "vllm")
    engine = f"{name}@{target.release.engines.get(name, [''])[-1]}"
    reads_checkpoint = arguments.pop("generation_config", "auto") == "auto"
    if target.path in ("vllm-http", "dynamo"):
        params = engines.served(engine, params, checkpoint if reads_checkpoint else None)
    sampler = arguments.pop("sampling_backend", "torch") if name == "megatron" else None
    applied = engines.applied(engine, params, sampler)
    if name == "megatron":
        engines.require_harmless(engine, arguments, applied)
    # Dynamo's own flag selects processed logprobs, behind the door at which the probe stops.
    mode = "processed_logprobs" if target.path.startswith("dynamo") else arguments.get("logprobs_mode")
    return applied, engines.reported(engine, applied, mode)


def scored(target, config, logits):
    """The trainer alone, since an engine would refuse some of these values first."""
    return nemo_trainer.scored(Target.parse(target).release, Params("nemo-rl", config), len(logits))(logits)


def scored_with_old_engine(target, config, logits):
    return nemo_trainer.scored_with_old_engine(Target.parse(target).release, Params("nemo-rl", config))(logits)


def same_scored(got, row):
    if row.get("ties"):  # which tied token is kept is arbitrary, so compare how many are
        return _same_scores(sorted(p or nemo_trainer.OUTSIDE for p in got), sorted(row["result"]))
    return _same_scores(got, row["result"])


def _same_scores(probabilities, recorded, outside=nemo_trainer.OUTSIDE):
    pairs = zip(probabilities, recorded, strict=True)
    return all(math.isclose(probability or outside, theirs, abs_tol=5e-6) for probability, theirs in pairs)


def weighted(target, config):
    return trace(target, config).weighted


def reward(target, config, logits):
    keys, facts = _with_facts(config)
    reference = nemo_trainer.reference_in_reward(Target.parse(target).release, Params("nemo-rl", keys), facts)
    return reference and reference(logits)


def same_reward(got, row):
    return got == row["result"] if None in (got, row["result"]) else _same_scores(got, row["result"])


def masked(logprobs, mask):
    outside = math.log(trace("nemo-rl", {}).outside)
    return [outside if x == -math.inf else x for x, counts in zip(logprobs, mask, strict=True) if counts]


def still_counts(got, row):
    """The caller's mask stays as it was, so the position still counts."""
    after = row["result"]
    return got == [x for x, counts in zip(after["logprobs"], after["mask"], strict=True) if counts]


CALLS = {call.__name__: call for call in (paths, request, handler, run, scored, weighted, reward, masked, load)}
CALLS |= {"load-merged": load_merged, "scored_with_old_engine": scored_with_old_engine}
AGREES = {"run": same_run, "scored": same_scored, "reward": same_reward, "masked": still_counts}
