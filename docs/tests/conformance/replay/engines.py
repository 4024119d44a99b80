"""How the adapters answer the engines' recorded calls."""

from rl_sampling import engines, probabilities


def reported(engine, logits, params, mode, prompt=(), output=()):
    sampled = engines.applied(engine, params, "torch", len(logits))
    return engines.reported(engine, sampled, mode)(logits, prompt, output)


def served(engine, body, generation_config):
    return engines.applied(engine, engines.ENGINES[engine].served(body, generation_config))


def sampled(engine, logits, params, **seen):
    return probabilities(engine, logits, sampler="torch", **seen, **params)


CALLS = {"probabilities": sampled, "reported": reported, "served": served}
#: For a call whose result is not compared as it stands: whether the adapter's answer agrees with the row.
AGREES = {"served": lambda got, row: got == engines.applied(row["input"]["engine"], row["result"])}
