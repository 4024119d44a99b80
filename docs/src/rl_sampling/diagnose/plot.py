"""One side against the other, as an SVG. Tokens on which the two agree lie on the diagonal."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from rl_sampling.diagnose.tokens import Floats, Tokens
from rl_sampling.terminal import printable

POINTS = 3000
#: In pixels: a panel's square, and the room to its left, above it, to its right and below it.
SIDE, LEFT, TOP, RIGHT, BOTTOM = 150, 36, 24, 12, 34
#: The room for the title.
HEAD = 20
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
    return svg(title, [Panel("probabilities", drawn), Panel("logprobs", drawn, logarithmic=True)], scale=2)


def svg(title: str, panels: Sequence[Panel], scale: float) -> str:
    """Two panels a row."""
    across, down = LEFT + SIDE + RIGHT, TOP + SIDE + BOTTOM
    width, height = 2 * across, HEAD + down * ((len(panels) + 1) // 2) + HEAD // 2
    shapes = [
        f'<rect width="{width}" height="{height}" rx="4" fill="#fff"/>',
        f'<text x="{across}" y="16">{escape(printable(title))}</text>',
    ]
    for index, panel in enumerate(panels):
        row, column = divmod(index, 2)
        shapes += [
            f'<g transform="translate({column * across + LEFT} {HEAD + row * down + TOP})">',
            *_panel(panel),
            "</g>",
        ]
    if any(panel.tokens.repeated.any() for panel in panels):
        legend = f'<tspan fill="{FRESH}">● fresh token</tspan> <tspan fill="{REPEATED}">● occurred before</tspan>'
        shapes.append(f'<text x="{across}" y="{height - 6}">{legend}</text>')
    size = f'viewBox="0 0 {width} {height}" width="{width * scale:g}" height="{height * scale:g}"'
    style = 'font-family="sans-serif" font-size="11" text-anchor="middle"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *shapes, "</svg>\n"])


def _panel(panel: Panel) -> Iterator[str]:
    yield f'<text x="{SIDE // 2}" y="-8" font-weight="bold">{panel.title}</text>'
    yield f'<path d="M0 0H{SIDE}V{SIDE}H0ZM0 {SIDE}L{SIDE} 0" fill="none" stroke="#bbb"/>'
    low, high = (LOWEST, 0) if panel.logarithmic else (0, 1)
    for along, text in ((0, low), (SIDE // 2, "engine"), (SIDE, high)):
        yield f'<text x="{along}" y="{SIDE + 14}">{text}</text>'
    for along, text in ((0, low), (SIDE // 2, "trainer"), (SIDE, high)):
        yield f'<text transform="translate(-7 {SIDE - along}) rotate(-90)">{text}</text>'
    for colour, which in ((REPEATED, panel.tokens.repeated), (FRESH, ~panel.tokens.repeated)):
        tokens = panel.tokens[which]
        xs, ys = _pixels(tokens.engine, panel.logarithmic), SIDE - _pixels(tokens.trainer, panel.logarithmic)
        # A line of no length with round ends is the shortest way to write a dot.
        dots = "".join(dict.fromkeys(f"M{x:.1f} {y:.1f}h0" for x, y in zip(xs, ys, strict=True)))
        yield f'<path d="{dots}" stroke="{colour}" stroke-width="1.6" stroke-linecap="round" opacity=".7"/>'


def _pixels(logprobs: Floats, logarithmic: bool) -> Floats:
    shares: Floats = 1 - np.maximum(logprobs, LOWEST) / LOWEST if logarithmic else np.exp(logprobs)
    return SIDE * shares
