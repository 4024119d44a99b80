"""What each framework would log for these tokens."""

import math
from collections import Counter

import numpy as np

from rl_sampling.diagnose.tokens import Floats

Metrics = dict[str, float | None]

#: Each framework's metrics, the best known first.
LOGGED = {
    "nemo-rl": (
        "token_mult_prob_error",
        "gen_kl_error",
        "policy_kl_error",
        "js_divergence_error",
        "sampling_importance_ratio",
    ),
    "trl": ("sampling/sampling_logp_difference/mean", "sampling/sampling_logp_difference/max"),
    "verl": (
        "training/rollout_probs_diff_mean",
        "training/rollout_probs_diff_max",
        "rollout_corr/kl",
        "rollout_corr/k3_kl",
    ),
}


class Totals:
    """Running sums, over the tokens whose logprobs are both finite."""

    def __init__(self) -> None:
        self.tokens = 0
        self._sums: Counter[str] = Counter()
        self._maxima: dict[str, float] = {}

    def add(self, engine: Floats, trainer: Floats) -> "Totals":
        finite = np.isfinite(trainer)
        with np.errstate(all="ignore"):  # the frameworks' own metrics overflow too
            terms = _terms(engine[finite], trainer[finite])
            self._sums.update({name: values.sum().item() for name, values in terms.items() if "max" not in name})
        for name in (name for name in terms if "max" in name):
            self._maxima[name] = terms[name].max(initial=self._maxima.get(name, 0)).item()
        self.tokens += int(np.count_nonzero(finite))
        return self

    def metrics(self) -> Metrics:
        """One that has no finite value is None."""
        values = {name: total / self.tokens for name, total in self._sums.items()} | self._maxima if self.tokens else {}
        names = [name for logged in LOGGED.values() for name in logged]
        return {name: values[name] if math.isfinite(values.get(name, math.nan)) else None for name in names}


def _terms(engine: Floats, trainer: Floats) -> dict[str, Floats]:
    gap = trainer - engine
    weight, size = np.exp(gap), np.abs(gap)
    k3 = weight - 1 - gap
    apart = np.abs(np.exp(trainer) - np.exp(engine))
    return {
        "token_mult_prob_error": np.exp(size),
        "gen_kl_error": k3,
        "policy_kl_error": 1 / weight - 1 + gap,
        # Each side's k3 against the even mixture of the two, averaged. Their ratios to it sum to 2.
        "js_divergence_error": np.log1p(weight) - math.log(2) - gap / 2,
        "sampling_importance_ratio": weight,
        "sampling/sampling_logp_difference/mean": size,
        "sampling/sampling_logp_difference/max": size,
        "training/rollout_probs_diff_mean": apart,
        "training/rollout_probs_diff_max": apart,
        "rollout_corr/kl": -gap,
        "rollout_corr/k3_kl": k3,
    }
