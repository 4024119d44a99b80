"""How a source tree of verl is recognised, and which of its parts a launch runs."""

from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout, Use, text_of
from rl_sampling.frameworks.verl.keys import FUSED, defaults, has_old_actor, strategy
from rl_sampling.frameworks.verl.releases import Release

VERSION = "verl/version/version"


def _unused(use: Use) -> set[str]:
    config = defaults(use.release) | dict(use.config)
    is_async = config.get("mode") == "async" or bool(config.get("multi_turn.enable")) or use.facts.only_generates
    runs = {
        use.path: True,
        strategy(config).removesuffix("2"): not use.facts.only_generates,
        "async": is_async,
        "sync": config.get("mode") != "async",
        "generation": use.facts.only_generates,
        "training": not use.facts.only_generates,
        "fire": config.get("use_fire_sampling"),
        "remax": config.get("algorithm.adv_estimator") == "remax",
        "teachers": config.get("distillation.enabled"),
        "engines": not has_old_actor(use.release, config),
        "v1": use.release.has_queue_trainer and config.get("trainer.use_v1", True),
        "fused": config.get(FUSED),
    }
    return {part for part in CHECKOUT.parts if not runs.get(part)}


CHECKOUT: Checkout = Checkout(
    releases=Release,
    folder=Path(__file__).parent,
    package="verl",
    markers=[VERSION, "verl/trainer/ppo/ray_trainer.py"],
    number=lambda root: text_of(root / VERSION).strip(),
    owners=["verl-project", "volcengine"],
    unused=_unused,
    plugins=lambda use: [file for files in use.facts.plugins.values() for file in files],
)
