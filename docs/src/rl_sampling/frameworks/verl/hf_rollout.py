"""verl's `hf` rollout, in which the actor's own model samples through transformers' `generate()`."""

from typing import Any

from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.verl.engine import GREEDY, of_the_phase, validation_samples
from rl_sampling.frameworks.verl.facts import Facts
from rl_sampling.frameworks.verl.keys import VAL, strategy
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.values import Config, Params, pick

PATH, ENGINE, BEHAVIOUR = "hf", "transformers", "verl-hf-rollout"


def request(run: Run[Release, Facts], p: Params, greedy: bool) -> dict[str, Any]:
    """Give the values of the `GenerationConfig`, with the `do_sample` that is passed beside it."""
    release = run.release
    if strategy(p) == "megatron":
        p.refuse("name", "Only vllmRollout is supported with Megatron now", BEHAVIOUR)
    if run.validation:
        run.keys["do_sample"] = f"{VAL}do_sample"
    samples = validation_samples(release, p) if run.validation else bool(p["do_sample"])
    samples = samples and not greedy
    if not release.hf_reads_val_kwargs:
        top_k = 0 if p["top_k"] is None else p.read("top_k", _at_least_zero)
        return pick(p, "temperature", "top_p") | {"top_k": top_k, "do_sample": samples}
    p.read("top_k", _at_least_zero)  # the training value is read in every phase
    if not samples:
        return {"do_sample": False}
    sent = of_the_phase(run, p, *GREEDY)
    return sent | {"top_k": p.read(run.keys.get("top_k", "top_k"), _at_least_zero), "do_sample": True}


def _at_least_zero(top_k: Any) -> Any:
    return max(0, top_k)


def sample(run: Run[Release, Facts], sent: Config) -> Distribution:
    """Give what `generate()` samples from, once the checkpoint has had its say on all but `do_sample`."""
    params = run.serve(ENGINE, sent, inherits_by=BEHAVIOUR) | pick(sent, "do_sample")
    run.because("applied", BEHAVIOUR, *(name for name in sent if params[name] != sent[name]))
    if not sent["do_sample"]:
        run.because("sent", BEHAVIOUR, *(name for name in GREEDY if name not in sent))
    return run.sample(ENGINE, params)
