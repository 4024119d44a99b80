"""Read the recorded families of files as the checker does."""

import tempfile
from pathlib import Path

from rl_sampling import Rejected
from rl_sampling.config import nemo_rl
from rl_sampling.config.inheritance import Files
from rl_sampling.config.interpolation import resolve
from rl_sampling.errors import Unreadable


def load(files, names):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        try:
            tree = Files().inherited(Path(folder, "run.yaml"), nemo_rl.parents)
        except Unreadable as error:
            raise Rejected(str(error)) from None
    return [_value(tree, name) for name in names]


def _value(tree, name):
    try:
        leaf = resolve(tree, name)
    except Unreadable:
        return "raises"
    return leaf.value if leaf else "absent"
