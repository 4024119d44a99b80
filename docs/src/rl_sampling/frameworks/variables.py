"""The environment variables of a run's workers that change which logprobs its engine reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rl_sampling.engines.releases import precedes
from rl_sampling.frameworks.run import Run
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.values import spell
from rl_sampling.read.document import Leaf, Tree, Unknown
from rl_sampling.read.interpolation import resolve
from rl_sampling.read.launch import Launch

#: It has SGLang report logprobs from before the temperature. Versions before 0.5.4 read it without the prefix.
SGLANG_ORIGINAL, OLD_SGLANG_ORIGINAL = SGLANG = ("SGLANG_RETURN_ORIGINAL_LOGPROB", "RETURN_ORIGINAL_LOGPROB")


class Variable(NamedTuple):
    name: str
    #: What a finding calls it: its key in the config, or its own name if the launch's environment has it.
    key: str
    #: None where only running could give it.
    text: str | None


@dataclass(frozen=True)
class Variables:
    """Those that are set."""

    found: tuple[Variable, ...] = ()

    def get(self, name: str) -> Variable | None:
        return next((variable for variable in self.found if variable.name == name), None)


def of_workers(
    launch: Launch, tree: Tree, names: Iterable[str], sections: Iterable[str]
) -> tuple[Variables, dict[str, Leaf]]:
    """Find variables in the config's `sections`, the strongest first, or else in the launch's environment.

    The second result has the place of each, by its key.
    """
    found, places = [], {}
    for name in names:
        in_config = ((key, resolve(tree, key, launch.environment)) for key in (f"{each}.{name}" for each in sections))
        key, leaf = next(((key, leaf) for key, leaf in in_config if leaf), (name, _exported(launch, name)))
        if leaf:
            found.append(Variable(name, key, None if isinstance(leaf.value, Unknown) else spell(leaf.value)))
            places[key] = Leaf(None, leaf.file, leaf.line)
    return Variables(tuple(found)), places


def _exported(launch: Launch, name: str) -> Leaf | None:
    """Give a variable of the launch. A file that it sources and that was not read seldom sets so rare a one."""
    value = launch.environment.get(name)
    return None if value is None or value is launch.environment.others else Leaf(value, launch.file, launch.line)


def sglang_logprobs(
    run: Run[Any, Any], variables: Variables, applied: Distribution, behaviour: str
) -> Distribution | None:
    """Give what SGLang's logprobs describe, and record where a variable takes the temperature out of them."""
    usual, original = run.reported("sglang", applied), run.reported("sglang", applied, "original")
    is_old = "sglang" in run.engine_versions and precedes(run.engine_versions["sglang"], "0.5.4")
    variable = variables.get(OLD_SGLANG_ORIGINAL if is_old else SGLANG_ORIGINAL)
    if variable is None or usual is None or original is None or usual == original:
        return usual
    if variable.text is None:
        what = f"The value of {variable.name} is not known. If it is 1, SGLang's logprobs lack the temperature."
        run.assume(behaviour, variable.key, what)
    elif variable.text.lower() in ("1", "true"):
        run.because("reported", behaviour, *usual.differences(original), key=variable.key, system="sglang")
        return original
    return usual
