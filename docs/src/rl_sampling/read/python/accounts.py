"""Close the accounts of a script that has been followed: each config, with all that may still change it."""

from collections.abc import Sequence
from typing import NamedTuple

from rl_sampling.read.document import Leaf, Tree, Unknown
from rl_sampling.read.python import leaves, own_code
from rl_sampling.read.python.construction import Construction
from rl_sampling.read.python.leaves import Snapshot
from rl_sampling.read.python.memory import Write
from rl_sampling.read.python.objects import Objects
from rl_sampling.read.python.training import Taking
from rl_sampling.read.python.values import (
    ABSENT,
    MADE,
    NONE,
    REST,
    Opaque,
    OwnClass,
    Passed,
    Thing,
    Value,
    blurred,
    is_kind,
    same,
    text_of,
)
from rl_sampling.read.strays import ENGINES_ONLY, TELLING

#: What matters in a generation config or a request, beside the sampling values.
_OF_REQUESTS = frozenset([*TELLING, *ENGINES_ONLY, "seed", "logprobs", "logits_processors"])
_REPLACED = ", which is replaced"
_LATE = "set after the trainer is made, or while it runs"


class _Changes(NamedTuple):
    values: Tree
    unknown: list[Leaf]
    own_code: list[Leaf]


def constructions(run: Objects) -> list[Construction]:
    """List what each trainer gets. A config that none takes counts if other code may take it."""
    training = run.training
    found = [_of_taking(run, taking) for taking in training.takings]
    taken = {taking.config for taking in training.takings}
    for config, facts in training.configs.items():
        writes = [write for write in run.history if write.thing is config]
        has_escaped = any(write.key is REST for write in writes)
        if config not in taken and not facts.is_copied and (has_escaped or not taken):
            found.append(_of_untaken(run, config, writes))
    escaped = next(((name, cause) for name, cause in training.class_changes if name), None)
    if escaped and not found:
        config = Thing("config", escaped[1].place)
        training.register(config, escaped[0])
        found.append(_of_untaken(run, config, []))
    return list({repr(each): each for each in found}.values())


def _of_untaken(run: Objects, config: Thing, writes: Sequence[Write]) -> Construction:
    """Describe a config by its state at the end. A write that this does not show is on a path that ends early."""
    state = leaves.snapshot(run, config)
    changes = _Changes({}, [], [])
    for key, write in {write.key: write for write in writes if write.key is not MADE}.items():
        final = config.slots.get(key, ABSENT)
        if key is REST and not state.rest:
            changes.unknown.append(leaves.unknown(blurred(write.value)))
        elif key is not REST and not isinstance(final, Opaque) and not same(final, write.value):
            changes.values[key] = _leaf("set on some paths only", write)
    for own in run.training.classes:  # another file may hand it to any of these
        if any(isinstance(base, Opaque) and base.last in run.library.trainers for base in own.lineage):
            changes.own_code.extend(own_code.of_trainer(own.lineage, run.library, from_scratch=False))
    for name, place in run.training.generations[: own_code.MAX_LISTED]:
        changes.own_code.append(Leaf(Unknown(f"a call of `{name}`, in a script that makes no trainer"), *place))
    found = _construction(run, config, state, changes)
    generates = any("generate" in name for name, _ in run.training.generations)
    may_train = run.training.learns or any(name.endswith("Trainer") for name in found.imports)
    return found._replace(only_samples=generates and not (may_train or found.unknown or found.uncalled))


def _of_taking(run: Objects, taking: Taking) -> Construction:
    library, passed = run.library, taking.passed
    changes = _late_changes(run, taking)
    from_scratch = run.training.is_from_scratch(taking.base)
    changes.own_code.extend(run.training.own_code[taking.trainer])
    if changes.own_code:  # code that samples by itself has settings of its own, and is reported as a whole
        changes.unknown[:] = [leaf for leaf in changes.unknown if _REPLACED not in leaf.value.reason]
    if from_scratch and not changes.own_code:
        changes.own_code.append(Leaf(Unknown(f"a trainer that is not {library.title}'s"), *passed.place))
    for name, value in passed.keywords.items():
        if name in library.hooks and not same(value, NONE):
            role = f"`{name}`, which takes the place of {library.title}'s own sampling"
            changes.own_code.extend(own_code.of_function(value, role, passed.place))
    if run.training.is_variant(taking):
        reason = f"`{taking.base.name}`, a trainer that has no adapter"
        changes.unknown.append(Leaf(Unknown(reason), *passed.place))
    if passed.rest and not run.training.uncalled:
        changes.unknown.append(leaves.unknown(passed.rest))
    misplaced = {name: value for name, value in passed.keywords.items() if name in TELLING}
    if misplaced and not from_scratch:
        changes.values[taking.base.last] = _tree(misplaced, passed)
    found = _construction(run, taking.config, taking.state, changes)
    return _with_model(run, found._replace(is_taken=True), taking)


