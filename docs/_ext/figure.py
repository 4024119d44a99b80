"""Draw the worked example: its prompt, and one position's probabilities after each step of the recipe."""

import json
import textwrap
from html import escape

from rl_sampling import Distribution, recorded, trace
from tables import PROCESSED, RECIPE

TOKENS = 10
#: In pixels. The whole is narrow enough for its text to be legible on a small phone.
ROW, LEFT, COLUMN, LINE = 20, 58, 62, 16
#: The most characters in a line of the prompt.
WRAP = 44


def prompt() -> str:
    """Return the question whose answer was recorded."""
    return str(json.loads(recorded.FILE.read_bytes())["question"])


def svg() -> str:
    position, steps = recorded.example(), trace("nemo-rl/vllm", RECIPE | PROCESSED).applied.steps
    columns = [Distribution(*steps[:count])(position.logits) for count in range(len(steps) + 1)]
    titles = ["raw model", *(str(step).replace("temperature", "temp.") for step in steps)]
    lines = textwrap.wrap(f"Prompt: {prompt()}", WRAP)
    shapes = [_text(2, LINE * number, line, 'font-style="italic"') for number, line in enumerate(lines, 1)]
    head = LINE * (len(lines) + 1) + 8
    top = head + 2 * LINE + 8
    names = [*position.tokens[:TOKENS], "the rest"]
    shapes += [_text(LEFT - 6, top + ROW * row + 13, name, 'text-anchor="end"') for row, name in enumerate(names)]
    scale = (COLUMN - 6) / max(map(max, columns))
    for index, (title, column) in enumerate(zip(titles, columns, strict=True)):
        x = LEFT + COLUMN * index
        shapes += [_text(x, head + LINE * line, word, 'font-weight="bold"') for line, word in enumerate(title.split())]
        kept = sum(p > 0 for p in column)
        shapes.append(_text(x, head + 2 * LINE, "all kept" if kept == len(column) else f"{kept} kept", 'fill="#555"'))
        for row, p in enumerate([*column[:TOKENS], sum(column[TOKENS:])]):
            shapes += _cell(x, top + ROW * row, p, scale)
    width, height = LEFT + COLUMN * len(columns), top + ROW * len(names) + 6
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width * 1.25}" '
            f'height="{height * 1.25}" font-family="sans-serif" font-size="12">',
            f'<rect width="{width}" height="{height}" rx="4" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _cell(x: float, y: float, probability: float, scale: float) -> list[str]:
    """Return a probability's number, over its bar."""
    if not probability:
        return [_text(x + 2, y + 13, "dropped", 'fill="#b42318"')]
    bar = f'<rect x="{x}" y="{y + 1}" width="{probability * scale:.1f}" height="16" fill="#9cc3f5"/>'
    return [bar, _text(x + 2, y + 13, f"{probability:.3f}")]


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {attributes}>{escape(text)}</text>'
