"""How the run has converged, against the calls that it has spent."""

from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.state import series
from gatui.tui import ink, vectors
from gatui.tui.keys import key
from gatui.tui.pages.page import RunPage
from gatui.tui.run import Run
from gatui.tui.scale import Scale
from gatui.tui.trend import MARK_LETTERS
from gatui.tui.widgets.chart import Chart, Series
from gatui.tui.widgets.lines import Lines

_MOST_ZOOM = 5
_MARK_WORDS = {"set": "edit", "rollback": "rollback", "restart": "restart", "submit": "submit"}


class PlotsPage(RunPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("tab", "switch", "other plot", "fitness, or train and validation"),
        key("plus", "zoom(1)", "zoom in", "show only the later half"),
        key("minus", "zoom(-1)", "zoom out", "show twice as much"),
        key("L", "scale", "log/linear", "a logarithmic or a linear scale"),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._chart = Chart()
        self._errors = False
        self._zoom = 0
        self._log: bool | None = None
        self._scale: Scale | None = None
        self._legend = self._last_mark = ink.BLANK

    def body(self) -> ComposeResult:
        yield Lines(lambda width, height: [self._legend])
        yield self._chart

    def on_resize(self) -> None:  # type: ignore[override]
        self.call_after_refresh(self.reload)

    def reload(self) -> None:
        curve = series.convergence(self.state, self.app.size.width << self._zoom)
        if not len(curve.spent):
            self._legend = ink.line("There is nothing to plot until a result counts.")
            return
        start = curve.spent[-1] - (curve.spent[-1] - curve.spent[0] >> self._zoom)
        late, late_median = curve.spent >= start, curve.median_spent >= start
        spent, name = curve.spent[late], vectors.score_name(self.state)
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
        self._scale = Scale(np.concatenate([np.asarray(each.y) for each in drawn]), log=self._log)
        marks = [mark for mark in series.marks(self.state) if mark.spent >= start or not self._zoom]
        letters = [(mark.spent, MARK_LETTERS[mark.kind]) for mark in marks]
        self._chart.draw(Scale(spent, log=False), self._scale, drawn, letters)
        self._legend = ink.line(
            *(part for each in drawn for part in each.legend),
            f"against {self.run.unit}s spent, {'log' if self._scale.log else 'linear'} scale",
        )
        kinds = dict.fromkeys(mark.kind for mark in marks)
        self._last_mark = ink.line(
            *(p for k in kinds for p in ((MARK_LETTERS[k], ink.NOTE), f" {_MARK_WORDS[k]}  ")),
            (f"last, at {marks[-1].spent:,}: {marks[-1].summary}" if marks else "", ink.DIM),
        )

    def idle_notice(self, width: int) -> list[Strip]:
        return [self._last_mark]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch" or bool(self.state.pairs)

    def action_switch(self) -> None:
        self._errors = not self._errors
        self.reload()

    def action_zoom(self, steps: int) -> None:
        self._zoom = max(0, min(self._zoom + steps, _MOST_ZOOM))
        self.reload()

    def action_scale(self) -> None:
        self._log = not (self._scale and self._scale.log)
        self.reload()
