"""How the run has converged, against the calls that it has spent."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.analysis import series
from gatui.analysis.axes import Scale, progress_scale
from gatui.analysis.columns import Columns
from gatui.analysis.series import MARKS
from gatui.text import one_line
from gatui.tui import theme, vector_text
from gatui.tui.keys import key
from gatui.tui.pages.chart import ChartPage
from gatui.tui.run import Run
from gatui.tui.styled_text import BLANK, line
from gatui.tui.widgets.chart import Series

_MOST_ZOOM = 5


class PlotsPage(ChartPage):
    """The fitness over the run, and each other metric that counts."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("tab", "switch", "other plot", "the fitness, or the other metrics that count"),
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
        #: How often the user has asked for the next plot.
        self._turns = 0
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
        start = curve.spent[-1] - ((curve.spent[-1] - curve.spent[0]) >> self._zoom)
        spent = curve.spent[curve.spent >= start]
        drawn = [_from(start, each) for each in self._series(curve)]
        y = np.concatenate([each.y for each in drawn])
        lines = [each.y for each in drawn if not each.marker and len(each.y)]
        self._scale = Scale(y, log=self._log)
        if lines and not self._with_opening:
            self._scale = progress_scale(lines, y, log=self._log)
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

    def _series(self, curve: series.Convergence) -> list[Series]:
        columns = Columns(self.state)
        plots = self._plots(columns)
        metric = plots[self._turns % len(plots)]
        if metric is None:
            return self._fitness(curve, columns)
        if columns.criteria.is_pair and metric == "train":
            return [
                Series("train", curve.spent, curve.metrics["train"], "cyan"),
                self._sparse(
                    Series("validation", curve.spent, curve.metrics["validation"], "yellow", "+")
                ),
            ]
        return self._metric(curve, metric)

    def _plots(self, columns: Columns) -> list[str | None]:
        """The metric of each plot, after None for the fitness. A pair's errors share one."""
        names = columns.beside_fitness
        if columns.criteria.is_pair:
            names.remove("validation")
        return [None, *names]

    def _fitness(self, curve: series.Convergence, columns: Columns) -> list[Series]:
        name = one_line(columns.fitness_name, vector_text.NAME_WIDTH)
        feasible = curve.feasible
        drawn = [
            Series("median", curve.median_spent, curve.median, "cyan", "•"),
            Series(f"best {name}", curve.spent[feasible], curve.best[feasible], "green"),
        ]
        if not feasible.all():
            nearest = Series(
                "infeasible", curve.spent[~feasible], curve.best[~feasible], "red", "×"
            )
            drawn.append(self._sparse(nearest))
        return drawn

    def _metric(self, curve: series.Convergence, metric: str) -> list[Series]:
        criteria = self.state.criteria
        name = one_line(metric, vector_text.NAME_WIDTH)
        drawn = [Series(f"the best's {name}", curve.spent, curve.metrics[metric], "green")]
        goals = [goal.name for goal in criteria.goals]
        spent = curve.spent[curve.feasible]
        if metric in goals and len(spent):
            records = series.best_of_each_goal(self.state, spent)[:, goals.index(metric)]
            drawn.append(self._sparse(Series("best by itself", spent, records, "yellow", "+")))
        for limit in criteria.limits:
            if limit.name == metric:
                bound = np.full(len(curve.spent), limit.bound)
                drawn.insert(0, self._sparse(Series("limit", curve.spent, bound, "red", "-")))
        return drawn

    def _sparse(self, dense: Series) -> Series:
        """Markers with gaps between them, which leave a line beneath in view."""
        cells = self.app.size.width << self._zoom
        every = slice(None, None, -1 - 3 * len(dense.x) // cells)
        return replace(dense, x=dense.x[every], y=dense.y[every])

    def idle_notice(self, width: int) -> list[Strip]:
        return [self._last_mark]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch" or len(self._plots(Columns(self.state))) > 1

    def action_switch(self) -> None:
        self._turns += 1
        self.replot()

    def action_zoom(self, steps: int) -> None:
        zoom = (-1 if self._with_opening else self._zoom) + steps
        self._zoom = max(0, min(zoom, _MOST_ZOOM))
        self._with_opening = zoom < 0
        self.replot()

    def action_scale(self) -> None:
        self._log = not (self._scale and self._scale.log)
        self.replot()


def _from(start: int, whole: Series) -> Series:
    late = whole.x >= start
    return replace(whole, x=whole.x[late], y=whole.y[late])
