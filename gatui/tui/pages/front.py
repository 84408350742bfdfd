"""Choosing what to submit: train against validation, and the vectors that none beats on both."""

from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.analysis import series
from gatui.analysis.axes import Scale
from gatui.errors import BadInput
from gatui.tui import vector_text
from gatui.tui.keys import key
from gatui.tui.pages.chart import ChartPage
from gatui.tui.pages.listing import ListPage
from gatui.tui.pages.submissions import SubmissionsPage
from gatui.tui.run import Run
from gatui.tui.styled_text import BLANK, line
from gatui.tui.widgets.chart import Series
from gatui.tui.widgets.evaluations import EvaluationTable

#: The plot follows the cursor once that has rested for this long.
_REST_SECONDS = 0.3


class FrontPage(ListPage, ChartPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("z", "zoom", "zoom", "plot all evaluations, or only those near the front"),
        key("S", "submissions", "submissions", "submissions and replies"),
    ]
    FIRST_KEYS = ("s", "enter", "z", "S")

    def __init__(self, run: Run) -> None:
        if vector_text.has_one_score(run.state):
            raise BadInput("the front is of train against validation, and this run has one score")
        super().__init__(run)
        self.table = EvaluationTable(run, "front", gap=True)
        self.table.order, self.table.empty = "train", "There is no front until a result counts."
        self._front: list[int] = []
        self._near = True
        self._plotted: int | None = None

    def body(self) -> ComposeResult:
        yield self.legend
        yield self.chart
        yield self.table

    def reload(self) -> None:
        self._front = series.pareto_front(self.state)
        self.table.show(self._front, with_best=True)
        title = f"Pareto front: {len(self._front):,} that no other beats on both errors"
        self.table.set_title(title, self.table.summary)
        self._plotted = self.table.selected
        self.replot()

    def redraw(self) -> None:
        super().redraw()
        if self._plotted != self.table.selected:
            self._plotted = self.table.selected
            self.replot(after=_REST_SECONDS)

    def plot(self) -> Strip:
        if not self._front:
            self.chart.blank()
            return BLANK
        evaluations = self.state.evaluations
        scores = evaluations.scores.array
        everything, front = scores[evaluations.loss < np.inf], scores[self._front]
        drawn = [
            Series("all", everything[:, 0], everything[:, 1], "dim", "."),
            Series("front", front[:, 0], front[:, 1], "cyan", "o"),
        ]
        if (id := self.table.selected) is not None and np.isfinite(scores[id]).all():
            drawn.append(Series("selected", scores[[id], 0], scores[[id], 1], "bold green", "█"))
        if self._near:
            least, greatest = front.min(axis=0), front.max(axis=0)
            everything = np.array([least, np.maximum(greatest, least + np.abs(least))])
        x, y = Scale(everything[:, 0]), Scale(everything[:, 1])
        self.chart.draw(x, y, drawn)
        return line(
            f"validation ↑{' (log)' * y.log} against train →{' (log)' * x.log}   ",
            *(part for each in drawn for part in each.legend),
        )

    def action_submissions(self) -> None:
        self.app.open(SubmissionsPage(self.run))

    def action_zoom(self) -> None:
        self._near = not self._near
        self.replot()
