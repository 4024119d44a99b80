"""Each sampling parameter, described once. Which of them a system takes is said by that system's adapter."""

from dataclasses import dataclass
from typing import Any

from rl_sampling.model.constraints import (
    AllowedTokens,
    BannedSequences,
    Constraint,
    Grammar,
    LogitBias,
    NoRepeatedNgrams,
    SequenceBias,
    SuppressedTokens,
)
from rl_sampling.model.filters import FrequencyPenalty, MinP, Penalty, PresencePenalty, Step, Temperature, TopK, TopP


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: type
    #: The value at which it changes nothing.
    neutral: Any
    #: What it does to the logits. `do_sample` has no step of its own.
    step: type[Step] | None
    #: Whether it can change which token greedy decoding picks.
    survives_greedy: bool = False
    #: A value other than the neutral one that configs and checkpoints often have, to try where it is not known.
    ordinary: Any = None


PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("temperature", float, 1.0, Temperature, ordinary=0.7),
        Parameter("top_p", float, 1.0, TopP, ordinary=0.8),
        Parameter("top_k", int, 0, TopK, ordinary=20),
        Parameter("min_p", float, 0.0, MinP, ordinary=0.05),
        Parameter("repetition_penalty", float, 1.0, Penalty, survives_greedy=True, ordinary=1.05),
        Parameter("presence_penalty", float, 0.0, PresencePenalty, survives_greedy=True, ordinary=1.5),
        Parameter("frequency_penalty", float, 0.0, FrequencyPenalty, survives_greedy=True, ordinary=0.5),
        Parameter("do_sample", bool, True, None, ordinary=False),
        Parameter("logit_bias", dict, None, LogitBias, survives_greedy=True),
        Parameter("sequence_bias", list, None, SequenceBias, survives_greedy=True),
        Parameter("allowed_token_ids", list, None, AllowedTokens, survives_greedy=True),
        Parameter("suppress_tokens", list, None, SuppressedTokens, survives_greedy=True),
        Parameter("bad_words_ids", list, None, BannedSequences, survives_greedy=True),
        Parameter("no_repeat_ngram_size", int, 0, NoRepeatedNgrams, survives_greedy=True),
        Parameter("bad_words", list, None, Constraint, survives_greedy=True),
        # A minimum length rules out the token that ends the text.
        Parameter("min_tokens", int, 0, Constraint, survives_greedy=True),
        Parameter("min_new_tokens", int, 0, Constraint, survives_greedy=True),
        Parameter("structured_outputs", dict, None, Grammar, survives_greedy=True),
        Parameter("guided_decoding", dict, None, Grammar, survives_greedy=True),
        Parameter("regex", str, None, Grammar, survives_greedy=True),
        Parameter("json_schema", str, None, Grammar, survives_greedy=True),
        Parameter("ebnf", str, None, Grammar, survives_greedy=True),
        Parameter("structural_tag", str, None, Grammar, survives_greedy=True),
    )
}


def neutral(*names: str) -> dict[str, Any]:
    """These parameters, each at the value that changes nothing."""
    return {name: PARAMETERS[name].neutral for name in names}


def parameter_of(key: str) -> str:
    """Name the parameter that a key is about: `top_k` for `val_top_k` and for `any.section.top_k`."""
    return key.rpartition(".")[2].removeprefix("val_")
