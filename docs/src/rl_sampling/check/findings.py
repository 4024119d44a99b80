"""Compare the four stages of a launch. Whatever differs is a finding."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rl_sampling import Distribution, Rejected, Trace, Unsupported, trace
from rl_sampling.check.launch import Launch, parameter
from rl_sampling.engines.vllm import FLOOR
from rl_sampling.evidence import SYSTEMS
from rl_sampling.filters import GREEDY, MinP, Penalty, Temperature, TopK, TopP
from rl_sampling.params import NEUTRAL, Config, spell

#: Worst first.
VERDICTS = ("unchecked", "fails", "mismatch", "ignored")
_STEPS = {step.key: step for step in (Temperature, TopK, TopP, MinP, Penalty)}


@dataclass(frozen=True)
class Finding:
    verdict: str
    id: str
    #: The adapter's name for the key at fault.
    key: str
    message: str
    #: The systems whose behaviour the finding rests on.
    systems: tuple[str, ...] = ()


@dataclass
class Comparison:
    findings: list[Finding]
    training: Trace | None = None
    validation: Trace | None = None


def compare(launch: Launch, checkpoint: Config | None) -> Comparison:
    framework = launch.target.framework
    result = Comparison([])
    try:
        launch.target.covered()
        for override, message, _ in launch.refused:
            result.findings.append(Finding("fails", launch.override_section, override.name, f"Hydra: {message}"))
        for key in launch.missing:
            message = f"{SYSTEMS[framework].name} requires this key: Field required"
            result.findings.append(Finding("fails", "config-keys", key, message))
        if not result.findings:
            target = str(launch.target)
            result.training = trace(target, launch.values, generation_config=checkpoint)
            result.validation = trace(target, launch.values, generation_config=checkpoint, validation=True)
            result.findings += _mismatches(launch, result.training)
            explained = {finding.id for finding in result.findings}
            ignored = _ignored(launch, result.training, result.validation)
            result.findings += [finding for finding in ignored if finding.id not in explained]
    except Unsupported as error:
        key = next((key for key in ("backend", "name") if key in launch.values), "--target")
        result.findings = [Finding("unchecked", "no-adapter", key, str(error))]
    except Rejected as error:
        validation = result.training is not None
        key = error.key if error.system == framework and not validation else launch.source(error.key, validation)
        message = f"{SYSTEMS[error.system].name}: {error}"
        result.findings = [Finding("fails", error.behaviour, key, message, (error.system,))]
    return result


def _mismatches(launch: Launch, t: Trace) -> list[Finding]:
    if t.scored is None:
        return []
    systems = (launch.target.framework, "dynamo" if launch.target.path.startswith("dynamo") else t.engine)
    found: dict[str, Finding] = {}
    if t.applied != t.scored:
        message = f"The engine samples from [{t.applied}], but the trainer scores [{t.scored}]."
        for name in _differing(t, t.scored):
            key = launch.source(name)
            if name in t.inherits and key == name:
                section = launch.inherited_section
            elif _floored(name, t):
                section = "temperature-floor"
            else:
                section = launch.unscored_section(key)
            found.setdefault(section, Finding("mismatch", section, key, message, systems))
        if not found:
            found["filter-order"] = Finding("mismatch", "filter-order", launch.source("top_p"), message, systems)
    if t.reported is not None and t.reported not in (t.applied, *([t.scored] if found else [])):
        message = f"The engine samples from [{t.applied}], but reports logprobs of [{t.reported}]."
        key = launch.source(_differing(t, t.reported)[0])
        found[launch.reported_section] = Finding("mismatch", launch.reported_section, key, message, systems)
    return list(found.values())


def _differing(t: Trace, other: Distribution) -> list[str]:
    """The parameters in which the sampled distribution differs from another."""
    sampled, others = t.applied.parameters, other.parameters
    if "kept_set" in others:
        others = t.applied.only(TopK, TopP, MinP).parameters | others
    elif t.applied.greedy != other.greedy:
        asking = [key for key, value in t.sent.items() if _asked(key, value).greedy]
        if asking:
            return asking
    if "logprobs_divided_by" in others:
        return ["temperature"]
    return [key for key in NEUTRAL if sampled.get(key) != others.get(key)]


def _floored(name: str, t: Trace) -> bool:
    return name == "temperature" and 0 != float(t.sent.get(name) or 0) < FLOOR


def _asked(name: str, value: Any) -> Distribution:
    """The distribution that one value asks for."""
    if (name == "do_sample" and value is not None and not value) or (name == "temperature" and value == 0):
        return Distribution(GREEDY)
    return Distribution(_STEPS[name](float(value))) if name in _STEPS and value is not None else Distribution()


def _ignored(launch: Launch, training: Trace, validation: Trace) -> Iterator[Finding]:
    """The written values that the sampler does not follow."""
    prefix, values = launch.validation_prefix, launch.values
    for_validation = [key for key in launch.sampling_keys if prefix and key.startswith(prefix)]
    for_training = [key for key in launch.sampling_keys if key not in for_validation]
    reported = set()
    for t, keys in ((training, for_training), (validation, for_validation)):
        greedy_by_choice = any(_asked(parameter(key), values[key]).greedy for key in keys)
        for key in keys:
            name, value = parameter(key), values[key]
            asked = _asked(name, value)
            if asked.greedy:
                followed = t.applied.greedy
            elif name == "do_sample":
                followed = value is None or t.sent.get("temperature") != 0
            elif t.applied.greedy and name != "repetition_penalty":
                followed = greedy_by_choice or (name != "temperature" and not asked.effective)
            else:
                followed = value is None or asked.parameters.get(name) == t.applied.parameters.get(name)
            if not followed and (name, value) not in reported:  # a validation key often just repeats a training key
                reported.add((name, value))
                section = "temperature-floor" if _floored(name, t) else launch.ignored_section(key)
                phase = "validation" if t is validation else "the engine"
                message = f"{spell(value)} is written, but {phase} samples from [{t.applied}]."
                yield Finding("ignored", section, key, message, (launch.target.framework, t.engine))
