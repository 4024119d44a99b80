"""Log folders: their dumps in the order of the steps, and how the causes change over a run."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from rl_sampling.diagnose import causes
from rl_sampling.diagnose.dump import Diagnosis
from rl_sampling.errors import Unreadable


def find(folder: Path) -> list[list[Path]]:
    """The dumps of each run, which is the folder that holds them. NeMo-RL writes other JSON Lines beside its own."""
    files = list(folder.rglob("train_data_step*.jsonl"))
    files = files or [file for file in folder.rglob("*.jsonl") if not file.name.startswith("val_data_step")]
    if not files:
        raise Unreadable(folder, "the folder holds no train_data_step*.jsonl, and no other dump")
    files.sort(key=lambda file: (file.parent, step(file) or 0, file.name))
    return [list(run) for _, run in groupby(files, lambda file: file.parent)]


def step(file: Path) -> int | None:
    match = re.search(r"step[_-]?(\d+)", file.name) or re.fullmatch(r"(\d+)", file.stem)
    return int(match[1]) if match else None


def label(file: Path) -> str:
    return file.name if (number := step(file)) is None else f"step {number}"


def history(run: Sequence[Diagnosis]) -> Iterator[str]:
    """When each fault set in. A sampling cause comes with the config, so it is there from the first step."""
    told = [each for each in run if causes.INCONCLUSIVE.id not in each.causes]
    for id in dict.fromkeys(id for each in told if not each.sound for id in each.causes):
        having = [each for each in told if id in each.causes]
        extent = f"in {len(having)} of {len(told)} steps"
        if having[0] is told[0]:
            yield f"{id} is there from the first, {label(told[0].file)}, and {extent}."
        else:
            yield f"{id} is not there at first: it sets in at {label(having[0].file)}, and is {extent}."
    if told and all(each.sound for each in told):
        first, last = (each.metrics["sampling/sampling_logp_difference/mean"] for each in (told[0], told[-1]))
        yield f"No step shows a sampling cause. The mean gap is {first:.3f} in the first and {last:.3f} in the last."
    if len(told) < len(run):
        yield f"{len(run) - len(told)} of {len(run)} steps are inconclusive."
