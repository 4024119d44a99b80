"""Hold the Python reader to Python: run generated scripts on a stand-in for TRL, which records what a trainer gets.

The reader may say that a value is not known. It may never give a wrong one.
"""

import copy
import dataclasses
import os
import random
import re
import sys
from pathlib import Path
from textwrap import indent
from types import ModuleType

import pytest

from rl_sampling.frameworks.trl.launches import SIGNS
from rl_sampling.read.arguments import typed
from rl_sampling.read.document import Leaf, Unknown, plain
from rl_sampling.read.python import file as python
from rl_sampling.read.python.invocation import Invocation

SCRIPTS = int(os.environ.get("RL_SAMPLING_SCRIPTS", 400))
DEFAULTS = {"top_p": 1.0, "temperature": 1.0, "generation_kwargs": None}
FLAGS = [[], ["--top_p", "0.31"], ["--top=0.32", "--hot"], ["--temperature", "0.33", "--top_p", "0.34"]]

PRELUDE = """\
import argparse, contextlib, copy, dataclasses, functools, operator
from dataclasses import dataclass, field, replace as changed
from trl import GRPOConfig, GRPOTrainer
from installed import coin, count, poke, apply, Base
parser = argparse.ArgumentParser()
parser.add_argument("--top_p", type=float, default=0.21)
parser.add_argument("--temperature", type=float, default="0.22")
parser.add_argument("--hot", action="store_true")
args = parser.parse_args()
a, b, key, calls = 0.11, 0.12, "top_p", []
kw, other = {"top_p": 0.13}, {}
cfg = GRPOConfig()
class Box: pass
box = Box()
box.cfg, box.value = cfg, 0.14
def put(target, name="top_p", value=0.15): setattr(target, name, value)
def same(x): return x
"""
# N is a new number, V any value, K a key, C a config, D a dict, T a test, and B a block.
CHOICES = {
    "V": """N|N|N|a|b|args.top_p|args.temperature|box.value|kw.get(K, N)|(V if T else V)|same(V)|V * 2|(None or V)
        |[V, V][count() % 2]|(V, V)[1]|{"x": V}["x"]|float("N")|C.top_p|getattr(args, K, N)|getattr(box, "no", N)
        |(lambda x=V: x)()|max(V, V)|other.setdefault(K, V)|dict(kw).pop(K, V)|(b := V)""",
    "K": '"top_p"|"temperature"|key|"top" + "_p"|("top_p" if T else "temperature")',
    "C": """cfg|cfg|cfg|box.cfg|same(cfg)|[cfg][0]|(cfg if T else box.cfg)|next(iter([cfg]))|vars(box)["cfg"]
        |sorted({"c": cfg}.items())[0][1]""",
    "D": """kw|kw|other|same(kw)|{K: V}|dict(top_p=V)|{**D, K: V}|(D \\ D)|D.copy()|(D if T else D)
        |{k: v for k, v in D.items() if T}|dict(zip([K], [V]))|copy.deepcopy(D)""",
    "T": "coin()|coin()|args.hot|a > 0.5|K in kw|not T|(T and T)|(T or T)|bool(other)|key == K|len(kw) == 1|a is None",
}
STATEMENTS = """\
a = V|b = V|a += N|a, b = V, V|key = K|box.value = V|kw = D|other = D|kw[K] = V|D[K] = V|D.update(D)|D.pop(K, None)
|kw \\= D|D.setdefault(K, V)|D.clear()|cfg = GRPOConfig(**D)|cfg = GRPOConfig(top_p=V)|box.cfg = GRPOConfig(**D)
|C.top_p = V|C.temperature = V|setattr(C, K, V)|put(C, K, V)|put(C, value=V)|vars(C).update(D)|C.__dict__[K] = V
|cfg = changed(C, **D)|cfg = copy.copy(C)|box.cfg = C|cfg = C|poke(C)|poke(D)|poke(box)|print(C, D)
|C.generation_kwargs = D|cfg = GRPOConfig(generation_kwargs=D)|operator.setitem(D, K, V)|object.__setattr__(C, K, V)
|functools.partial(put, C)(value=V)|list(map(put, [C]))|[put(c, K) for c in (C, C) if T]|apply(lambda: put(C))
|calls.append(lambda: put(cfg, value=V))|cfg = functools.partial(GRPOConfig, top_p=V)(**D)|args.top_p = V
|globals()["a"] = V|exec("a = N")|cfg = GRPOConfig(**dataclasses.asdict(C))|T and put(C)
|if T:\nB|if T:\nB\nelse:\nB|for _ in range(count()):\nB|for b in (N, N):\nB|for key in list(D):\nB
|for key, b in list(D.items()):\n    setattr(C, key, b)|while coin():\nB\n    if T: break\nB
|for _ in (1, 2):\n    if T: continue\nB\n    if T: break\nelse:\nB
|try:\nB\n    if T: raise ValueError\nB\nexcept ValueError:\nB|try:\nB\nfinally:\nB
|with contextlib.suppress(ValueError):\nB\n    if T: raise ValueError\nB
|match count():\n  case 0:\nB\n  case _:\nB
|def f():\n    GLOBAL\nB\n    if T: return\nB\nf()|def f():\n    GLOBAL\nB\napply(f)|def f():\n    GLOBAL\nB
|def f():\n    GLOBAL\n    try:\n        if T: return V\n    finally:\n        a = V\n    return V\nb = f()
|def f():\n    GLOBAL\nB\n    yield\nB\nnext(f())|def f(**k):\n    k.setdefault(K, V)\n    return k\nkw = f(**D)
|def f():\n    x = V\n    def g():\n        nonlocal x\n        x = V\n    if T: g()\n    return x\nb = f()
|@contextlib.contextmanager\ndef f():\n    put(cfg, value=V)\n    yield\n    put(cfg, value=V)\nwith f():\nB
|def twice(f):\n    return lambda: f() * 2\n@twice\ndef f(): return N\na = f()
|@dataclass\nclass S(GRPOConfig):\n    top_p: float = field(default=N)\ncfg = S(**D)
|class S(GRPOConfig):\n    top_p: float = N\ncfg = S(**D)
|@dataclass\nclass M:\n    top_p: float = N\n@dataclass\nclass S(GRPOConfig, M): pass\ncfg = S()
|class S(GRPOConfig):\n    def __post_init__(self):\n        if T: self.top_p = N\ncfg = S(**D)
|class S(GRPOConfig):\n    def __init__(self, **k):\n        super().__init__(**{"top_p": N, **k})\ncfg = S(**D)
|class S(Base, GRPOConfig): pass\ncfg = S(**D)
|@dataclass\nclass P:\n    x: float = N\n    y: dict = field(default_factory=dict)\na = P(V).x\nother = P().y
|class R:\n    def __init__(self, c): self.c = c\n    @property\n    def p(self): return self.c\nR(C).p.top_p = V"""
TRAINS = [
    "GRPOTrainer(args=C).train()",
    "GRPOTrainer(args=C, reward_funcs=calls).train()",
    "trainer = GRPOTrainer(args=C)\nif True:\nB\ntrainer.train()",
    "for _ in range(count()):\nB\n    GRPOTrainer(args=C).train()",
    "class H:\n    def on_step_end(self, args, **_):\n        if coin(): args.top_p = N\n"
    "GRPOTrainer(args=C, callbacks=[H()]).train()",
]


