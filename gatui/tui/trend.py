"""The small plot of the main page. It is plain lines, so it costs little to load and to send."""

import numpy as np
from textual.strip import Strip

from gatui.analysis import series
from gatui.analysis.axes import progress_scale
from gatui.analysis.series import MARKS
from gatui.session.history import State
from gatui.space import Floats
from gatui.tui import theme
from gatui.tui.styled_text import BLOCKS, brief, line, padded

_LABEL = 8


def trend(state: State, width: int, height: int) -> list[Strip]:
    """The best fitness against the calls spent, over a line of marks."""
    cells = width - _LABEL - 1
    rows = height - 1
    curve = series.convergence(state, max(2, cells))
    if not len(curve.best) or cells < 2 or rows < 1:
        return [line(("no result yet", theme.DIM))]
    if len(curve.best) == 1:
        return [line(("no trend until more is evaluated", theme.DIM))]
    scale = progress_scale([curve.best])
    stretched = np.linspace(0, len(curve.best) - 1, cells).round().astype(int)
    flat = scale.least == scale.greatest
    places = scale.place(curve.best[stretched].clip(scale.least, scale.greatest))
    labels = [""] * rows
    if flat:
        places[:] = 0
    else:
        labels[0] = _label(scale.greatest, "≥" if curve.best.max() > scale.greatest else "")
    labels[-1] = _label(scale.least, "≤" if curve.best.min() < scale.least else "")
    # Once a result is feasible, the best stays so.
    infeasible = int(np.count_nonzero(~curve.feasible[stretched]))
    lines = [
        line(
            label.rjust(_LABEL),
            " ",
            (blocks[:infeasible].replace("█", "░"), theme.DIM),
            (blocks[infeasible:], theme.GOOD),
        )
        for label, blocks in zip(labels, _area(places, rows), strict=True)
    ]
    letters = ["─"] * cells
    for mark in sorted(series.marks(state), key=lambda mark: list(MARKS).index(mark.kind)):
        cell = min(int(np.searchsorted(curve.spent[stretched], mark.spent)), cells - 1)
        letters[cell] = MARKS[mark.kind][0]
    kind = padded(("log" if scale.log and not flat else "", theme.DIM), _LABEL, right=True)
    axis = [(letter, theme.DIM if letter == "─" else theme.NOTE) for letter in letters]
    return [*lines, line(kind, " ", *axis)]


def _label(value: float, sign: str) -> str:
    return sign + brief(value, _LABEL - 1)


def _area(places: Floats, rows: int) -> list[str]:
    eighths = 1 + np.round(places * (8 * rows - 1)).astype(int)
    return [
        "".join(BLOCKS[level] for level in np.clip(eighths - 8 * row, 0, 8))
        for row in reversed(range(rows))
    ]
