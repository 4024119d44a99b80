"""Metrics in the `run-ID.wandb` file of a W&B run's folder, which alone has every step."""

import json
import os
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from rl_sampling.diagnose.formats.libraries import imported
from rl_sampling.diagnose.history import SPELLINGS, STEP_KEYS, Records, number
from rl_sampling.diagnose.source import Opened

MAGIC = b":W&B"
#: The file is a LevelDB log: blocks of one size, the first of which starts with the magic and a version.
_BLOCK, _OPENING = 2**15, 7
#: A piece of a record starts with its checksum, its length and its kind.
_PIECE = struct.Struct("<IHB")
_WHOLE, _LAST = 1, 4
_WANTED = {*SPELLINGS, *STEP_KEYS}


def read(source: Opened) -> Records:
    os.environ["WANDB_ERROR_REPORTING"] = "false"  # only its message types are used, and nothing may leave the machine
    record_type = imported("wandb.proto.wandb_internal_pb2", source).Record
    records = Records(source.file)
    config: dict[str, Any] = {}
    try:
        for record in map(record_type.FromString, records_of(source)):
            kind = record.WhichOneof("record_type")
            if kind == "history":
                row = _row(record.history)
                records.add_row(row, row)
            elif kind in ("run", "config"):
                update = (record.run.config if kind == "run" else record.config).update
                config |= {item.key: {"value": json.loads(item.value_json)} for item in update if item.key}
    except EOFError:
        records.notes.append("The run's file ends in a spoilt record, as after a crash, and was read up to there.")
    # This is the form of the `config.yaml` that an offline run lacks.
    records.config = json.dumps(config).encode()
    return records


def _row(history: Any) -> dict[str, float]:
    named = ((item.key or ".".join(item.nested_key), item) for item in history.item)
    return {name: number(item.value_json.strip('"')) for name, item in named if name in _WANTED}


def records_of(source: Opened) -> Iterator[bytes]:
    """Yield each record's bytes. The package has no reader in Python."""
    start, pieces = _OPENING, []
    while block := source.stream.read(_BLOCK):
        while start + _PIECE.size <= len(block):
            checksum, length, kind = _PIECE.unpack_from(block, start)
            start += _PIECE.size + length
            piece = block[start - length : start]
            if zlib.crc32(piece, zlib.crc32(bytes([kind]))) != checksum:
                raise EOFError
            pieces.append(piece)
            if kind in (_WHOLE, _LAST):
                yield b"".join(pieces)
                pieces = []
        start = 0
    if pieces:
        raise EOFError
