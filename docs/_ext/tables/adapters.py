"""The source of each framework's request, as the pages show it. Their cells run the same module."""

import inspect
from types import ModuleType

from rl_sampling.frameworks.nemo_rl import request as nemo_rl
from rl_sampling.frameworks.trl import request as trl
from rl_sampling.frameworks.verl import request as verl
from tables.parts import part


def _source(module: ModuleType) -> str:
    return f"```python\n# {module.__name__}\n{inspect.getsource(module)}```"


@part
def nemo_rl_source() -> str:
    return _source(nemo_rl)


@part
def trl_source() -> str:
    return _source(trl)


@part
def verl_source() -> str:
    return _source(verl)
