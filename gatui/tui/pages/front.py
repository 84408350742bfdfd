"""Choosing what to submit: one goal against another, and the vectors that no other beats."""

from itertools import combinations
from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.analysis import series
from gatui.analysis.axes import Scale
from gatui.analysis.columns import Columns
from gatui.errors import BadInput
from gatui.space import Floats, Ids
from gatui.text import one_line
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
    """A plot of two goals, over the list of the Pareto front."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("z", "zoom", "zoom", "plot all evaluations, or only those near the front"),
        key("tab", "other_goals", "other goals", "plot the next two goals"),
        key("S", "submissions", "submissions", "submissions and replies"),
    ]
    FIRST_KEYS = ("s", "enter", "tab", "z", "S", "c")

    def __init__(self, run: Run) -> None:
        columns = Columns(run.state)
        if not columns.has_named_metrics and not columns.has_front:
            raise BadInput("the front is of train against validation, and this run has one score")
        if not columns.has_front:
            raise BadInput("a front needs two goals: m lists the metrics")
        super().__init__(run)
        self.table = EvaluationTable(run, "front")
        self.table.empty = "There is no front until a result counts."
        if columns.may_be_pair:
            self.table.order = "train"
        self._front: list[int] = []
        self._near = True
        self._plotted: int | None = None
        #: How often the user has asked for the next two goals.
        self._turns = 0

    def body(self) -> ComposeResult:
        yield self.legend
        yield self.chart
        yield self.table

    def reload(self) -> None:
        self._front = series.pareto_front(self.state)
        self.table.show(self._front, with_best=True)
        criteria = self.state.criteria
        goals = "both errors" if self.table.evaluations.may_be_pair else "every goal"
        title = f"Pareto front: {len(self._front):,} that no other beats on {goals}"
        if criteria.limits and not self._front:
            title = "There is no front until a result is within all limits"
        self.table.set_title(title, self.table.summary)
        self._plotted = self.table.selected
        self.replot()

    def redraw(self) -> None:
        super().redraw()
        if self._plotted != self.table.selected:
            self._plotted = self.table.selected
            self.replot(after=_REST_SECONDS)

    def plot(self) -> Strip:
        ranking = self.state.ranking
        goals = self.state.criteria.goals
        counting = np.flatnonzero(ranking.loss < np.inf)
        if len(goals) < 2 or not len(counting):
            self.chart.blank()
            return BLANK
        pairs = list(combinations(range(len(goals)), 2))
        plotted = list(pairs[self._turns % len(pairs)])

        def points(name: str, ids: Ids | list[int], colour: str, marker: str) -> Series:
            x, y = ranking.metrics(ids)[:, plotted].T
            return Series(name, x, y, colour, marker)

        feasible = ranking.feasible_mask[counting]
        drawn = []
        if not feasible.all():
            drawn.append(points("infeasible", counting[~feasible], "dim red", "×"))
        drawn.append(points("all" if feasible.all() else "rest", counting[feasible], "dim", "."))
        drawn.append(points("front", self._front, "cyan", "o"))
        selected = self.table.selected
        if selected is not None and np.isfinite(ranking.metrics([selected])[:, plotted]).all():
            drawn.append(points("selected", [selected], "bold green", "█"))

        x, y = map(Scale, self._in_view(counting)[:, plotted].T)
        self.chart.draw(x, y, drawn)
        across, up = (goals[place].name for place in plotted)
        axes = f"{_axis(up, '↑', y)} against {_axis(across, '→', x)}   "
        return line(axes, *(part for each in drawn for part in each.legend))

    def _in_view(self, counting: Ids) -> Floats:
        """Points that the axes must span, with a column for each goal."""
        criteria = self.state.criteria
        losses = criteria.goal_losses(self.state.ranking.metrics(counting))
        if self._near and self._front:
            front = criteria.goal_losses(self.state.ranking.metrics(self._front))
            best = front.min(axis=0)
            worst = front.max(axis=0)
            if criteria.is_pair and not criteria.maximizes:
                worst = np.maximum(worst, best + np.abs(best))
            else:
                # Errors lie near 0, but other metrics have no natural scale.
                worst = np.maximum(worst, np.median(losses, axis=0))
            losses = np.array([best, worst])
        return criteria.goal_losses(losses)  # turned back

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "other_goals" or len(self.state.criteria.goals) > 2

    def action_other_goals(self) -> None:
        self._turns += 1
        self.replot()

    def action_submissions(self) -> None:
        self.app.open(SubmissionsPage(self.run))

    def action_zoom(self) -> None:
        self._near = not self._near
        self.replot()


def _axis(name: str, arrow: str, scale: Scale) -> str:
    label = f"{one_line(name, vector_text.NAME_WIDTH)} {arrow}"
    return f"{label} (log)" if scale.log else label
