"""The small plot of the main page. It is plain lines, so it costs little to load and to send."""

import numpy as np
from textual.strip import Strip

from gatui.analysis import series
from gatui.space import Floats
from gatui.state import State
from gatui.tui import ink
from gatui.tui.scale import Scale, after_the_opening

#: The letter and the word for each kind of mark. Where marks meet, the later and rarer one shows.
MARKS = {
    "set": ("e", "edit"),
    "submit": ("s", "submit"),
    "rollback": ("r", "rollback"),
    "restart": ("R", "restart"),
}
_LABEL = 8


def trend(state: State, width: int, height: int) -> list[Strip]:
    """The best fitness against the calls spent, over a line of marks."""
    cells, rows = width - _LABEL - 1, height - 1
    curve = series.convergence(state, max(2, cells))
    if not len(curve.best) or cells < 2 or rows < 1:
        return [ink.line(("no result yet", ink.DIM))]
    if len(curve.best) == 1:
        return [ink.line(("no trend until more is evaluated", ink.DIM))]
    scale = Scale(after_the_opening(curve.spent, curve.best))
    stretched = np.linspace(0, len(curve.best) - 1, cells).round().astype(int)
    flat = scale.least == scale.greatest
    places = scale.place(curve.best[stretched].clip(scale.least, scale.greatest)) * (not flat)
    labels = {
        0: "" if flat else _label(scale.greatest, "≥" * bool(curve.best.max() > scale.greatest)),
        rows - 1: _label(scale.least, "≤" * bool(curve.best.min() < scale.least)),
    }
    lines = [
        ink.line(labels.get(y, "").rjust(_LABEL), " ", (blocks, ink.GOOD))
        for y, blocks in enumerate(_area(places, rows))
    ]
    letters = ["─"] * cells
    for mark in sorted(series.marks(state), key=lambda mark: list(MARKS).index(mark.kind)):
        cell = min(int(np.searchsorted(curve.spent[stretched], mark.spent)), cells - 1)
        letters[cell] = MARKS[mark.kind][0]
    kind = ink.padded(("log" if scale.log and not flat else "", ink.DIM), _LABEL, right=True)
    axis = [(letter, ink.DIM if letter == "─" else ink.NOTE) for letter in letters]
    return [*lines, ink.line(kind, " ", *axis)]


def _label(value: float, sign: str) -> str:
    return sign + ink.brief(value, _LABEL - 1)


def _area(places: Floats, rows: int) -> list[str]:
    eighths = 1 + np.round(places * (8 * rows - 1)).astype(int)
    return [
        "".join(ink.BLOCKS[level] for level in np.clip(eighths - 8 * row, 0, 8))
        for row in reversed(range(rows))
    ]
