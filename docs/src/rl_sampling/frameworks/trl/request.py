"""What TRL sends to an engine.

`named` holds the config's own sampling fields, and `extras` its
`generation_kwargs`. The extras win, though the trainer never sees them.
"""

from typing import Any

from rl_sampling.frameworks.trl.releases import Release

Fields = dict[str, Any]


def to_transformers(named: Fields, extras: Fields) -> Fields:
    # None is sent as it is, so the checkpoint may fill it in.
    return named | {"do_sample": True} | extras


def to_vllm(release: Release, named: Fields, extras: Fields) -> Fields:
    for_none = {"top_k": release.none_top_k, "min_p": 0.0}
    sent = {}
    for name, value in named.items():
        sent[name] = for_none.get(name) if value is None else value
    return sent | extras


def from_async_grpo(release: Release, named: Fields) -> Fields:
    sent = dict(named)
    if sent.get("min_p") is None:
        sent.pop("min_p", None)
    if release.guards_more:  # its config has no such field then
        sent["repetition_penalty"] = 1.0
    return sent
