"""The plots, as coordinates for the page's SVG."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gatui.analysis import series
from gatui.analysis.axes import Scale, tick_labels
from gatui.space import Floats, Ids
from gatui.state import State
from gatui.text import counted, number

WIDTH = 880
HEIGHT = 300
_LEFT = 84
_RIGHT = WIDTH - 24
_TOP = 24
_BOTTOM = HEIGHT - 44
_TICKS = 7
_POINTS = 400
#: Dots nearer than this are drawn as one.
_DOT_GRID = 3
#: Marks nearer than this share a label.
_MARK_GRID = 16
#: The scatter leaves out errors that are this many times as far from the lowest as the median is.
_FAR = 10
#: The share of a run whose values may lie above a chart.
_OPENING = 0.1


@dataclass(frozen=True)
class Axis:
    """A scale, laid out between two coordinates of the picture."""

    name: str
    scale: Scale
    start: float
    end: float
    #: Its values are counts.
    whole: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} (log scale)" if self.scale.log else self.name

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The coordinate and the label of each."""
        values = self.scale.ticks(_TICKS)
        if self.whole:
            values = [value for value in values if value == round(value)]
        labels = [f"{value:,.0f}" for value in values] if self.whole else tick_labels(values)
        return list(zip(self.place(values).tolist(), labels, strict=True))

    def place(self, values: ArrayLike) -> Floats:
        """What lies outside the scale is drawn on its edge."""
        shares = self.scale.place(np.clip(values, self.scale.least, self.scale.greatest))
        return np.asarray(self.start + shares * (self.end - self.start)).round(1)


@dataclass(frozen=True)
class Trace:
    """One line, or one set of dots."""

    label: str
    #: Its classes in the stylesheet.
    style: str
    path: str


@dataclass(frozen=True)
class Flag:
    """The marks at one place of a plot."""

    x: float
    letter: str
    summary: str


@dataclass(frozen=True)
class Figure:
    """One plot."""

    title: str
    x: Axis
    y: Axis
    traces: list[Trace]
    flags: list[Flag] = field(default_factory=list)
    note: str = ""


def convergence_charts(state: State) -> list[Figure]:
    curves = series.convergence(state, _POINTS)
    if not len(curves.spent):
        return []
    x = Axis("calls spent", Scale([0, max(curves.spent[-1], 1)]), _LEFT, _RIGHT, whole=True)
    flags = _flags(state, x)

    def chart(title: str, measure: str, *lines: tuple[str, str, Ids, Floats]) -> Figure:
        everything = np.concatenate([values for *_, values in lines])
        later = [values[spent >= _OPENING * x.scale.greatest] for *_, spent, values in lines]
        ceiling = _ceiling(everything, [values for values in later if len(values)])
        y = Axis(measure, Scale.with_margins(everything.clip(max=ceiling)), _BOTTOM, _TOP)
        note = f"The highest values, up to {number(everything.max())}, lie above the chart."
        traces = [
            Trace(label, style, _steps(x.place(spent.astype(float)), _heights(y, values)))
            for label, style, spent, values in lines
            if len(spent)
        ]
        return Figure(title, x, y, traces, flags, note if ceiling < everything.max() else "")

    median = ("median of the population", "second thin", curves.median_spent, curves.median)
    best = ("best so far", "first", curves.spent, curves.best)
    charts = [chart("Fitness", "fitness", median, best)]
    if curves.train is not None and curves.validation is not None:
        train = ("train", "second dashed", curves.spent, curves.train)
        validation = ("validation", "first", curves.spent, curves.validation)
        charts.append(chart("The best vector's errors", "error", validation, train))
    return charts


def tradeoff_chart(state: State, front: list[int]) -> Figure:
    evaluations = state.evaluations
    scores = evaluations.scores.array
    valid, best = scores[evaluations.loss < np.inf], scores[evaluations.top(1)]
    lowest = valid.min(axis=0)
    limit = lowest + _FAR * (np.median(valid, axis=0) - lowest)
    limit = np.maximum(limit, best[0]) if len(valid) > 20 else valid.max(axis=0)
    shown, edge = (rows[(rows <= limit).all(axis=1)] for rows in (valid, scores[front]))
    x = Axis("train", Scale.with_margins(shown[:, 0]), _LEFT, _RIGHT)
    y = Axis("validation", Scale.with_margins(shown[:, 1]), _BOTTOM, _TOP)

    def dots(rows: Floats, grid: float) -> str:
        places = np.rint(x.place(rows[:, 0]) / grid) + 1j * np.rint(y.place(rows[:, 1]) / grid)
        return "".join(f"M{p.real:g} {p.imag:g}h0" for p in (np.unique(places) * grid).tolist())

    traces = [
        Trace("evaluation", "dots cloud", dots(shown, _DOT_GRID if len(shown) > 10_000 else 1)),
        Trace("Pareto front", "dots front", dots(edge, 1)),
        Trace("best", "dots best", dots(best, 1)),
    ]
    hidden = len(valid) - len(shown)
    note = f"Not shown: {counted(hidden, 'evaluation')} with far higher errors." if hidden else ""
    return Figure("Each evaluation's errors", x, y, traces, note=note)


def _ceiling(everything: Floats, later: list[Floats]) -> float:
    """Cuts off first values so high that the rest of the run would be a flat line."""
    low, high = float(everything.min()), float(everything.max())
    usual = max((float(np.quantile(values, 0.9)) for values in later), default=high)
    if 0 < low <= usual < 20 * low and high > 20 * usual:
        return max(low + 3 * (usual - low), 1.5 * low)
    return high


def _heights(axis: Axis, values: Floats) -> Floats:
    return np.where(values > axis.scale.greatest, 0.0, axis.place(values))


def _steps(xs: Floats, ys: Floats) -> str:
    """A value holds until the next one."""
    changes = np.flatnonzero(np.diff(ys)) + 1
    turns = "".join(f"H{xs[place]:g}V{ys[place]:g}" for place in changes.tolist())
    return f"M{xs[0]:g} {ys[0]:g}{turns}H{xs[-1]:g}"


def _flags(state: State, axis: Axis) -> list[Flag]:
    marks = series.marks(state)
    places = axis.place(np.array([mark.spent for mark in marks], float)).tolist()
    groups: list[tuple[float, list[series.Mark]]] = []
    for x, mark in zip(places, marks, strict=True):
        if not groups or x - groups[-1][0] >= _MARK_GRID:
            groups.append((x, []))
        groups[-1][1].append(mark)
    flags = []
    for x, group in groups:
        letters = {series.MARKS[mark.kind][0] for mark in group}
        summary = "; ".join(mark.summary for mark in group[:5])
        flags.append(Flag(x, letters.pop() if len(letters) == 1 else "+", summary))
    return flags
