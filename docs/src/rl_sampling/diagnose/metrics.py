"""What each framework would log for these tokens."""

from math import isfinite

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
    """Running sums and maxima, over the tokens whose logprobs are both finite."""

    def __init__(self) -> None:
        self.tokens = 0
        self.values = {name: 0.0 for names in LOGGED.values() for name in names}

    def add(self, engine: Floats, trainer: Floats) -> "Totals":
        finite = np.isfinite(trainer)
        self.tokens += int(np.count_nonzero(finite))
        with np.errstate(all="ignore"):  # the frameworks' own metrics overflow too
            for name, terms in _terms(engine[finite], trainer[finite]).items():
                self.values[name] = float(_reduction(name).reduce(terms, initial=self.values[name]))
        return self

    def merged(self, other: "Totals") -> "Totals":
        both = Totals()
        both.tokens = self.tokens + other.tokens
        both.values = {name: float(_reduction(name)(own, other.values[name])) for name, own in self.values.items()}
        return both

    def metrics(self) -> Metrics:
        """One that has no finite value is None."""
        return {
            name: value / (self.tokens if _reduction(name) is np.add else 1)
            if self.tokens and isfinite(value)
            else None
            for name, value in self.values.items()
        }


def _reduction(name: str) -> np.ufunc:
    return np.maximum if name.endswith("max") else np.add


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
        "js_divergence_error": np.log1p(weight) - np.log(2) - gap / 2,
        "sampling_importance_ratio": weight,
        "sampling/sampling_logp_difference/mean": size,
        "sampling/sampling_logp_difference/max": size,
        "training/rollout_probs_diff_mean": apart,
        "training/rollout_probs_diff_max": apart,
        "rollout_corr/kl": -gap,
        "rollout_corr/k3_kl": k3,
    }
