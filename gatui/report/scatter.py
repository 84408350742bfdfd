"""The plots of one metric against another."""

from itertools import combinations, islice

import numpy as np

from gatui.analysis.axes import Scale
from gatui.criteria import Criteria
from gatui.report.figures import Axis, Figure, Trace
from gatui.session.history import History
from gatui.space import Floats, Mask
from gatui.text import counted

#: The most plots in a section.
_PLOTS = 6
#: Among more than `_CROWD` dots, those nearer than `_DOT_GRID` are drawn as one.
_CROWD = 10_000
_DOT_GRID = 3
#: Results are left out that are this many times as far from a goal's best as the median is.
_FAR = 10


def front_figures(history: History) -> list[Figure]:
    """One for each two goals."""
    goals = range(len(history.state.criteria.goals))
    return [_scatter(history, x, y) for x, y in islice(combinations(goals, 2), _PLOTS)]


def limit_figures(history: History) -> list[Figure]:
    """The first goal against each metric that only has limits."""
    criteria = history.state.criteria
    limited = range(len(criteria.goals), len(criteria.names))
    return [_scatter(history, x, 0) for x in limited[:_PLOTS]]


def _scatter(history: History, across: int, up: int) -> Figure:
    """`across` and `up` are places in `Criteria.names`."""
    ranking = history.state.ranking
    criteria = ranking.criteria
    ids = np.flatnonzero(ranking.loss < np.inf)
    metrics = ranking.metrics(ids)
    is_best = ids == ranking.best
    on_front = np.zeros(len(ids), bool)
    if len(criteria.goals) > 1:
        on_front[np.searchsorted(ids, ranking.front)] = True
    shown = _near(criteria, metrics, is_best, [across, up])
    feasible = ranking.feasible_mask[ids]
    x = Axis.horizontal(criteria.names[across], Scale.with_margins(metrics[shown, across]))
    y = Axis.vertical(criteria.names[up], Scale.with_margins(metrics[shown, up]))

    def dots(chosen: Mask) -> str:
        rows = metrics[chosen & shown]
        grid = _DOT_GRID if len(rows) > _CROWD else 1
        places = np.rint(x.place(rows[:, across]) / grid) + 1j * np.rint(
            y.place(rows[:, up]) / grid
        )
        return "".join(f"M{p.real:g} {p.imag:g}h0" for p in (np.unique(places) * grid).tolist())

    traces = [
        Trace("limit", "faint dashed thin", _limit_lines(criteria, x, y)),
        Trace("infeasible", "dots infeasible", dots(~feasible)),
        Trace("feasible" if criteria.limits else "evaluation", "dots cloud", dots(feasible)),
        Trace("Pareto front", "dots front", dots(on_front)),
        Trace("best", "dots best", dots(is_best)),
    ]
    title = f"{y.name} against {x.name}"
    worse = "far worse values"
    if criteria.is_pair and (across, up) == (0, 1) and not criteria.goals[0].maximize:
        title = "Each evaluation's errors"
        worse = "far higher errors"
    hidden = int(np.count_nonzero(~shown))
    note = f"Not shown: {counted(hidden, 'evaluation')} with {worse}." if hidden else ""
    return Figure(title, x, y, [trace for trace in traces if trace.path], note=note)


def _near(criteria: Criteria, metrics: Floats, is_best: Mask, plotted: list[int]) -> Mask:
    """The rows that are not so poor in a plotted goal that all others would be one dot."""
    near = np.ones(len(metrics), bool)
    if len(metrics) <= 20:
        return near
    for goal, losses in enumerate(criteria.goal_losses(metrics).T):
        if goal in plotted:
            # Quartered, and as Python's floats, so that nothing overflows or warns.
            lowest = float(losses.min())
            distance = 4 * (float(np.median(losses / 4)) - lowest / 4)
            near &= losses <= losses.max(where=is_best, initial=lowest + _FAR * distance)
    return near if near.any() else ~near


def _limit_lines(criteria: Criteria, x: Axis, y: Axis) -> str:
    lines = []
    for limit in criteria.limits:
        if limit.name == x.name and x.scale.least < limit.bound < x.scale.greatest:
            lines.append(f"M{x.place(limit.bound):g} {y.start}V{y.end}")
        if limit.name == y.name and y.scale.least < limit.bound < y.scale.greatest:
            lines.append(f"M{x.start} {y.place(limit.bound):g}H{x.end}")
    return "".join(lines)
