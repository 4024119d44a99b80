"""The config that a verl launch starts from: its release's defaults, as its copy of verl has them."""

from functools import reduce

from rl_sampling.frameworks.trees.memory import remembered
from rl_sampling.frameworks.verl import fork, layout
from rl_sampling.frameworks.verl.keys import ROLLOUT, defaults, full_name, rollout_section, switches_in
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.frameworks.verl.trainer import TEACHER
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.read.document import MISSING, Leaf, Tree
from rl_sampling.read.tree import find, put

#: Where the defaults of `main_generation` differ.
GENERATION = {"top_p": 0.7, "top_k": 50}
#: These stand for a switch of Hydra's files, with a value and with none. The adapter knows the values that matter.
SET, NULL = Leaf("as shipped"), Leaf(None)


@remembered
def defaults_of(release: Release, config: str) -> Tree:
    """Give the sampling defaults of one of verl's configs, and each other switch that it has."""
    rollout = rollout_section(config)
    values = defaults(release) | ({} if rollout == ROLLOUT else GENERATION)
    switches = switches_in(config, release.like) if rollout == ROLLOUT else {}
    leaves = {name: SET if has_value else NULL for name, has_value in switches.items()}
    leaves |= {TEACHER: NULL} if release.has_teachers else {}  # it follows the rollout's temperature
    leaves |= {full_name(key, rollout): Leaf(value) for key, value in values.items()}
    if release.root:
        own = fork.sections(release.root, config)
        absent = _absent(own, leaves, rollout)
        leaves |= _switches(own, leaves, rollout, with_values=release.is_tree) | _values(own, leaves, rollout)
        for name in absent:
            if fork.lacks_key(release.root, config, name):
                del leaves[name]
            else:  # another of its files may have it, so no form of override is refused
                leaves[name] = NULL
    return reduce(lambda tree, named: put(tree, *named), leaves.items(), {})


def _values(own: Tree, usual: dict[str, Leaf], rollout: str) -> dict[str, Leaf]:
    """Take a copy's sampling values. Only one that a fork changed for training counts as written."""
    found = {}
    for name, key in layout.listed(rollout).items():
        if key.asks and isinstance(leaf := find(own, key.name), Leaf):
            is_usual = leaf.value == usual[key.name].value if key.name in usual else _is_off(name, leaf)
            found[key.name] = Leaf(leaf.value) if is_usual or key.asks != "training" else leaf
    return found


def _is_off(name: str, leaf: Leaf) -> bool:
    return leaf.value in (None, PARAMETERS[name].neutral) if name in PARAMETERS else False


def _absent(own: Tree, usual: dict[str, Leaf], rollout: str) -> list[str]:
    """Name the release's switches that a copy's sections lack, though it has the section that would hold them."""
    missing = (name for name in _switch_names(rollout) if usual.get(name) is SET and find(own, name) is None)
    return [name for name in missing if find(own, name.rpartition(".")[0]) is not None]


def _switch_names(rollout: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*layout.layout(rollout).switches, full_name("logprobs_mode", rollout)]))


def _switches(own: Tree, usual: dict[str, Leaf], rollout: str, *, with_values: bool) -> dict[str, Leaf]:
    """Take a copy's switches. Where it has one that its release lacks, no form of override is refused."""
    found = {}
    for name in _switch_names(rollout):
        entry = find(own, name)
        if with_values and isinstance(entry, Leaf) and _is_plain(entry):
            found[name] = Leaf(entry.value)
        elif entry is not None and name not in usual:
            found[name] = NULL
    return found


def _is_plain(leaf: Leaf) -> bool:
    return leaf.value not in (None, MISSING) and "${" not in leaf.text
