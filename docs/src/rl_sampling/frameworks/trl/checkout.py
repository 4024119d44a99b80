"""How a source tree of TRL is recognised, and which of its parts a launch runs."""

import re
from pathlib import Path

from rl_sampling.frameworks.checkouts import Checkout, Use, text_of
from rl_sampling.frameworks.trl.keys import ASYNC, GRPO, MODELLED, RLOO
from rl_sampling.frameworks.trl.releases import COLOCATE, LIGER, SERVER, Release


def _number(root: Path) -> str:
    stated = re.search(r'^__version__ = "(.+)"', text_of(root / "trl/__init__.py"), re.MULTILINE)
    return stated[1] if stated else text_of(root / "VERSION")


def _unused(use: Use) -> set[str]:
    trainer = {"rloo": RLOO, "async": ASYNC}.get(use.path.partition("-")[0], GRPO)
    used = {trainer}
    if trainer == ASYNC:
        used |= {"vllm", SERVER}
    elif use.path.endswith("-vllm"):
        used |= {"vllm", str(use.config.get("vllm_mode", use.release.vllm_modes[0]))}
    else:
        used |= {"transformers", "batching"} if use.path.endswith("batching") else {"transformers"}
    if any(use.config.get(key) for key in LIGER):
        used.add("liger")
    return {*MODELLED, "vllm", "transformers", "batching", SERVER, COLOCATE, "liger"} - used


CHECKOUT = Checkout(
    releases=Release,
    folder=Path(__file__).parent,
    package="trl",
    markers=["trl/trainer/__init__.py"],
    number=_number,
    owners=["huggingface", "lvwerra"],
    unused=_unused,
    own_trainer=["num_generations", r"\nclass \w+\(.*Trainer\)", r"\.generate\(|softmax\("],
)
