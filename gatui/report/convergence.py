"""The plots against the calls spent."""

from dataclasses import dataclass

import numpy as np

from gatui.analysis import series
from gatui.analysis.axes import Scale
from gatui.report.figures import Axis, Figure, MarkLabel, Trace
from gatui.report.wording import fitness_name
from gatui.session.history import History
from gatui.space import Floats, Ids
from gatui.text import number

_POINTS = 400
#: The most goals that get a plot.
_GOALS = 4
#: Marks nearer than this share a label.
_MARK_GRID = 16
#: The share of a run whose values may lie above a chart.
_OPENING = 0.1


@dataclass(frozen=True)
class _Curve:
    """Values that each hold until the next."""

    label: str
    style: str
    spent: Ids
    values: Floats


def convergence_figures(history: History) -> list[Figure]:
    state = history.state
    criteria = state.criteria
    run = series.convergence(state, _POINTS)
    if not len(run.spent):
        return []
    x = Axis.horizontal("calls spent", Scale([0, max(run.spent[-1], 1)]), whole=True)
    flags = _flags(series.marks(state), x)

    def figure(title: str, measure: str, curves: list[_Curve], maximize: bool) -> Figure:
        return _figure(title, measure, [c for c in curves if len(c.spent)], x, flags, maximize)

    outside = ~run.feasible
    fitness = [
        _Curve("median of the population", "second thin", run.median_spent, run.median),
        _Curve("nearest to the limits", "faint dashed", run.spent[outside], run.best[outside]),
        _Curve("best so far", "first", run.spent[run.feasible], run.best[run.feasible]),
    ]
    name = fitness_name(criteria)
    title = "Fitness" if name == "fitness" else name
    figures = [figure(title, name, fitness, criteria.maximizes)]
    if criteria.is_pair:
        errors = [
            _Curve("validation", "first", run.spent, run.metrics["validation"]),
            _Curve("train", "second dashed", run.spent, run.metrics["train"]),
        ]
        maximize = criteria.goals[0].maximize
        measure = "score" if maximize else "error"
        figures.append(figure(f"The best vector's {measure}s", measure, errors, maximize))
    elif criteria.has_several_goals and run.feasible.any():
        spent = run.spent[run.feasible]
        bests = series.best_of_each_goal(state, spent)
        for goal, values in list(zip(criteria.goals, bests.T, strict=True))[1:_GOALS]:
            best = _Curve("best so far", "first", spent, values)
            figures.append(figure(goal.name, goal.name, [best], goal.maximize))
    return figures


def _figure(
    title: str, measure: str, curves: list[_Curve], x: Axis, flags: list[MarkLabel], maximize: bool
) -> Figure:
    everything = np.concatenate([curve.values for curve in curves])
    highest = float(everything.max())
    later = [curve.values[curve.spent >= _OPENING * x.scale.greatest] for curve in curves]
    ceiling = highest if maximize else _ceiling(everything, [v for v in later if len(v)])
    y = Axis.vertical(measure, Scale.with_margins(everything.clip(max=ceiling)))
    traces = [Trace(curve.label, curve.style, _steps(curve, x, y)) for curve in curves]
    note = f"The highest values, up to {number(highest)}, lie above the chart."
    return Figure(title, x, y, traces, flags, note if ceiling < highest else "")


def _ceiling(everything: Floats, later: list[Floats]) -> float:
    """Cuts off first values so high that the rest of the run would be a flat line."""
    low = float(everything.min())
    high = float(everything.max())
    usual = max((float(np.quantile(values, 0.9)) for values in later), default=high)
    if 0 < low <= usual < 20 * low and high > 20 * usual:
        return max(low + 3 * (usual - low), 1.5 * low)
    return high


def _steps(curve: _Curve, x: Axis, y: Axis) -> str:
    xs = x.place(curve.spent)
    ys = np.where(curve.values > y.scale.greatest, 0.0, y.place(curve.values))
    changes = np.flatnonzero(np.diff(ys)) + 1
    turns = "".join(f"H{xs[place]:g}V{ys[place]:g}" for place in changes.tolist())
    return f"M{xs[0]:g} {ys[0]:g}{turns}H{xs[-1]:g}"


def _flags(marks: list[series.Mark], axis: Axis) -> list[MarkLabel]:
    places = axis.place([mark.spent for mark in marks]).tolist()
    groups: list[tuple[float, list[series.Mark]]] = []
    for x, mark in zip(places, marks, strict=True):
        if not groups or x - groups[-1][0] >= _MARK_GRID:
            groups.append((x, []))
        groups[-1][1].append(mark)
    flags = []
    for x, group in groups:
        letters = {series.MARKS[mark.kind][0] for mark in group}
        summary = "; ".join(mark.summary for mark in group[:5])
        flags.append(MarkLabel(x, letters.pop() if len(letters) == 1 else "+", summary))
    return flags