def _late_changes(run: Objects, taking: Taking) -> _Changes:
    """Collect the writes to a config, its trainer and the trainer's copy, from the taking to the end of training."""
    library, state = run.library, taking.state
    assert state.trainer
    changes = _Changes({}, [], [])
    writes = run.history[taking.start : taking.end]
    run.spend(len(writes) // 8)
    owners = (taking.config, taking.trainer, state.trainer[1])
    blurs = {write.place: write for write in writes if write.key is REST and write.thing in owners}
    changes.unknown.extend(leaves.unknown(blurred(write.value)) for write in blurs.values())
    for write in writes:
        thing, key = write.thing, str(write.key)
        if write.key is MADE or write.place in blurs:
            continue
        if thing in state.inner:
            changes.values.setdefault(state.inner[thing], _leaf(_LATE, write))
        elif thing not in owners or same(write.value, state.slots.get(key, ABSENT)):
            continue
        elif thing is taking.trainer and (key.startswith(library.sampling_methods) or key in library.hooks):
            role = f"`{key}`, which takes the place of {library.title}'s own"
            changes.own_code.extend(own_code.of_function(write.value, role, write.place))
        elif thing is taking.trainer and (
            key in library.copies or (key == "args" and write.value is not taking.config)
        ):
            changes.unknown.append(_leaf(f"the trainer's `{key}`{_REPLACED}", write))
        elif key in library.deciding and (key in library.fields or thing is taking.config):
            changes.values.setdefault(key, _leaf(_LATE, write))
        elif thing is owners[2] and key in _OF_REQUESTS:
            changes.unknown.append(_leaf(f"a write of `{key}` to the trainer's own settings", write))
    return changes


def _construction(run: Objects, config: Thing, state: Snapshot, changes: _Changes) -> Construction:
    training, facts = run.training, run.training.configs[config]
    values = state.tree | changes.values
    for name, stand_in in facts.borrowed.items():
        if write := next((write for write in run.history if write.thing is stand_in), None):
            values[name] = _leaf("changed in place", write)
    causes = filter(None, [state.rest, *(cause for _, cause in training.class_changes)])
    unknown = {(leaf.file, leaf.line): leaf for leaf in [*map(leaves.unknown, causes), *changes.unknown]}
    patches = (
        own_code.of_function(value, f"`{name}`, which is replaced for the whole program", place)
        for name, value, place in training.patches
    )
    own = [*changes.own_code, *(leaf for each in patches for leaf in each)]
    attributes = {key for key in state.tree if key not in facts.keywords}  # setting one of any name is no error
    environment = run.outside.slots["os.environ"]
    return Construction(
        name=facts.name,
        file=config.place.file,
        line=config.place.line,
        values=values,
        defaults=_tree(facts.defaults, Passed(config.place)),
        parsing=facts.parsing,
        unknown=tuple(unknown.values()),
        own_code=tuple(dict.fromkeys(own)),
        declared=frozenset(facts.declared | attributes - set(run.library.fields)),
        own_flags=None if training.own_flags is None else frozenset(training.own_flags),
        loading=None,
        model_changes={},
        imports=tuple(dict.fromkeys(training.imports)),
        exports=frozenset(str(write.key) for write in run.history if write.thing is environment),
        uncalled=facts.uncalled,
    )


def _with_model(run: Objects, found: Construction, taking: Taking) -> Construction:
    """Add the checkpoint's name, how it is loaded, and what is done to its generation config."""
    assert taking.state.trainer
    model, training = taking.state.trainer[0], run.training
    candidates = model.options if isinstance(model, Opaque) else [model]
    models = [each for each in candidates if isinstance(each, Thing) and each in training.models]
    owners = {training.any_generation_config, *(each.slots.get("generation_config") for each in models)}
    changes: Tree = {}
    for write in run.history[: taking.end]:
        is_replaced = write.thing in models and write.key == "generation_config"
        if is_replaced or (write.thing in owners and (write.key is REST or write.key in _OF_REQUESTS)):
            name = write.key if write.key in _OF_REQUESTS else "generation_config"
            changes[name] = _leaf("set in the model's own generation config", write)
        if write.thing in models and write.key == "generate":
            role = "the model's `generate`, which is replaced"
            found = found._replace(own_code=(*found.own_code, *own_code.of_function(write.value, role, write.place)))
    if not is_kind(model, "model") or not models:
        return found._replace(model_changes=changes)

    loading = training.models[models[0]]
    keywords = _tree(dict(loading.keywords), loading)
    changes |= {key: value for key, value in keywords.items() if key in _OF_REQUESTS or key == "generation_config"}
    name = next(
        filter(None, map(loading.keywords.get, ("model_name", "pretrained_model_name_or_path"))), loading.get(0)
    )
    values = found.values
    if name and text_of(name) and "revision" not in keywords:
        values = values | {run.library.model_key: leaves.entry(name, loading.place, [])}
    return found._replace(values=values, loading=None if loading.rest else keywords, model_changes=changes)


def _tree(values: dict[str, Value], passed: Passed) -> Tree:
    return {
        key: leaves.entry(value, passed.place, []) for key, value in values.items() if not isinstance(value, OwnClass)
    }


def _leaf(reason: str, write: Write) -> Leaf:
    return Leaf(Unknown(reason), *write.place)
