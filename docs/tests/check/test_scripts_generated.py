"""The shell reader against Bash, on generated scripts. It may leave a value open, and never gives a wrong one."""

import os
import random
import re
import shutil
import subprocess
from itertools import groupby
from pathlib import Path

import pytest
from generated_scripts import FILES, LATE_FILES, STUBS, script

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell.command import Caller
from rl_sampling.read.shell.interpreter import follow

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="Bash is the reference")
SCRIPTS = int(os.environ.get("GENERATED_SCRIPTS", "150"))
WORLDS = ("", "13", "0123")


def read(path):
    """Give the calls of `show`, and whether the reader says that there may be others."""
    found = []
    follow(
        path, [], {"PATH": "/bin"}, Caller(lambda each: found.append(each) or is_show(each), programs=["show", "probe"])
    )
    is_open = any((each.unread and not each.sets_up) or (each.words and "\0" in each.words[0].text) for each in found)
    return [each.words[1:] for each in found if is_show(each)], is_open


def is_show(command):
    return bool(command.words) and command.words[0].text == "show"


def run_by_bash(write, world):
    stubs = Path("stubs").absolute()
    for name, text in {**FILES, **LATE_FILES, "stubs/world": world, "stubs/log": ""}.items():
        write(name, text)
    Path("child.sh").chmod(0o755)
    variables = {"PATH": f"{stubs}:{os.environ['PATH']}", "LC_ALL": "C"}
    subprocess.run(["bash", Path("run.sh").absolute()], env=variables, capture_output=True, input=b"", timeout=60)
    return [call.split("\0")[:-1] for call in (stubs / "log").read_text().split("\1\0")[:-1]]


def fits(words, arguments):
    """Whether Bash's arguments are among those that the reader allows for."""
    positions = {0}
    for is_open, run in groupby(words, lambda word: word.gap is not None):
        own = list(run)
        for word in own * (3 if is_open else 1):  # a loop of unknown length may add its words again
            pattern = re.compile(".*".join(map(re.escape, word.text.split("\0"))), re.DOTALL)
            taken = {at + 1 for at in positions if at < len(arguments) and pattern.fullmatch(arguments[at])}
            if "\0" in word.text:  # outside quotes, its value may have blanks
                taken = set(range(min(positions if word.may_split else taken, default=99), len(arguments) + 1))
            positions = taken | positions if is_open else taken
    return len(arguments) in positions


@pytest.fixture
def stubs(write):
    for name, code in STUBS.items():
        Path(write(f"stubs/{name}", f"#!/bin/bash\n{code}\n")).chmod(0o755)


def test_no_value_is_wrong_and_most_are_known(write, stubs):
    words, wrong = [], []
    for seed in range(SCRIPTS):
        for name in (*LATE_FILES, "job.sh"):
            Path(name).unlink(missing_ok=True)
        for name, text in FILES.items():
            write(name, text)
        try:
            calls, is_open = read(Path(write("run.sh", script(random.Random(seed)))))
        except Unreadable as error:
            assert re.search("limit of|without end", str(error)), seed
            continue
        words += [word for call in calls for word in call[1:]]
        made = [] if is_open else [call for world in WORLDS for call in run_by_bash(write, world)]
        wrong += [(seed, call) for call in made if not any(fits(each, call) for each in calls)][:1]
    assert wrong == []
    assert sum(word.gap is None for word in words) > 0.6 * len(words)
