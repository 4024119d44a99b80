"""How the adapters answer verl's recorded calls."""

from pytest import approx

from conformance.replay import dumps
from rl_sampling import Rejected, engines, request, trace
from rl_sampling.engines import vllm
from rl_sampling.frameworks import verl
from rl_sampling.frameworks.target import Target
from rl_sampling.frameworks.verl import adapter, reader
from rl_sampling.frameworks.verl.facts import Facts
from rl_sampling.frameworks.verl.keys import VAL, full_name, names, switches_in
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.model.values import pick
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override


def step(target, config, logits):
    """None where the engine refuses the logprobs mode, which its stand-in does not."""
    try:
        return trace(target, config)
    except Rejected as error:
        if error.system == "verl":
            raise
        return None


def step_agrees(run, row):
    """verl decides which logprobs to ask for. What the engine then reports is held to the engine's own recording."""
    given, real = row["input"], row["result"]
    target = Target.parse(given["target"])
    version = target.release.engines.get(target.path, [""])[-1]
    if run is None:
        return real["logprobs_mode"] is not None and not vllm.Release.at(version).has_modes
    reported = (
        engines.reported(f"{target.path}@{version}", run.applied, real["logprobs_mode"]) if real["kept"] else None
    )
    same_stages = (run.sent, run.reported, run.weighted) == (real["sent"], reported, real["weighted"])
    return same_stages and run.scored(given["logits"]) == approx(real["scored"], abs=5e-6)


def sample(target, config, checkpoint, transformers, logits, validation=False):
    versions = {"transformers": transformers}
    run = trace(target, config, generation_config=checkpoint, validation=validation, engine_versions=versions)
    return run.applied(logits, prompt=[1])


def server(target, config, request):
    target = Target.parse(target)
    return verl.server(target.path, verl.rollout_config(config, target.version), request)


def custom_loop(target, config, validation=False, agent_name=None):
    """The loop on the verl page adds its penalty to each request, unless the data names another loop."""
    penalty = {} if agent_name else {"repetition_penalty": 1.2}
    return request(target, pick(config, "mode"), validation=validation) | penalty


def group(target, config):
    run = trace(target, config)
    found = {cause.behaviour for cause in run.causes_at("rollout")}
    return {
        "replicas_share_a_seed": any("two replicas" in note for note in run.notes),
        "requests_share_a_seed": "verl-full-determinism" in found,
        "names_an_adapter": "model.lora_rank" in config and "verl-lora-request" not in found,
    }


def sends_adapter(target, config):
    return trace(target, config).on_policy


def reference(target, config):
    keys = ("actor_rollout_ref", "ref", "temperature")
    if "ref.temperature" in config and (error := adapter.stray(Target.parse(target).release, keys, config, Facts())):
        raise Rejected(error)


def switches(target, name):
    return switches_in(name, Target.parse(target).version)


def phases(target, config):
    release = Target.parse(target).release
    runs = {
        "validation": adapter.validates_first(release, config),
        "training": adapter.trains(release, config, Facts()),
    }
    return [phase for phase in runs if runs[phase]]


def teacher(target, config):
    trace(target, config)
    return 1.0


def compose(target, overrides):
    """Stop where Hydra does."""
    launch = Launch("verl", overrides=tuple(map(Override.parse, overrides)))
    settings = reader.read(launch, Target.parse(target).release, "")
    if settings.refused:
        raise Rejected(settings.refused[0].message)
    return {key: value for key, value in settings.values.items() if key.removeprefix(VAL) in PARAMETERS}


def listed(target, name):
    return sorted(names(name, Target.parse(target).version))


def stray(target, key):
    if error := adapter.stray(Target.parse(target).release, tuple(full_name(key).split(".")), {}, Facts()):
        raise Rejected(error)


CALLS = {
    "keys": listed,
    "fields": listed,
    "custom-loop": custom_loop,
    "sends-adapter": sends_adapter,
    **{call.__name__: call for call in (group, reference, switches)},
    **{call.__name__: call for call in (step, request, sample, server, phases, teacher, compose, stray)},
    **dumps.CALLS,
}
AGREES = {"step": step_agrees, **dumps.AGREES}
