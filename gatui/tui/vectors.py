"""One evaluation's values and scores, in words."""

import json
from collections.abc import Sequence

from rich.cells import cell_len
from textual.strip import Strip

from gatui.settings import Value
from gatui.space import Space
from gatui.state import State
from gatui.text import number, one_line
from gatui.tui import ink


def as_json(space: Space, values: Sequence[Value]) -> str:
    return json.dumps(space.shown(values), ensure_ascii=False)


def score_name(state: State) -> str:
    return "score" if state.pairs is False else "fitness"


def scores(state: State, id: int) -> list[ink.Part]:
    train, validation, fitness = state.evaluations.measures(id)
    named = {score_name(state): fitness, "train": train, "validation": validation}
    parts: list[ink.Part] = [
        part
        for name, value in named.items()
        if value is not None
        for part in (f"{name} ", (number(value), ink.BOLD), "  ")
    ]
    return parts[:-1]


def grid(
    space: Space, values: Sequence[Value], width: int, height: int, *, exact: bool = False
) -> list[Strip]:
    """Named values in columns. Where they don't all fit, the last line says how many are left."""
    most = max(1, height) * (width // 6 + 1)
    texts = [ink.exact(value) if exact else ink.brief(value) for value in values[:most]]
    names = [one_line(name, 24) for name in space.names[:most]]
    name_width = max(map(cell_len, names))
    text_width = min(max(map(cell_len, texts)), max(4, width - name_width - 1))
    across = max(1, (width + 2) // (name_width + text_width + 3))
    rows = -(-len(values) // across)
    shown = len(values) if rows <= height else max(0, height - 1) * across
    cells = [
        [ink.padded((name, ink.DIM), name_width), " ", ink.padded(text, text_width, right=True)]
        for name, text in zip(names[:shown], texts, strict=False)
    ]
    lines = [
        ink.line(*[part for cell in cells[first : first + across] for part in ("  ", *cell)][1:])
        for first in range(0, shown, across)
    ]
    if shown < len(values):
        lines.append(ink.line((f"… and {len(values) - shown:,} more", ink.DIM)))
    return lines


def marked(text: str, changed: bool) -> ink.Part:
    return (f"{text}*", ink.WARN) if changed else f"{text} "
