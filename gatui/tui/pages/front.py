"""Choosing what to submit: train against validation, and the vectors that none beats on both."""

from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.errors import BadInput
from gatui.state import series
from gatui.tui import ink
from gatui.tui.keys import key
from gatui.tui.pages.vector import ListPage
from gatui.tui.run import Run
from gatui.tui.scale import Scale
from gatui.tui.widgets.chart import Chart, Series
from gatui.tui.widgets.evaluations import EvaluationTable
from gatui.tui.widgets.lines import Lines


class FrontPage(ListPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("z", "zoom", "zoom", "plot all evaluations, or only those near the front"),
        key("S", "visit('submissions')", "submissions", "submissions and replies"),
    ]
    FIRST_KEYS = ("submit", "details", "zoom", "visit('submissions')")

    def __init__(self, run: Run) -> None:
        if run.state.pairs is False:
            raise BadInput("the front is of train against validation, and this run has one score")
        super().__init__(run)
        self.table = EvaluationTable(run, "front", gap=True)
        self.table.order, self.table.empty = "train", "There is no front until a result counts."
        self._chart = Chart()
        self._front: list[int] = []
        self._near = False
        self._legend = ink.BLANK
        self._plotted: tuple[object, ...] = ()

    def body(self) -> ComposeResult:
        yield Lines(self._legend_line)
        yield self._chart
        yield self.table

    def reload(self) -> None:
        self._front, self._plotted = series.pareto_front(self.state), ()
        self.table.show(self._front)
        title = f"Pareto front: {len(self._front):,} that no other beats on both errors"
        self.table.entitle(title, self.table.summary)

    def _legend_line(self, width: int, height: int) -> list[Strip]:
        """Drawn after every key and click, so the plot keeps up with the cursor from here."""
        if self._front and self._plotted != (shown := (self.table.selected, self._chart.size)):
            self._plotted = shown
            self._plot()
        return [self._legend]

    def _plot(self) -> None:
        evaluations = self.state.evaluations
        scores = evaluations.scores.array
        everything, front = scores[evaluations.loss < np.inf], scores[self._front]
        drawn = [
            Series("all", everything[:, 0], everything[:, 1], "dim", "."),
            Series("front", front[:, 0], front[:, 1], "cyan", "o"),
        ]
        if (id := self.table.selected) is not None and np.isfinite(scores[id]).all():
            drawn.append(Series("selected", [scores[id, 0]], [scores[id, 1]], "bold green", "█"))
        if self._near:
            least, greatest = front.min(axis=0), front.max(axis=0)
            everything = np.array([least, np.maximum(greatest, least + np.abs(least))])
        x, y = Scale(everything[:, 0]), Scale(everything[:, 1])
        self._chart.draw(x, y, drawn)
        self._legend = ink.line(
            f"validation ↑{' (log)' * y.log} against train →{' (log)' * x.log}   ",
            *(part for each in drawn for part in each.legend),
        )

    def action_zoom(self) -> None:
        self._near, self._plotted = not self._near, ()
