"""How the adapters answer TRL's recorded calls."""

import math
from dataclasses import replace

import yaml

from conformance.replay import dumps
from rl_sampling import Distribution, request, trace
from rl_sampling.check.judgement import Case, judge
from rl_sampling.frameworks.target import Target
from rl_sampling.frameworks.trl import hazards
from rl_sampling.frameworks.trl import keys as trl_keys
from rl_sampling.frameworks.trl.facts import OWN_FLAGS, Server
from rl_sampling.model.constraints import AllowedTokens, Grammar
from rl_sampling.read.document import parse as parse_yaml
from rl_sampling.read.launch import Launch
from rl_sampling.read.overrides import Override

# As in the probe, whose modules need torch.
LOGITS, PROMPT, GRAMMAR = [2.0, 1.5, 1.0, 0.0, -0.5, -2.0], [1], [0, 1, 3]


def step(target, config, generation_config=None, logits=LOGITS):
    run = trace(target, config, generation_config=generation_config)
    stages = {"sampled": run.applied, "reported": run.reported if run.weighted else None, "scored": run.scored}
    return {stage: each and _with_the_probes_grammar(each)(logits, PROMPT) for stage, each in stages.items()}


def _with_the_probes_grammar(distribution):
    allowed = AllowedTokens.of("allowed_token_ids", GRAMMAR)
    return Distribution(*(allowed if isinstance(each, Grammar) else each for each in distribution.steps))


def _same_step(got, row):
    want = row["result"]
    if "loss" in want or (got["reported"] is None) != (want["reported"] is None):
        return False
    pairs = [
        *zip(got["sampled"], want["sampled"], strict=True),
        *zip(got["reported"] or (), want["reported"] or (), strict=True),
        *((got["scored"][int(token)], probability) for token, probability in want["scored"].items()),
    ]
    return bool(want["scored"]) and all(math.isclose(a, b, abs_tol=5e-6) and bool(a) == bool(b) for a, b in pairs)


def parse(target, file, flags):
    """The judgement of a launch with this YAML file and these flags."""
    base = parse_yaml(yaml.safe_dump({"num_generations": 8, **file}).encode(), "run.yaml")
    names = [flag.removeprefix("--") for flag in flags[::2]]
    overrides = tuple(Override("", name, text) for name, text in zip(names, flags[1::2], strict=True))
    launch = Launch("trl", "run.yaml", base=base, overrides=overrides, form="flags")
    return judge(Case(launch, Target.parse(target)._replace(path="")))


def _same_parse(judgement, row):
    want, failures = row["result"], [each.message for each in judgement.findings if each.verdict == "fails"]
    if "refused" in want:
        return any(want["refused"] in message for message in failures)
    written = judgement.training.written if judgement.training else {}
    dropped = row["input"]["file"].keys() - want.keys()
    is_ignored = any(each.verdict == "ignored" for each in judgement.findings)
    return not failures and want.items() <= written.items() and is_ignored == bool(dropped)


def _same_fields(target, row):
    """Every field is known, and the dated ones are exactly the release's."""
    trainer, names = trl_keys.trainer_of(target.path), set(row["result"].split())
    dated = trl_keys.defaults(trainer, target.release).keys()
    return names <= trl_keys.fields(trainer) and names & set(trl_keys.DATED) == dated


def _tells_the_others_apart(target, row):
    """A config with all of another trainer's own fields is not GRPO's, and neither is that trainer's class."""
    by_class = [trl_keys.of_entry(name) for name in row["result"] if name != "OnPolicyConfig"]
    by_keys = [trl_keys.of_config(keys.split(), str) for keys in row["result"].values() if keys]
    return all(trainer and trainer.name != "GRPO" for trainer in [*by_class, *by_keys])


def _has(hazard):
    """Answer a call by whether the trace has a hazard."""
    return lambda target, config: hazard.id in {cause.behaviour for cause in trace(target, config).causes}


def weights(target, config):
    """Whether vLLM holds the trained weights in each of two generations."""
    run = trace(target, config)
    return [run.on_policy, run.on_policy and not any("first generation" in note for note in run.notes)]


def without_mask(target, config):
    parsed = Target.parse(target)
    facts = replace(parsed.adapter.facts_of(config), server=Server(OWN_FLAGS))
    return parsed.trace(config, facts).scored(LOGITS, PROMPT)


def _same_scores(got, row):
    return all(math.isclose(got[int(token)], p, abs_tol=5e-6) for token, p in row["result"].items())


CALLS = {
    "weights": weights,
    "without_mask": without_mask,
    "repeats": _has(hazards.SHARED_SEED),
    "misreads": _has(hazards.LIKELIEST_LOGPROB),
    "drops_weight": _has(hazards.UNWEIGHTED_LIGER),
    "nan_logprob": lambda target, config: Target.parse(target).release.raises_on_nan_logprob,
    **dict.fromkeys(["fields", "inherited_fields", "other_trainers"], lambda target: Target.parse(target)),
    **{call.__name__: call for call in (request, step, parse)},
    **dumps.CALLS,
}
AGREES = {
    "weights": lambda got, row: got == [held == "trained" for held in row["result"]],
    "without_mask": _same_scores,
    "nan_logprob": lambda raises, row: raises == (row["result"] == "Could not infer dtype of NoneType"),
    "step": _same_step,
    "parse": _same_parse,
    "fields": _same_fields,
    "inherited_fields": lambda target, row: set(row["result"].split()) <= trl_keys.fields("GRPO"),
    "other_trainers": _tells_the_others_apart,
    **dumps.AGREES,
}