def generated(chance):
    def expand(text, depth):
        def one(match):
            letter = match[0]
            if letter == "N":
                return str(chance.randrange(400, 999) / 1000)
            if letter == "GLOBAL":
                return "global a, b, key, kw, other, cfg"
            if letter == "B":
                return indent(statements(chance.randint(1, 2), depth + 1), "    ")
            options = CHOICES[letter].split("|")
            return expand(chance.choice(options if depth < 2 else options[:2]).strip(), depth + 1)

        return re.sub(r"\b([NVKCDTB]|GLOBAL)\b", one, text).replace("\\", "|")

    def statements(count, depth):
        forms = [form.strip("\n") for form in STATEMENTS.split("|") if depth < 2 or "\nB" not in form]
        return "\n".join(expand(chance.choice(forms), depth) for _ in range(count))

    return f"{PRELUDE}{statements(chance.randint(1, 5), 0)}\n{expand(chance.choice(TRAINS), 0)}\n"


def stand_ins(chance, got):
    """Give TRL, and a package that the reader cannot see."""

    @dataclasses.dataclass
    class GRPOConfig:
        output_dir: str = ""
        top_p: float = 1.0
        temperature: float = 1.0
        generation_kwargs: dict | None = None

        def __post_init__(self):
            pass

    class GRPOTrainer:
        def __init__(self, args, reward_funcs=(), callbacks=()):
            self.args, self.rewards, self.callbacks = args, reward_funcs, callbacks
            self.record()

        def record(self):
            got.append({key: copy.deepcopy(getattr(self.args, key)) for key in DEFAULTS})

        def train(self):
            for reward in self.rewards:
                reward()
            for callback in self.callbacks:
                callback.on_step_end(self.args)
            self.record()

    class Base:
        def __post_init__(self):
            self.top_p = 0.03

    def poke(target):
        target = getattr(target, "cfg", target)
        (target if isinstance(target, dict) else vars(target))["top_p"] = 0.02

    trl, installed = ModuleType("trl"), ModuleType("installed")
    vars(trl).update(GRPOConfig=GRPOConfig, GRPOTrainer=GRPOTrainer)
    vars(installed).update(poke=poke, Base=Base, coin=lambda: chance.random() < 0.5, count=lambda: chance.randrange(3))
    installed.apply = lambda function: [function() for _ in range(chance.randrange(3))]
    return {"trl": trl, "installed": installed}


