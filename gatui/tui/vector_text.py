"""One evaluation's values and scores, in words."""

import json
from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len
from textual.strip import Strip

from gatui.settings import Value
from gatui.space import Floats, Ids, Space
from gatui.state import State
from gatui.text import number, one_line
from gatui.tui import theme
from gatui.tui.styled_text import Part, brief, exact, line, padded


def as_json(space: Space, values: Sequence[Value]) -> str:
    return json.dumps(space.shown(values), ensure_ascii=False)


def has_one_score(state: State) -> bool:
    """Before the first result, only `maximize` tells."""
    return state.settings.fitness.maximize if state.pairs is None else not state.pairs


def score_name(state: State) -> str:
    return "score" if has_one_score(state) else "fitness"


def gaps(state: State, ids: Ids | list[int]) -> Floats:
    """Validation minus train, or NaN."""
    train, validation = state.evaluations.scores.array[ids].T
    return np.asarray(validation - train)


def scores(state: State, id: int) -> list[Part]:
    if (fitness := state.evaluations.measures(id)[2]) is None:
        return []
    return [f"{score_name(state)} ", (number(fitness), theme.BOLD), "  ", *errors(state, id)]


def errors(state: State, id: int) -> list[Part]:
    train, validation, _ = state.evaluations.measures(id)
    if train is None:
        return []
    return [
        "train ",
        (number(train), theme.BOLD),
        "  validation ",
        (number(validation), theme.BOLD),
    ]


def grid(space: Space, values: Sequence[Value], width: int, height: int) -> list[Strip]:
    """Named values in columns, with all their digits if they fit, else with six."""
    most = max(1, height) * (width // 6 + 1)
    names = [one_line(name, 24) for name in space.names[:most]]
    name_width = max(map(cell_len, names))
    for show in (exact, brief):
        texts = [text if text[:1] == "-" else f" {text}" for text in map(show, values[:most])]
        text_width = min(max(map(cell_len, texts)), max(4, width - name_width - 1))
        across = max(1, (width + 2) // (name_width + text_width + 3))
        if len(values) <= height * across:
            break
    shown = len(values) if len(values) <= height * across else max(0, height - 1) * across
    cells = [
        [padded((name, theme.ACCENT), name_width + 1), padded(text, text_width)]
        for name, text in zip(names[:shown], texts, strict=False)
    ]
    lines = [
        line(*[part for cell in cells[first : first + across] for part in ("  ", *cell)][1:])
        for first in range(0, shown, across)
    ]
    if shown < len(values):
        lines.append(line((f"… and {len(values) - shown:,} more", theme.DIM)))
    return lines


def marked(text: str, changed: bool) -> Part:
    return (f"{text}*", theme.WARN) if changed else f"{text} "
