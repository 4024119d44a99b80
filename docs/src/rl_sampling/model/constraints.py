"""Steps that rule tokens out, or shift chosen ones, before temperature: what a sampler has and a trainer lacks."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import index
from typing import Any, Self

from rl_sampling.errors import Unsupported
from rl_sampling.model.arrays import plain
from rl_sampling.model.filters import DROPPED, Ids, Logits, Step


@dataclass(frozen=True)
class Constraint(Step):
    """Rule out tokens that only the engine can name, because it has the tokenizer.

    It can be compared with other steps, but not applied to logits. Its subclasses can, except for `Grammar`.
    """

    key: str
    #: The parameter's value as JSON, so that lists and mappings can be hashed. It is empty where that is off.
    value: str
    cuts = True

    @classmethod
    def of(cls, key: str, value: Any) -> Self:
        value = plain(value)
        return cls(key, json.dumps(value, default=str, sort_keys=True) if value else "")

    def __call__(self, logits: Logits, prompt: Ids, output: Ids) -> list[float]:
        shifted = list(logits)
        try:
            shifts = self.shifts(json.loads(self.value), [*prompt, *output], len(logits))
            pairs = [(index(token), float(shift)) for token, shift in shifts]
        except (TypeError, LookupError, AttributeError):
            raise ValueError(f"{self.key} cannot be {self.value}: it has the wrong form") from None
        for token, shift in pairs:
            if not 0 <= token < len(logits):
                raise ValueError(f"{self.key} names token {token}, outside the vocabulary of {len(logits)} logits")
            shifted[token] += shift
        if max(shifted) == DROPPED:
            raise ValueError(f"{self.key} leaves no token to sample")
        return shifted

    def shifts(self, given: Any, seen: list[int], vocabulary: int) -> Iterable[tuple[int, float]]:
        """The tokens that it touches, each with what is added to its logit."""
        message = f"{self.key} depends on the tokenizer, so it cannot be applied to bare logits"
        raise Unsupported(message, self.key, "constraints")

    def __str__(self) -> str:
        return self.key

    @property
    def off(self) -> bool:
        return not self.value


class Grammar(Constraint):
    """Structured output: rule out the tokens that would leave a regular expression, a JSON schema or a grammar."""


class AllowedTokens(Constraint):
    def shifts(self, given: list[int], seen: list[int], vocabulary: int) -> Iterable[tuple[int, float]]:
        # A listed token is shifted by 0, so that one outside the vocabulary is noticed.
        return (dict.fromkeys(range(vocabulary), DROPPED) | dict.fromkeys(given, 0.0)).items()


class SuppressedTokens(Constraint):
    def shifts(self, given: list[int], seen: list[int], vocabulary: int) -> Iterable[tuple[int, float]]:
        return ((token, DROPPED) for token in given)


class BannedSequences(Constraint):
    """Rule out the token that would complete one of these sequences."""

    def shifts(self, given: list[list[int]], seen: list[int], vocabulary: int) -> Iterable[tuple[int, float]]:
        return ((ids[-1], DROPPED) for ids in given if _continues(ids, seen))


class NoRepeatedNgrams(Constraint):
    def shifts(self, given: int, seen: list[int], vocabulary: int) -> Iterable[tuple[int, float]]:
        ngrams = (seen[start : start + given] for start in range(len(seen) - given + 1))
        return ((ids[-1], DROPPED) for ids in ngrams if _continues(ids, seen))


class LogitBias(Constraint):
    cuts = False

    def shifts(self, given: Mapping[str, float], seen: list[int], vocabulary: int) -> Iterable[tuple[int, float]]:
        return ((int(token), bias) for token, bias in given.items())


class SequenceBias(Constraint):
    """Shift the token that would complete one of these sequences."""

    cuts = False

    @classmethod
    def of(cls, key: str, value: Any) -> Self:
        return super().of(key, list(value.items()) if isinstance(value, Mapping) else value)

    def shifts(self, given: list[Any], seen: list[int], vocabulary: int) -> Iterable[tuple[int, float]]:
        return ((ids[-1], bias) for ids, bias in given if _continues(ids, seen))


def _continues(ids: list[int], seen: list[int]) -> bool:
    """Whether the text so far ends with all of `ids` but the last. As in transformers, it must be as long as `ids`."""
    start = ids[:-1]
    return not start or (len(seen) >= len(ids) and seen[-len(start) :] == start)
