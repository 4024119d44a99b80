"""What a framework's `metrics.py` has to provide: the files and figures that its runs leave behind."""

from collections.abc import Sequence
from typing import NamedTuple

from rl_sampling.model.metrics import Metric


class DumpKeys(NamedTuple):
    """The keys of a line in a file of logprobs."""

    engine: str
    trainer: str
    mask: str
    ids: str


class Logs(NamedTuple):
    """A folder's `metrics.py`: what a run leaves behind of the gap between its engine and its trainer."""

    #: The best known first.
    metrics: Sequence[Metric]
    #: Where the framework itself writes each sample's logprobs, with those of its prompt.
    dump: DumpKeys | None = None
