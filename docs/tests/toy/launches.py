"""How Toy's launches are recognised: `toy train` and `toy eval`, with flags."""

from rl_sampling.frameworks.program import Program
from rl_sampling.frameworks.signs import Flags, Signs
from rl_sampling.read.launch import Launch

from .keys import DEFAULTS, NAME, STEPS


def _launches(program: Program) -> list[Launch]:
    is_toy = any(word.text == NAME for word in program.command.words)
    return [program.with_flags(NAME)] if is_toy and program.entry.text in ("train", "eval") else []


SIGNS = Signs(
    surely=_launches,
    launch=r"\btoy +train",
    words={},
    commands=(NAME,),
    flags=Flags((STEPS,), lambda: (STEPS, *DEFAULTS)),
)
