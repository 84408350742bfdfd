"""textual-plot, given only places between 0 and 1: it fails on constant and extreme values."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from rich.style import Style
from textual.app import RenderResult
from textual_hires_canvas import Canvas
from textual_plot import HiResMode, NumericAxisFormatter, PlotWidget

from gatui.analysis.axes import Scale
from gatui.space import Floats, Ids
from gatui.tui.styled_text import Part, brief

_MARGIN = 0.02


@dataclass(frozen=True)
class Series:
    """Points or a line to plot."""

    name: str
    x: Floats | Ids
    y: Floats
    colour: str
    #: A character for each point, "." for a fine dot, or "" for a line.
    marker: str = ""

    @property
    def legend(self) -> list[Part]:
        sample = {"": "⠒⠒", ".": "⠢"}.get(self.marker, self.marker)
        return [(sample, Style.parse(self.colour)), f" {self.name}   "]


class _Labels(NumericAxisFormatter):
    """Labels the places along an axis with the values that they stand for."""

    def __init__(self, scale: Scale, most: int, edge: float = np.inf) -> None:
        """A label past the place `edge` ends at its tick, where a centred one would be cut."""
        self._edge = edge
        ticks = scale.ticks(most)
        self.by_place = dict(zip(scale.place(ticks).tolist(), ticks, strict=True))

    def get_ticks(self, min_: float, max_: float, max_ticks: int = 8) -> list[float]:
        return list(self.by_place)

    def get_labels_for_ticks(self, ticks: Sequence[float]) -> list[str]:
        labels = {tick: brief(self.by_place[tick], 9) for tick in ticks}
        return [
            text.ljust(2 * len(text)) if tick > self._edge else text
            for tick, text in labels.items()
        ]


class ChartView(PlotWidget, can_focus=False, inherit_bindings=False):
    """A plot with axes of any magnitude, and marks."""

    def __init__(self) -> None:
        super().__init__(allow_pan_and_zoom=False)
        self.set_reactive(PlotWidget.margin_top, 0)
        self.set_reactive(PlotWidget.margin_bottom, 1)
        self._is_blank = True

    def blank(self) -> None:
        """Shows nothing, not even axes."""
        self._is_blank = True
        for canvas in self.query(Canvas):
            canvas.reset()

    def render(self) -> RenderResult:
        if self._is_blank:
            return ""
        # Or the canvas asks for a repaint after each point.
        with ExitStack() as batches:
            for canvas in self.query(Canvas):
                batches.enter_context(canvas.batch_refresh())
            return super().render()

    def draw(
        self, x: Scale, y: Scale, series: Sequence[Series], marks: Sequence[tuple[int, str]] = ()
    ) -> None:
        """Later series cover earlier ones. A mark is a letter over a vertical line."""
        width = max(1, self.size.width)
        height = max(1, self.size.height)
        self._is_blank = False
        self.clear()
        self.set_xlimits(-_MARGIN / 2, 1 + _MARGIN / 2)
        self.set_ylimits(-_MARGIN, 1 + _MARGIN)
        self.set_x_formatter(_Labels(x, (width - 10) // 11, edge=1 - 4 / width))
        self.set_y_formatter(_Labels(y, height // 3))
        letters: dict[float, dict[str, None]] = {}
        for at, letter in marks:
            place = round(float(np.clip(x.place(at), 0, 1)) * width) / width
            letters.setdefault(place, {})[letter] = None
        for place in letters:
            rule = np.linspace(0, 1, height)
            self.scatter(np.full(height, place), rule, "┊", "magenta")
        for each in series:
            points = np.column_stack((x.place(each.x), y.place(each.y)))
            inside = ((points >= 0) & (points <= 1)).all(axis=1)
            if not each.marker and len(points) > 1:
                # From the edge where it comes into view.
                path = _corners(points[max(0, int(inside.argmax()) - 1) :].clip(0, 1), 4 * height)
                self.plot(path[:, 0], path[:, 1], each.colour, HiResMode.BRAILLE)
                continue
            fine = HiResMode.BRAILLE if each.marker in ("", ".") else None
            if fine:
                points = _one_for_each_dot(points[inside], 2 * width, 4 * height)
            else:
                points = _one_for_each_dot(points[inside], width, height)
            if len(points):
                self.scatter(points[:, 0], points[:, 1], each.marker, each.colour, fine)
        for place, stacked in letters.items():
            for below, letter in enumerate(stacked):
                self.scatter([place], [1 - below / max(1, height - 4)], letter, "bold magenta")


def _corners(line: Floats, down: int) -> Floats:
    """Only the ends of each stretch that stays on one row of dots."""
    steps = np.diff((line[:, 1] * down).astype(int)) != 0
    return np.asarray(line[np.append(True, steps) | np.append(steps, True)])


def _one_for_each_dot(points: Floats, across: int, down: int) -> Floats:
    """The library draws point by point, and there may be 100,000."""
    dots = (points * (across, down)).astype(int)
    holders = np.full((across + 1, down + 1), -1)
    holders[dots[:, 0], dots[:, 1]] = np.arange(len(points))
    return np.asarray(points[holders[holders >= 0]])
