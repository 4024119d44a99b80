"""How the adapters answer verl's recorded calls."""

from rl_sampling import Rejected, request, trace
from rl_sampling.config import verl as reader
from rl_sampling.config.launch import Launch
from rl_sampling.config.overrides import Override
from rl_sampling.config.settings import compose as hydra
from rl_sampling.config.tree import find, plain
from rl_sampling.frameworks import Target, verl
from rl_sampling.frameworks.fields import fields
from rl_sampling.parameters import PARAMETERS
from rl_sampling.values import flatten, pick


def server(target, config, request):
    _, path, version = Target.parse(target)
    return verl.server(path, verl.rollout_config(config, version), request)


def custom_loop(target, config):
    """The loop on the verl page adds the configured penalty to the request."""
    return server(target, config, request(target, config) | pick(config, "repetition_penalty"))


def compose(target, overrides):
    """Stop where Hydra does."""
    defaults = reader.read(Launch("verl"), Target.parse(target).release, "").tree
    tree, refused = hydra(defaults, [Override.parse(text) for text in overrides], reader.LAYOUT, str)
    if refused:
        raise Rejected(refused[0].message)
    rollout = flatten(plain(find(tree, verl.ROLLOUT)))
    return {key: value for key, value in rollout.items() if key.removeprefix(verl.VAL) in PARAMETERS}


CALLS = {
    "fields": lambda target, name: sorted(fields(name, Target.parse(target).version)),
    "scored": lambda target, config, logits: trace(target, config).scored(logits),
    "custom-loop": custom_loop,
    **{call.__name__: call for call in (request, server, compose)},
}
AGREES = {}
