"""Let code that is written for a GPU allocate its staging buffers."""

import torch
from torch.overrides import TorchFunctionMode


class Unpinned(TorchFunctionMode):
    """Allocate ordinary memory in place of pinned memory, which needs a GPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.pin_memory:
            return args[0]
        return function(*args, **{name: value for name, value in (kwargs or {}).items() if name != "pin_memory"})
