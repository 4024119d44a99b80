"""What the pages say of the real run, from its record."""

import json
from statistics import median
from typing import Any

from real_run import RECORD
from tables.parts import part


def _record() -> dict[str, Any]:
    return dict(json.loads(RECORD.read_text(encoding="utf-8")))


def _median(metric: str, top_p: float) -> float:
    return float(median(value for run in _record()["runs"] if run["top_p"] == top_p for value in run[metric]))


@part
def real_run() -> str:
    record = _record()
    versions, settings = record["versions"], record["settings"]
    seeds = {run["seed"] for run in record["runs"]}
    cut, whole = sorted({run["top_p"] for run in record["runs"]})
    with_cut, without = _median("gradient_norm", cut), _median("gradient_norm", whole)
    return (
        f"**Top-p {cut} made the gradient about {round(without / with_cut, -1):.0f} times smaller.** "
        f"We ran TRL {versions['trl']} with the official vLLM {versions['vllm']} wheel on a CPU, "
        f"for {settings['max_steps']} GRPO steps from each of {len(seeds)} seeds, "
        f"on {record['model'].partition('/')[2]} with responses of up to {settings['max_completion_length']} tokens. "
        f"Over those steps, the median gradient norm fell from {without:.2g} to {with_cut:.2g}, and the logged "
        f"importance weight from {_median('mean_ratio', whole):.2g} to {_median('mean_ratio', cut):.2g}."
    )


@part
def real_run_method() -> str:
    record = _record()
    settings = record["settings"]
    workarounds = "\n".join(f"- {sentence}" for sentence in record["workarounds"])
    return (
        f"`docs/_tools/record_real_run.py` made [the run](../design-docs/importance-sampling.md#real-run) on "
        f"{record['date']}, with colocated vLLM and its own sampler, in {settings['model_init_kwargs']['dtype']}. "
        f"A step has {settings['per_device_train_batch_size']} responses, in groups of {settings['num_generations']}. "
        f"{record['reward']} The importance correction and the other sampling values are TRL's defaults. "
        f"These things differ from a run on a GPU:\n\n{workarounds}"
    )
