"""Which lines count as executed by a probe."""

import runpy
import threading

from conformance import recording
from conformance.probes.executed import Tracer

MODULE = '''\
import os
FLOOR = 0.01  # counts

class Used:  # counts
    """A docstring."""
    @staticmethod  # counts
    def called(  # counts
        flag,  # counts
    ):  # counts
        # A comment.
        if flag:  # counts
            return 1
        return max(  # counts
            # A comment inside a statement.
            FLOOR, 2,  # counts
        )  # counts

class Unused:
    def method(self):
        return 1

def in_a_thread():  # counts
    return [each for each in "ab"]  # counts

def never_called(default=lambda: 1):
    return 1
'''


def test_only_what_ran_counts(tmp_path):
    files = {"used.py": MODULE, "only_imported.py": MODULE, "opened.yaml": "# A comment.\na: 1", "closed.yaml": "a: 1"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with Tracer(tmp_path.resolve()) as tracer:
        runpy.run_path(tmp_path / "only_imported.py")
        names = runpy.run_path(tmp_path / "used.py")
        names["Used"].called(False)
        thread = threading.Thread(target=names["in_a_thread"])
        thread.start()
        thread.join()
        (tmp_path / "opened.yaml").read_text()
    counted = [number for number, line in enumerate(MODULE.splitlines(), 1) if line.endswith("# counts")]
    assert tracer.lines() == {"used.py": counted, "opened.yaml": [2]}


def test_a_lifted_statement_counts_and_the_function_around_it_does_not(tmp_path):
    (tmp_path / "lifted.py").write_text("def setup():\n    a = 1\n    b = 2\n")
    with Tracer(tmp_path.resolve()) as tracer:
        exec(compile("\n\nb = 2", "lifted.py", "exec"), {})
    assert tracer.lines() == {"lifted.py": [3]}


def test_a_recording_gives_back_its_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "RECORDINGS", tmp_path)
    lines = [1, 2, 3, 7, 9, 10]
    recording.write(recording.file("sglang", "1"), {"executed": {"sglang/a.py": recording.spans(lines)}}, [])
    assert [line for line in range(12) if recording.executed("sglang", "1", "python/sglang/a.py", line)] == lines
    assert not recording.executed("sglang", "2", "python/sglang/a.py", 1)
    assert not recording.executed("sglang", "1", "python/other_sglang/a.py", 1)
