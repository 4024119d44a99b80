"""The figure of the real run shows its record."""

import json
import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest

import real_run


@pytest.mark.parametrize("top_p", real_run.SERIES)
def test_each_mark_reads_off_the_axis_as_its_recorded_norm(top_p):
    shapes = list(ElementTree.fromstring(real_run.svg()))
    # Each label of the axis follows its grid line.
    heights = {label.text: point(line)[1] for line, label in pairwise(shapes) if label.get("text-anchor") == "end"}
    decade = heights["0.1"] - heights["1"]
    marks = [point(shape) for shape in shapes if is_mark(shape, real_run.SERIES[top_p].colour)]
    shown = [10 ** ((heights["1"] - y) / decade) for _, y in marks if y >= real_run.TOP]

    runs = json.loads(real_run.RECORD.read_text(encoding="utf-8"))["runs"]
    recorded = [norm for run in runs if run["top_p"] == top_p for norm in run["gradient_norm"]]
    assert recorded
    assert shown == pytest.approx(recorded, rel=0.03)


def is_mark(shape, colour):
    return shape.tag.endswith("path") and shape.get("fill") == colour


def point(path):
    return tuple(map(float, re.match(r"M([\d.]+) ([\d.]+)", path.get("d")).groups()))
