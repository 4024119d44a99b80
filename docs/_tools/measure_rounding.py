"""Print the logprob gap of a rightly configured run: measure_rounding.py [MODEL] [--fp8].

Needs torch and transformers, and downloads the model (270 MB by default). Every figure is an exact expectation over
the tokens that the engine could draw at each position, so rare tokens count in full.
"""

import argparse
from collections import Counter

import torch
from two_sides import Answer, answers, load, with_fp8

#: Temperature, top-k and top-p. The third is the recipe of NeMo-RL's pull request 2053.
SETTINGS = ((1.0, None, 1.0), (0.8, None, 1.0), (0.8, 50, 0.9), (1.0, None, 0.9), (1.0, 50, 1.0))


def logprobs(logits: torch.Tensor, top_k: int | None, top_p: float) -> torch.Tensor:
    """Top-k keeps every tie, and top-p then drops from the unlikely end, as in vLLM and NeMo-RL's trainer."""
    if top_k:
        logits = logits.masked_fill(logits < logits.topk(top_k).values[:, -1:], -torch.inf)
    if top_p < 1:
        rising, order = logits.sort(stable=True)
        dropped = rising.softmax(-1).cumsum(-1) <= 1 - top_p
        logits = logits.masked_fill(dropped.scatter(-1, order, dropped), -torch.inf)
    return logits.log_softmax(-1)


def sums(answer: Answer, temperature: float, top_k: int | None, top_p: float) -> dict[str, float]:
    # The engine divides by the temperature in float32, and the trainer in bfloat16.
    reported = logprobs(answer.engine.float() / temperature, top_k, top_p)
    scored = logprobs((answer.trainer / temperature).float(), top_k, top_p)
    drawn = reported.isfinite()
    reported, scored = reported[drawn].double(), scored[drawn].double()
    chance, inside = reported.exp(), scored.isfinite()
    gap = scored.nan_to_num(neginf=0) - reported  # NeMo-RL writes 0 for a token outside its cut
    terms = {
        "tokens": 1,
        "inside": inside,
        "error": gap.abs().exp(),
        "error inside": gap.abs().exp() * inside,
        "difference": gap.abs(),
        "apart": (gap.exp() - 1).abs() * chance,
        "k3": gap.exp() - 1 - gap,
        "square": gap.square(),
    }
    return {name: (chance * term).sum().item() for name, term in terms.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--fp8", action="store_true", help="round the engine's linear layers to FP8")
    options = parser.parse_args()
    trainer = load(options.model)
    engine = with_fp8(load(options.model)) if options.fp8 else trainer
    totals = {setting: Counter() for setting in SETTINGS}
    for answer in answers(options.model, engine, trainer):
        for setting, total in totals.items():
            total.update(sums(answer, *setting))
    for (temperature, top_k, top_p), total in totals.items():
        mean = {name: value / total["tokens"] for name, value in total.items()}
        print(
            f"temperature {temperature}, top_k {top_k}, top_p {top_p}, {total['tokens']:.0f} positions:\n"
            f"  outside the trainer's cut {1 - mean['inside']:.2%}, token_mult_prob_error {mean['error']:.3f}, "
            f"without those tokens {mean['error inside'] / mean['inside']:.3f}\n"
            f"  gen_kl_error {mean['k3']:.4f}, sampling_logp_difference/mean {mean['difference']:.3f}, "
            f"rollout_probs_diff_mean {mean['apart']:.4f}, root mean square gap {mean['square'] ** 0.5:.3f}"
        )


if __name__ == "__main__":
    main()
