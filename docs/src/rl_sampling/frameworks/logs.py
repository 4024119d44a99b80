"""What a framework's `metrics.py` has to provide: the files and figures that its runs leave behind.

Only `Logs.metrics` is required. Each further field lets `diagnose` read more. `check` imports every `metrics.py`, so
those import nothing heavy.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rl_sampling.model.metrics import Measure, Metric

#: The figures of a log by name, each a NumPy array with a value for every step. A missing value is NaN.
Columns = Mapping[str, Any]


class DumpKeys(NamedTuple):
    """The keys of a line in a file of logprobs."""

    engine: str
    trainer: str
    mask: str
    ids: str
    #: Further masks. A token counts only if every mask in its line is 1.
    other_masks: tuple[str, ...] = ()
    #: A number that is 0 for a sample that is left out of the loss.
    sample_mask: str = ""
    #: The number of tokens before the padding.
    length: str = ""
    #: Whether the lists start with the prompt, on which the engine's logprobs are 0.
    with_prompt: bool = False


class Console(NamedTuple):
    """How a run prints its figures. Each is a name or label, a colon and a number."""

    #: A regular expression whose group is the step of the figures that follow it.
    step: str = ""
    #: Whether that is always the run's step. If not, it is believed only where it rises throughout.
    step_is_sure: bool = False
    #: The figures that are printed under another label than their name, as pairs of the label and the name.
    labels: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Logs:
    """A folder's `metrics.py`: what a run leaves behind of the gap between its engine and its trainer."""

    #: Those that `diagnose` computes from a dump, the best known first.
    metrics: Sequence[Metric]
    #: The framework's own names for each sample's logprobs.
    dump: DumpKeys | None = None
    #: What each figure in its logs measures, by its name.
    logged: Mapping[str, Measure | None] = field(default_factory=dict)
    #: Give the measures that differ from `logged` in one run, as its figures show. None marks one that is of no use.
    revised: Callable[[Columns], Mapping[str, Measure | None]] = lambda columns: {}
    #: What TensorBoard and W&B put before a name.
    prefix: str = ""
    #: The keys under which a row of figures has its step, the surest first.
    step_keys: Sequence[str] = ()
    #: The key under which a JSON object holds its figures, or a list of rows of them.
    section: str = ""
    console: Console = field(default_factory=Console)
    #: The tag of the text in an event file that holds the run's config, as JSON.
    config_tag: str = ""
    #: A regular expression for the names of the subfolders in which a run keeps its files.
    subfolders: str = ""
    #: A regular expression whose group is the release, as the `README.md` that a run writes states it.
    release_in_card: str = ""
    #: A sentence on the setting that logs the gap.
    how_to_log: str = ""
    #: A sentence on when the trainer's logprobs in a dump are all 0.
    skips_scoring: str = ""
    #: Whether a token outside the trainer's cut gets the logprob 0, which raises every figure of a sound run.
    zero_outside: bool = False
