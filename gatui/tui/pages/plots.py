"""How the run has converged, against the calls that it has spent."""

from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.analysis import series
from gatui.analysis.axes import Scale, after_the_opening
from gatui.analysis.series import MARKS
from gatui.tui import theme, vector_text
from gatui.tui.keys import key
from gatui.tui.pages.chart import ChartPage
from gatui.tui.run import Run
from gatui.tui.styled_text import BLANK, line
from gatui.tui.widgets.chart import Series

_MOST_ZOOM = 5


class PlotsPage(ChartPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("tab", "switch", "other plot", "fitness, or train and validation"),
        key("plus", "zoom(1)", "zoom in", "show only the later half"),
        key(
            "minus",
            "zoom(-1)",
            "zoom out",
            "show twice as much, and at last the poor first results",
        ),
        key("L", "scale", "log/linear", "a logarithmic or a linear scale"),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._errors = False
        #: How often the calls shown are halved.
        self._zoom = 0
        self._with_opening = False
        self._log: bool | None = None
        self._scale: Scale | None = None
        self._last_mark = BLANK

    def body(self) -> ComposeResult:
        yield self.legend
        yield self.chart

    def reload(self) -> None:
        self.replot()

    def plot(self) -> Strip:
        curve = series.convergence(self.state, self.app.size.width << self._zoom)
        if len(curve.spent) < 2:
            self.chart.blank()
            until = f"more {self.run.unit}s are spent" if len(curve.spent) else "a result counts"
            return line(f"There is nothing to plot until {until}.")
        start = curve.spent[-1] - (curve.spent[-1] - curve.spent[0] >> self._zoom)
        late, late_median = curve.spent >= start, curve.median_spent >= start
        spent, name = curve.spent[late], vector_text.score_name(self.state)
        if self._errors and curve.train is not None and curve.validation is not None:
            every = slice(None, None, -1 - 3 * len(spent) // self.app.size.width)
            drawn = [
                Series("train", spent, curve.train[late], "cyan"),
                Series("validation", spent[every], curve.validation[late][every], "yellow", "+"),
            ]
        else:
            median = curve.median_spent[late_median], curve.median[late_median]
            drawn = [
                Series("median", *median, "cyan", "•"),
                Series(f"best {name}", spent, curve.best[late], "green"),
            ]
        x, y = (np.concatenate(axis) for axis in zip(*((s.x, s.y) for s in drawn), strict=True))
        fitted = y if self._zoom or self._with_opening else after_the_opening(x, y)
        self._scale = Scale(fitted, log=self._log)
        cut = y.min() < self._scale.least or y.max() > self._scale.greatest
        marks = [mark for mark in series.marks(self.state) if mark.spent >= start or not self._zoom]
        letters = [(mark.spent, MARKS[mark.kind][0]) for mark in marks]
        self.chart.draw(Scale(spent, log=False), self._scale, drawn, letters)
        kinds = dict.fromkeys(MARKS[mark.kind] for mark in marks)
        self._last_mark = line(
            *(p for letter, word in kinds for p in ((letter, theme.NOTE), f" {word}  ")),
            (f"last, at {marks[-1].spent:,}: {marks[-1].summary}" if marks else "", theme.DIM),
        )
        return line(
            *(part for each in drawn for part in each.legend),
            f"by {self.run.unit}s spent, {'log' if self._scale.log else 'linear'} scale",
            (", - shows all" if cut else "", theme.DIM),
        )

    def idle_notice(self, width: int) -> list[Strip]:
        return [self._last_mark]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch" or bool(self.state.pairs)

    def action_switch(self) -> None:
        self._errors = not self._errors
        self.replot()

    def action_zoom(self, steps: int) -> None:
        zoom = self._zoom - self._with_opening + steps
        self._zoom, self._with_opening = max(0, min(zoom, _MOST_ZOOM)), zoom < 0
        self.replot()

    def action_scale(self) -> None:
        self._log = not (self._scale and self._scale.log)
        self.replot()
