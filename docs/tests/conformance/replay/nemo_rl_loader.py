"""Read the recorded families of files as the checker does."""

import tempfile
from pathlib import Path

from rl_sampling import Rejected
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.nemo_rl import parents, reader
from rl_sampling.read.inheritance import Files
from rl_sampling.read.interpolation import resolve


def load(files, names):
    return _values(files, names, lambda path: reader.load(Files(), path, ()).tree)


def load_merged(files, names):
    return _values(files, names, lambda path: parents.by_old_rules(Files(), path))


def _values(files, names, loader):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        try:
            tree = loader(Path(folder, "run.yaml"))
        except Unreadable as error:
            raise Rejected(str(error)) from None
    return [_value(tree, name) for name in names]


def _value(tree, name):
    try:
        leaf = resolve(tree, name)
    except Unreadable:
        return "raises"
    return leaf.value if leaf else "absent"
