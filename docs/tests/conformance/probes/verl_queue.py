"""TransferQueue, for one response in one process. verl's default trainer passes its batches through it from 0.9."""

from dataclasses import dataclass, field
from typing import Any
from unittest.mock import AsyncMock

import torch
from tensordict import TensorDict

#: The response's fields.
STORED = TensorDict({}, batch_size=[1])


@dataclass
class KVBatchMeta:
    keys: list[str] = field(default_factory=lambda: ["0_0_0"])
    partition_id: str = "train"
    extra_info: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.keys)


def kv_batch_put(fields: TensorDict | None = None, **where: Any) -> KVBatchMeta:
    for name, column in () if fields is None else fields.items():
        dense = type(column) is torch.Tensor and not column.is_nested and column.dim() > 1
        STORED[name] = torch.nested.as_nested_tensor(list(column), layout=torch.jagged) if dense else column
    return BATCH


def kv_batch_get(select_fields: list[str], **where: Any) -> TensorDict:
    return STORED.select(*select_fields, strict=False)


def clear() -> None:
    STORED.clear()
    BATCH.extra_info.clear()


BATCH = KVBatchMeta()
API = {
    "KVBatchMeta": KVBatchMeta,
    "kv_batch_put": kv_batch_put,
    "kv_batch_get": kv_batch_get,
    "async_kv_batch_put": AsyncMock(side_effect=kv_batch_put),
    "async_kv_put": AsyncMock(),
}
