"""Tell what kind of file an input is, by its content, and read it as that."""

import re

from rl_sampling.diagnose.dump import step_of
from rl_sampling.diagnose.formats import console, events, json_logs, table, wandb_run
from rl_sampling.diagnose.history import STEP_KEYS, Records
from rl_sampling.diagnose.lines import NEEDS, has_logprobs
from rl_sampling.diagnose.source import Opened
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.registry import FRAMEWORKS

#: A text has no NUL byte so early, unless a crash has put some before it.
_TEXT_START = 32
_TABLE = re.compile(rb'"?(%s)"?[,;\t]' % b"|".join(key.encode() for key in STEP_KEYS))


def is_dump(source: Opened) -> bool:
    if _is_binary(source):
        return False
    opening = source.opening()
    # Whatever is in a file that is named as a step's dump, it is not to be taken for a console's output.
    named = ".jsonl" in source.file.suffixes and step_of(source.file) is not None
    spoilt = bool(opening) and not any(map(_is_object, opening))
    return (named and spoilt) or (any(map(has_logprobs, opening)) and not _is_document(opening))


def records_in(source: Opened) -> list[Records]:
    """Read a file of metrics. One that has none gives empty records."""
    found = _read(source)
    for records in found:
        records.notes += source.notes
    return found


def no_gap(framework: str) -> str:
    """Say that an input has no measure of the gap, and how to get one. `framework` is empty if it is not known."""
    frameworks = [FRAMEWORKS[framework]] if framework else FRAMEWORKS.values()
    advice = " ".join(filter(None, (each.logs.how_to_log for each in frameworks)))
    dump = "" if framework else f" A dump is JSON Lines, in which {NEEDS}."
    return f"found no logprobs, and no metric of the gap. {advice}{dump}".strip()


def _read(source: Opened) -> list[Records]:
    if events.MAGIC in source.head[: 2 * _TEXT_START]:
        return [events.read(source)]
    if source.head.startswith(wandb_run.MAGIC):
        return [wandb_run.read(source)]
    if _is_binary(source):
        raise Unreadable(source.file, "this is neither text in UTF-8, nor gzip, nor a file of TensorBoard or W&B")
    if not (opening := source.opening()):
        raise Unreadable(source.file, "the file is empty, with no samples and no metrics")
    if _is_document(opening) or (".json" in source.file.suffixes and not _is_object(opening[0])):
        return [json_logs.read_document(source)]
    if all(text.startswith(b'{"') for text in opening) or ".jsonl" in source.file.suffixes:
        return [json_logs.read_lines(source)]
    if ".csv" in source.file.suffixes or _TABLE.match(opening[0]):
        return table.read(source)
    return [console.read(source)]


def _is_binary(source: Opened) -> bool:
    return b"\0" in source.head.strip(b"\0")[:_TEXT_START]


def _is_document(opening: list[bytes]) -> bool:
    return bool(opening) and (opening[0].splitlines()[0].strip() in (b"{", b"[") or opening[0].startswith(b"[{"))


def _is_object(text: bytes) -> bool:
    return text.startswith(b"{") and text.endswith(b"}")
