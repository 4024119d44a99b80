"""Metrics in TensorBoard's event files."""

import re
import struct
from collections.abc import Iterator
from typing import Any

from rl_sampling.diagnose.formats.libraries import imported
from rl_sampling.diagnose.history import SPELLINGS, Records
from rl_sampling.diagnose.source import BUFFER, Opened
from rl_sampling.frameworks.registry import FRAMEWORKS

#: The first event of every file has this version.
MAGIC = b"brain.Event"
#: A record is its length, a checksum of that, an event, and a checksum of the event.
_LENGTH, _BEFORE, _AFTER = struct.Struct("<Q"), 12, 4
#: Protocol buffers allow no longer message.
_LONGEST = 2**31
_CONFIG_TAGS = {each.logs.config_tag for each in FRAMEWORKS.values() if each.logs.config_tag}
_WANTED = re.compile(b"|".join(re.escape(tag.encode()) for tag in (*SPELLINGS, *_CONFIG_TAGS)))


def read(source: Opened) -> Records:
    event_type = imported("tensorboard.compat.proto.event_pb2", source).Event
    decode_error = imported("google.protobuf.message", source).DecodeError
    # A resumed job starts a new file in the same folder.
    records = Records(source.file, part_of="events")
    try:
        for event in map(event_type.FromString, filter(_WANTED.search, _events(source))):
            for value in event.summary.value:
                if value.tag in SPELLINGS:
                    records.add(value.tag, event.step, _scalar(value))
                elif value.tag in _CONFIG_TAGS:
                    records.config = b"".join(value.tensor.string_val)
    except (EOFError, decode_error):
        records.notes.append("The event file ends in a spoilt record, as after a crash, and was read up to there.")
    return records


def _events(source: Opened) -> Iterator[bytes]:
    """Yield each event's bytes. TensorBoard's own reader sums them in pure Python, which takes ten times as long."""
    data, start = b"", 0
    while more := source.stream.read(BUFFER):
        data, start = data[start:] + more, 0
        while start + _BEFORE <= len(data):
            (length,) = _LENGTH.unpack_from(data, start)
            if not 0 < length < _LONGEST:
                raise EOFError
            end = start + _BEFORE + length
            if end + _AFTER > len(data):
                break
            yield data[start + _BEFORE : end]
            start = end + _AFTER
    if start < len(data):
        raise EOFError


def _scalar(value: Any) -> float:
    """Give the number in either of the two forms that writers use."""
    tensor = value.tensor
    return float(next(iter(tensor.float_val or tensor.double_val), value.simple_value))