def really(text, flags, seed, monkeypatch):
    """List the values that trainers get in some runs of a script. A run that raises counts for nothing."""
    found = []
    for run in range(6):
        got = []
        for name, module in stand_ins(random.Random(seed * 10 + run), got).items():
            monkeypatch.setitem(sys.modules, name, module)
        monkeypatch.setattr(sys, "argv", ["train.py", *flags])
        try:
            exec(text, {"__name__": "__main__"})
        except (TypeError, ValueError, SyntaxError, RecursionError, NameError):
            continue
        found += got
    return found


def allows(entry, value):
    if isinstance(entry, Leaf):
        return isinstance(entry.value, Unknown) or entry.value == value
    if not isinstance(value, dict):
        return False
    maybe = {key for key, inner in entry.items() if isinstance(plain(inner), Unknown)}
    return entry.keys() - maybe <= value.keys() <= entry.keys() and all(allows(entry[k], value[k]) for k in value)


def test_the_reader_never_gives_a_wrong_value(write, monkeypatch, capsys):
    ran = known = 0
    for seed in range(SCRIPTS):
        chance = random.Random(seed)
        text, flags = generated(chance), chance.choice(FLAGS)
        actual = really(text, flags, seed, monkeypatch)
        if not actual:
            continue
        path = Path(write("train.py", text))
        configs = python.configs_in(path, SIGNS.library(), Invocation(lambda name: None, typed(flags)))
        read = [{key: each.values.get(key, Leaf(off)) for key, off in DEFAULTS.items()} for each in configs]
        for values in actual:
            is_allowed = any(all(allows(each[key], values[key]) for key in values) for each in read)
            if not is_allowed and not any(each.unknown for each in configs):
                pytest.fail(f"seed {seed}, {flags}:\n{text.removeprefix(PRELUDE)}\ngot {values}, read {read}")
        ran += 1
        known += not any(each.unknown or "Unknown" in repr(each.values) for each in configs)
        capsys.readouterr()
    # A reader that knew nothing would pass the check above.
    assert ran > SCRIPTS * 0.7
    assert known > ran * 0.15
