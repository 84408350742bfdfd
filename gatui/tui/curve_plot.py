"""Learning curves as lines of Braille dots. textual-plot would hold up the keys at each report."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from rich.style import Style
from textual.strip import Strip

from gatui.analysis.axes import Scale
from gatui.analysis.learning_curves import CurvePoints, step_scale, value_scale
from gatui.space import Floats, Ids, Mask
from gatui.tui import theme
from gatui.tui.styled_text import Part, brief, line

_LABEL = 8
_BLANK_BRAILLE = 0x2800
#: The bit of each dot of a cell, by its row and its column.
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])


@dataclass(frozen=True)
class PlottedCurve:
    """A curve, and how it is drawn."""

    points: CurvePoints
    style: Style
    #: What stands at its end, so that it is known without its colour. Each character is one cell.
    tag: str = ""
    #: All of it is in view, and it covers the curves that are not.
    leading: bool = False


def plot(curves: Sequence[PlottedCurve], width: int, height: int) -> list[Strip]:
    """With an axis to the left and one below. Later curves cover earlier ones."""
    columns = width - _LABEL - 2
    rows = height - 1
    if columns < 20 or rows < 2:
        return []
    points = [curve.points for curve in curves]
    x = step_scale(points)
    y = value_scale(points, [curve.points for curve in curves if curve.leading])
    codes = np.zeros((rows, columns), int)
    owners = np.zeros((rows, columns), int)
    tags = []
    for number, curve in enumerate(curves):
        across = x.place(curve.points.steps) * (2 * columns - 1)
        values = curve.points.values.clip(y.least, y.greatest)
        down = (1 - y.place(values)) * (4 * rows - 1)
        is_outside = values != curve.points.values
        dots_across, dots_down = _dots(across, down, is_outside)
        cells = (dots_down // 4, dots_across // 2)
        if curve.leading:
            codes[cells] = 0
        np.bitwise_or.at(codes, cells, _DOT_BITS[dots_down % 4, dots_across % 2])
        owners[cells] = number
        column = min(round(across[-1]) // 2, columns - len(curve.tag))
        tags.append((round(down[-1]) // 4, slice(column, column + len(curve.tag))))
    codes = np.where(codes, codes + _BLANK_BRAILLE, ord(" "))
    is_tagged = np.zeros((rows, columns), bool)
    for number, tag in reversed(list(enumerate(tags))):
        if not is_tagged[tag].any():
            codes[tag] = list(map(ord, curves[number].tag))
            owners[tag] = number
            is_tagged[tag] = True
    styles = [curve.style for curve in curves]
    labels = _value_labels(y, rows)
    lines = [
        line(labels.get(row, "").rjust(_LABEL), (" │", theme.DIM), *_runs(*cells, styles))
        for row, cells in enumerate(zip(codes, owners, strict=True))
    ]
    kind = "log" if y.log else ""
    return [*lines, line((f"{kind:>{_LABEL}} └", theme.DIM), *_step_axis(x, columns))]


def _dots(across: Floats, down: Floats, is_outside: Mask) -> tuple[Ids, Ids]:
    """Each point, and the line to the next, unless that goes back or both lie beyond the scale."""
    forward = np.diff(across, append=across[-1])
    falls = np.diff(down, append=down[-1])
    is_hidden = is_outside & np.append(is_outside[1:], True)
    counts = np.where(forward < 0, 1, 1 + np.maximum(forward, np.abs(falls)).astype(int))
    counts[is_hidden] = 0
    starts = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(starts)) - (counts.cumsum() - counts)[starts]) / counts[starts]
    dots_across = across[starts] + shares * forward[starts]
    dots_down = down[starts] + shares * falls[starts]
    return dots_across.round().astype(int), dots_down.round().astype(int)


def _runs(codes: Ids, owners: Ids, styles: Sequence[Style]) -> list[Part]:
    text = "".join(map(chr, codes.tolist()))
    owners = np.where(codes == ord(" "), -1, owners)
    edges = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(text)]
    return [
        (text[start:end], None if owners[start] < 0 else styles[owners[start]])
        for start, end in pairwise(edges)
    ]


def _value_labels(scale: Scale, rows: int) -> dict[int, str]:
    """The two ends, and round values between them where there is room."""
    values = [scale.least, scale.greatest]
    if rows >= 8:
        values = scale.ticks(rows // 2) + values
    places = ((1 - scale.place(values)) * (4 * rows - 1)).round().astype(int) // 4
    rounded = [float(f"{value:.4g}") for value in values]
    return {row: brief(value, _LABEL) for row, value in zip(places.tolist(), rounded, strict=True)}


def _step_axis(scale: Scale, columns: int) -> list[Part]:
    first = f" step {brief(scale.least, _LABEL)} "
    last = f" {brief(scale.greatest, _LABEL)}" if scale.greatest > scale.least else ""
    return [first, ("─" * (columns - len(first) - len(last)), theme.DIM), last]
