"""The metrics that the objective gives, and the keys that make one of them a goal."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import msgspec
import numpy as np
from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.analysis.columns import Columns
from gatui.errors import BadInput
from gatui.metrics import Metrics
from gatui.settings.catalog import METRICS
from gatui.settings.changes import as_text, parse_value
from gatui.tui import heading, theme
from gatui.tui.dialogs import Callback, Prompt
from gatui.tui.keys import STEER, key
from gatui.tui.pages.page import RunPage
from gatui.tui.run import Run
from gatui.tui.styled_text import Part, brief, line, wrapped
from gatui.tui.widgets.table import TableColumn, TableView

_GOALS = ("min", "max")
#: The digits that pick each of the first candidates: to minimize it, and to maximize it.
_DIGITS = ("12", "34", "56", "78", "90")

#: As `[fitness.metrics]`, in plain types.
MetricTable = dict[str, dict[str, Any]]


class MetricsPage(RunPage):
    """While the run is paused for want of a metric, it lists the candidates to pick from."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("minus", "goal('min')", "minimize", "make it a goal: lower is better", STEER),
        key("plus", "goal('max')", "maximize", "make it a goal: higher is better", STEER),
        key("enter", "edit", "limits", "edit its goal and limits", STEER),
        key("x", "remove", "remove", "take its goal and limits away", STEER),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.table = TableView("metrics", empty="The objective has given no metric yet.")
        self._names: list[str] = []
        #: Those of the result that paused the run; None while it is not asking.
        self._candidates: Metrics | None = None

    def heading(self, width: int, height: int) -> list[Strip]:
        lines = super().heading(width, height)
        if self._candidates is not None:
            lines += wrapped(heading.question(self.run), width, most=3)
        return lines

    def body(self) -> ComposeResult:
        yield self.table

    def idle_notice(self, width: int) -> list[Strip]:
        if self._candidates is None:
            advice = "A second goal makes the result a Pareto front. Changes cost no evaluation."
            return [line((advice, theme.DIM))]
        if self.read_only:
            return super().idle_notice(width)
        return wrapped("Press a metric's digit, or - or + on its row. The run then goes on.", width)

    def reload(self) -> None:
        selected = self._names[self.table.cursor] if self._names else None
        columns = Columns(self.state)
        if self.run.asks_for_metrics:
            self._candidates = self.run.history.metric_candidates()
            names = [*self._candidates, *self._settings()]
            shown = self._candidate_columns(self._candidates)
            self.table.set_title("which metric counts?")
        else:
            self._candidates = None
            names = [*columns.metrics, *self._settings()]
            shown = self._summary_columns(columns)
            self.table.set_title("metrics")
        self._names = list(dict.fromkeys(names))
        name_width = min(30, max(map(cell_len, ["metric", *self._names])))
        self.table.fill(
            [
                TableColumn("metric", name_width, lambda row: self._names[row], right=False),
                *shown,
                TableColumn("  counts as", 0, self._role, right=False),
            ],
            len(self._names),
            self._names.index(selected) if selected in self._names else 0,
        )

    def _candidate_columns(self, candidates: Metrics) -> list[TableColumn]:
        def value(row: int) -> Part:
            name = self._names[row]
            return brief(candidates[name]) if name in candidates else ("missing", theme.BAD)

        def digit(goal: int, row: int) -> Part:
            has_digits = row < min(len(candidates), len(_DIGITS)) and not self.read_only
            return (_DIGITS[row][goal], theme.KEY) if has_digits else ""

        return [
            TableColumn("value", 13, value),
            TableColumn("minimize", 9, partial(digit, 0)),
            TableColumn("maximize", 9, partial(digit, 1)),
        ]

    def _summary_columns(self, columns: Columns) -> list[TableColumn]:
        best = self.state.ranking.best
        counting = np.flatnonzero(self.state.ranking.loss < np.inf)

        def of_best(row: int) -> Part:
            return brief(None if best is None else columns.metric(best, self._names[row]), 10)

        def extreme(reduce: Callable[[Any], Any], row: int) -> Part:
            values = self.state.results.column(self._names[row])[counting]
            values = values[~np.isnan(values)]
            return brief(float(reduce(values)) if len(values) else None, 10)

        return [
            TableColumn("the best's", 10, of_best),
            TableColumn("least", 10, partial(extreme, np.min)),
            TableColumn("greatest", 10, partial(extreme, np.max)),
        ]

    def _role(self, row: int) -> Part:
        return f"  {self.state.criteria.role_of(self._names[row])}", theme.NOTE

    # Steering

    def _settings(self) -> MetricTable:
        return dict(msgspec.to_builtins(self.state.settings.fitness.metrics))

    @property
    def _selected(self) -> str:
        if not self._names:
            raise BadInput("there is no metric yet")
        return self._names[self.table.cursor]

    def take_text(self, text: str) -> None:
        for name, digits in zip(self._candidates or (), _DIGITS, strict=False):
            for digit, goal in zip(digits, _GOALS, strict=True):
                if text == digit:
                    self.check_may_steer()
                    self._set_goal(name, goal)

    def action_goal(self, goal: str) -> None:
        self._set_goal(self._selected, goal)

    def _set_goal(self, name: str, goal: str) -> None:
        table = self._settings()
        if self._candidates is not None:
            table = _replacing_missing_goals(table, self._candidates, name)
        table[name] = table.get(name, {}) | {"goal": goal}
        self._apply(table)

    def action_remove(self) -> None:
        table = self._settings()
        if table.pop(self._selected, None) is None:
            raise BadInput(f"{METRICS} does not name this metric")
        self._apply(table)

    def action_edit(self) -> None:
        name = self._selected

        def check(text: str) -> Callback:
            table = self._settings()
            table[name] = parse_value(f"{METRICS}.{name}", text)
            if not table[name]:
                del table[name]
            self.run.history.check_settings({METRICS: table})
            return partial(self._apply, table)

        present = self._settings().get(name)
        hint = 'As in { at_most = 4 } or { goal = "max", at_least = 0.5 }; none for neither.'
        self.app.open(Prompt(name, check, hint=hint, text=as_text(present)))

    def _apply(self, table: MetricTable) -> None:
        self.run.history.check_settings({METRICS: table})
        if self._candidates is None:
            self.steering.perform("set", changes={METRICS: table})
            return
        has_goal = any("goal" in metric for metric in table.values())
        if has_goal and table.keys() <= self._candidates.keys():
            self.app.back()
        self.steering.answer_about_metrics({METRICS: table})


def _replacing_missing_goals(table: MetricTable, given: Metrics, picked: str) -> MetricTable:
    """`picked` takes their place. A limit is never dropped unasked: that would change the best."""
    kept: MetricTable = {}
    for name, metric in table.items():
        if name in given or metric.keys() != {"goal"}:
            kept[name] = metric
        else:
            kept.setdefault(picked, table.get(picked, {}))
    return kept
