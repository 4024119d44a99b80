"""One side against the other, as an SVG. Tokens on which the two agree lie on the diagonal."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from rl_sampling.diagnose.tokens import Floats, Tokens
from rl_sampling.terminal import printable

POINTS = 3000
#: In pixels: a panel's square, and the room to its left, above it, to its right and below it.
SIDE, LEFT, TOP, RIGHT, BOTTOM = 116, 24, 36, 10, 18
#: The size of the text, which stays legible on a phone, and the height of a line of it.
FONT, LINE = 12, 14
FRESH, REPEATED = "#2b6cb0", "#dd6b20"
LOWEST = -12


class Panel(NamedTuple):
    title: str
    tokens: Tokens
    #: Whether it shows logprobs, in place of probabilities.
    logarithmic: bool = False


def of_dump(title: str, tokens: Tokens) -> str:
    """Probabilities show the likely tokens best, and logprobs the unlikely ones."""
    drawn = tokens[:: len(tokens) // POINTS + 1]
    return svg(title, [Panel("probabilities", drawn), Panel("logprobs", drawn, logarithmic=True)], scale=2.6)


def svg(title: str, panels: Sequence[Panel], scale: float) -> str:
    """Two panels a row."""
    across, down = LEFT + SIDE + RIGHT, TOP + SIDE + BOTTOM
    heading = textwrap.wrap(printable(title), 44)
    head = LINE * len(heading)
    width, height = 2 * across, head + down * ((len(panels) + 1) // 2) + 2 * LINE
    shapes = [
        f'<rect width="{width}" height="{height}" rx="4" fill="#fff"/>',
        *(f'<text x="{across}" y="{LINE * row}">{escape(text)}</text>' for row, text in enumerate(heading, 1)),
    ]
    for index, panel in enumerate(panels):
        row, column = divmod(index, 2)
        shapes += [
            f'<g transform="translate({column * across + LEFT} {head + row * down + TOP})">',
            *_panel(panel),
            "</g>",
        ]
    if any(panel.tokens.repeated.any() for panel in panels):
        legend = f'<tspan fill="{FRESH}">● fresh token</tspan> <tspan fill="{REPEATED}">● occurred before</tspan>'
        shapes.append(f'<text x="{across}" y="{height - 6}">{legend}</text>')
    size = f'viewBox="0 0 {width} {height}" width="{width * scale:g}" height="{height * scale:g}"'
    style = f'font-family="sans-serif" font-size="{FONT}" text-anchor="middle"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *shapes, "</svg>\n"])


def _panel(panel: Panel) -> Iterator[str]:
    for row, text in enumerate(reversed(textwrap.wrap(panel.title, 18, break_on_hyphens=False))):
        yield f'<text x="{SIDE // 2}" y="{-5 - row * LINE}" font-weight="bold">{text}</text>'
    yield f'<path d="M0 0H{SIDE}V{SIDE}H0ZM0 {SIDE}L{SIDE} 0" fill="none" stroke="#bbb"/>'
    low, high = (LOWEST, 0) if panel.logarithmic else (0, 1)
    for along, label in ((0, low), (SIDE // 2, "engine"), (SIDE, high)):
        yield f'<text x="{along}" y="{SIDE + LINE}">{label}</text>'
    for along, label in ((FONT // 2, low), (SIDE // 2, "trainer"), (SIDE, high)):
        yield f'<text transform="translate(-7 {SIDE - along}) rotate(-90)">{label}</text>'
    for colour, which in ((REPEATED, panel.tokens.repeated), (FRESH, ~panel.tokens.repeated)):
        tokens = panel.tokens[which]
        xs, ys = _pixels(tokens.engine, panel.logarithmic), SIDE - _pixels(tokens.trainer, panel.logarithmic)
        # A line of no length with round ends is the shortest way to write a dot.
        dots = "".join(dict.fromkeys(f"M{x:.1f} {y:.1f}h0" for x, y in zip(xs, ys, strict=True)))
        yield f'<path d="{dots}" stroke="{colour}" stroke-width="1.6" stroke-linecap="round" opacity=".7"/>'


def _pixels(logprobs: Floats, logarithmic: bool) -> Floats:
    shares: Floats = 1 - np.maximum(logprobs, LOWEST) / LOWEST if logarithmic else np.exp(logprobs)
    return SIDE * shares
