"""How the adapters answer TRL's recorded calls."""

from rl_sampling import request, trace
from rl_sampling.frameworks import Target, trl
from rl_sampling.frameworks.fields import fields
from rl_sampling.values import Params


def applied(target, config, generation_config, logits, prompt):
    return trace(target, config, generation_config=generation_config, validation=True).applied(logits, prompt)


def replays(target, config):
    request(target, config)
    parsed = Target.parse(target)
    return trl.replays(parsed.path, parsed.release, Params("trl", trl.DEFAULTS | config))


CALLS = {
    "fields": lambda target, name: sorted(fields(name, Target.parse(target).version)),
    "scored": lambda target, config, logits: trace(target, config).scored(logits),
    **{call.__name__: call for call in (request, applied, replays)},
}
AGREES = {}
