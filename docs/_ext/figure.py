"""Draw the worked example: one position's probabilities after each step of the recipe."""

from html import escape

from rl_sampling import Distribution, trace
from rl_sampling.recorded import example
from tables import PROCESSED, RECIPE

TOKENS, ROW, LEFT, COLUMN, TOP = 10, 20, 58, 92, 44


def svg() -> str:
    position, steps = example(), trace("nemo-rl/vllm", RECIPE | PROCESSED).applied.steps
    columns = [Distribution(*steps[:count])(position.logits) for count in range(len(steps) + 1)]
    titles = ["model", *(str(step).replace("temperature", "temp.") for step in steps)]
    scale = (COLUMN - 38) / max(map(max, columns))
    width, height = LEFT + COLUMN * len(columns), TOP + ROW * (TOKENS + 1) + 6
    names = [*position.tokens[:TOKENS], "the rest"]
    shapes = [_text(LEFT - 6, TOP + ROW * row + 13, name, 'text-anchor="end"') for row, name in enumerate(names)]
    for index, (title, column) in enumerate(zip(titles, columns, strict=True)):
        x = LEFT + COLUMN * index
        shapes.append(_text(x, 18, title, 'font-weight="bold"'))
        kept = sum(p > 0 for p in column)
        shapes.append(_text(x, 34, "all kept" if kept == len(column) else f"{kept} kept", 'fill="#555"'))
        for row, p in enumerate([*column[:TOKENS], sum(column[TOKENS:])]):
            y = TOP + ROW * row
            if p:
                shapes.append(f'<rect x="{x}" y="{y + 2}" width="{p * scale:.1f}" height="14" fill="#2b6cb0"/>')
            label = _text(x + p * scale + 3, y + 13, f"{p:.3f}".removeprefix("0"))
            shapes.append(label if p else _text(x, y + 13, "dropped", 'fill="#b42318"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width * 1.25}" '
            f'height="{height * 1.25}" font-family="sans-serif" font-size="12">',
            f'<rect width="{width}" height="{height}" rx="4" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {attributes}>{escape(text)}</text>'
