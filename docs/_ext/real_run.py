"""Draw the real run: each step's gradient norm with and without top-p, from `_tools/record_real_run.py`'s record."""

import json
import math
from pathlib import Path
from typing import NamedTuple

RECORD = Path(__file__).with_name("real_run.json")
WIDTH, HEIGHT = 320, 260
LEFT, TOP, BOTTOM = 54, 56, 232
SEED_SPACING = 14
# The background is transparent, so these are mid-tones, with a contrast above 4:1 on the light and the dark page.
GREY, BLUE, ORANGE = "#787878", "#2f78d6", "#c8570f"


class Series(NamedTuple):
    label: str
    colour: str
    #: A path around its centre. The shapes differ, so the figure does not rest on colour.
    marker: str


SERIES = {
    1.0: Series("no top-p", BLUE, "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"),
    0.9: Series("top-p 0.9", ORANGE, "m-5.5-4.5h11l-5.5 10z"),
}


def svg() -> str:
    """Return the figure. Each mark is one step of one run, and the seeds stand side by side."""
    runs = json.loads(RECORD.read_text(encoding="utf-8"))["runs"]
    seeds = sorted({run["seed"] for run in runs})
    steps = len(runs[0]["gradient_norm"])
    powers = [math.log10(norm) for run in runs for norm in run["gradient_norm"]]
    lowest, highest = math.floor(min(powers)), math.ceil(max(powers))

    def x_of(step: int) -> float:
        return LEFT + (WIDTH - LEFT) * (step + 0.5) / steps

    def y_of(power: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (power - lowest) / (highest - lowest)

    shapes = ['<text y="15" font-weight="bold">Gradient norm of each seed (log scale)</text>', *_legend()]
    for power in range(lowest, highest + 1):
        y = y_of(power)
        shapes.append(f'<path d="M{LEFT} {y:.1f}H{WIDTH}" stroke="{GREY}" stroke-opacity="0.35"/>')
        shapes.append(f'<text x="{LEFT - 6}" y="{y + 4.5:.1f}" text-anchor="end">{10.0**power:g}</text>')
    for step in range(steps):
        shapes.append(f'<text x="{x_of(step):.1f}" y="{BOTTOM + 21}" text-anchor="middle">step {step + 1}</text>')
    for run in runs:
        aside = SEED_SPACING * (seeds.index(run["seed"]) - (len(seeds) - 1) / 2)
        for step, norm in enumerate(run["gradient_norm"]):
            shapes.append(_mark(SERIES[run["top_p"]], x_of(step) + aside, y_of(math.log10(norm))))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH * 1.25:g}" '
            f'height="{HEIGHT * 1.25:g}" font-family="sans-serif" font-size="13" fill="{GREY}">',
            *shapes,
            "</svg>\n",
        ]
    )


def _legend() -> list[str]:
    shapes = []
    for index, series in enumerate(SERIES.values()):
        x = 6 + 100 * index
        shapes.append(_mark(series, x, 33))
        shapes.append(f'<text x="{x + 11}" y="37.5" fill="{series.colour}" font-weight="bold">{series.label}</text>')
    return shapes


def _mark(series: Series, x: float, y: float) -> str:
    return f'<path d="M{x:.1f} {y:.1f}{series.marker}" fill="{series.colour}"/>'
