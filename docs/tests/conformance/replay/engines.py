"""How the adapters answer the engines' recorded calls."""

from rl_sampling import engines, probabilities
from rl_sampling.engines.keys import keys_of


def sampled(target, logits, params, **seen):
    return probabilities(target, logits, sampler="torch", **seen, **params)


def reported(target, logits, params, mode, prompt=(), output=()):
    applied = engines.applied(target, params, "torch", len(logits))
    return engines.reported(target, applied, mode)(logits, prompt, output)


def served(target, body, generation_config, **options):
    return engines.applied(target, engines.served(target, body, generation_config, **options))


def configured(target, body, generation_config, logits, prompt):
    return engines.applied(target, engines.served(target, body, generation_config))(logits, prompt)


def effects(target, params, modes):
    """Whether each stage has a constraint that the adapters cannot put into numbers."""

    def effect(stage):
        steps = stage.before_temperature.steps
        return "nothing" if not steps else "cut" if all(step.cuts for step in steps) else "shift"

    applied = engines.applied(target, params)
    stages = {"applied": applied} | {mode or "default": engines.reported(target, applied, mode) for mode in modes}
    return {name: effect(stage) for name, stage in stages.items()}


def accepts(target, params, arguments):
    engines.require_harmless(target, arguments, engines.applied(target, params))


def keywords(target):
    """The parameters that the adapter takes at this version, and every other key that it knows of."""
    name, _, version = target.partition("@")
    module, keys = engines.ENGINES[name], keys_of(name)
    return set(module.takes(module.Release.at(version))), {*keys.harmless, *keys.unmodelled}


def _same_keywords(got, row):
    takes, others = got
    return takes <= set(row["result"]) <= takes | others


CALLS = {call.__name__: call for call in (reported, served, configured, effects, accepts, keywords)}
CALLS["probabilities"] = sampled
#: For a call whose result is not compared as it stands: whether the adapter's answer agrees with the row.
AGREES = {
    "served": lambda got, row: got == engines.applied(row["input"]["target"], row["result"]),
    "keywords": _same_keywords,
}
