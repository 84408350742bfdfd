"""Which running evaluations may be stopped early, and what is recorded of one that was."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from gatui.boundary import Boundary
from gatui.criteria import lowest
from gatui.curves import Curve
from gatui.metrics import Metrics
from gatui.records import Result
from gatui.space import Floats, Ids
from gatui.state import State
from gatui.strategies import blas
from gatui.text import duration, number

if TYPE_CHECKING:
    from gatui.strategies.stopping import FinishedRun, StoppingRule

#: The rule learns from this many of the best finished runs, and as many of the latest.
_RUNS = 30
#: With each so many finished runs, a refit waits for one more. A new best never waits.
_RUNS_A_STRIDE = 400
#: A replay takes this many of the latest runs, and needs that many.
_REPLAYED = 60
_LEAST_REPLAYED = 8
#: A smaller share of the time is not worth a change of the settings.
_WORTHWHILE = 0.2

_CurvesOf = Callable[[list[int]], dict[int, Curve]]


def is_on(state: State) -> bool:
    return state.reports.may_stop(state.settings.search.early_stop)


@dataclass(frozen=True)
class _Model:
    """The rule, and what it was made from."""

    weights: dict[str, float]
    rule: "StoppingRule | None" = None
    best: int = -1
    #: Of a finished run.
    usual_seconds: float = 0.0
    last_step: float = 0.0
    #: Those that it has given, by vector and cost.
    boundaries: dict[tuple[int, float], Boundary] = field(default_factory=dict)


class EarlyStopping:
    """Its answers depend on the state alone. It keeps only its last model, for speed."""

    def __init__(self, state: State, read_curve: Callable[[int], Curve]) -> None:
        self._state = state
        self._read_curve = read_curve
        self._model = _Model({})
        #: All that had happened when the model was last asked for, and what it has learnt from.
        self._seen: object = None
        self._learnt_from: object = None
        self._curves: dict[tuple[int, int], Curve] = {}

    def boundary(self, call: int) -> Boundary | None:
        """For a running call. It changes as results come, and as the call's pace shows."""
        state = self._state
        vector = state.calls.running[call].id
        # What the user asked for runs to its end, and so does a repeat.
        is_asked_for = state.queue.owed.get(vector) == "retry" or state.calls.running[call].repeat
        if not is_on(state) or is_asked_for or state.vectors.origin(vector) == "injected":
            return None
        model = self._present_model()
        if model.rule is None or not state.inside(vector):
            return None
        key = (vector, self._cost(call, model))
        if key not in model.boundaries:
            with blas.one_thread():
                ceilings = model.rule.ceilings(state.vectors.genes.genomes(vector), key[1])
            for_printed = bool(state.settings.search.early_stop)
            steps = list(ceilings)
            model.boundaries[key] = Boundary(
                model.weights, steps, [*ceilings.values()], for_printed
            )
        return model.boundaries[key]

    def stopped_result(self, result: Result, *, killed: bool) -> Result:
        """`result` of a call that was ended, with the reason and what the search may learn."""
        curve = self._read_curve(result.id)
        result = replace(result, status="stopped")
        where = f" at step {number(curve.steps[-1])}" if len(curve) else ""
        with blas.one_thread():
            model = self._present_model()
            estimate = self._estimate(model, result.id, curve)
        if killed:
            return replace(result, reason=f"killed{where}", estimate=estimate)
        state = self._state
        latest = curve.latest()
        watched = [name for name in model.weights if name in latest]
        had = ", ".join(f"{name} {number(latest[name])}" for name in watched)
        best = number(state.fitness(model.best)) if model.rule else "so far"
        reason = f"with {had or 'no finite value'}{where}, it was unlikely to beat the best, {best}"
        saved = _seconds_left(curve, model.last_step, result.seconds or 0.0)
        if saved >= 1:
            reason += f"; that saved about {duration(saved)}"
        return replace(result, reason=reason, estimate=estimate, saved=float(f"{saved:.4g}"))

    def _cost(self, call: int, model: _Model) -> float:
        """As a multiple of the usual. A run that must not depend on timing takes all as alike."""
        state = self._state
        report = state.reports.running.get(call)
        depends_on_timing = (
            not state.line.generational_plan and state.settings.objective.workers > 1
        )
        if not (report and depends_on_timing and model.usual_seconds and report.step > 0):
            return 1.0
        seconds = (report.at - state.calls.running[call].at) * model.last_step / report.step
        # In factors of two, so that the boundary rarely changes.
        return float(2.0 ** np.round(np.log2(np.clip(seconds / model.usual_seconds, 0.25, 16))))

    def _estimate(self, model: _Model, vector: int, curve: Curve) -> Metrics:
        """The best's metrics, with the last goal moved to give the loss that the rule expects."""
        state = self._state
        if model.rule is None or not len(curve) or not state.inside(vector):
            return {}
        so_far = float(np.fmin.reduce(curve.weighted(model.weights), initial=np.inf))
        genome = state.vectors.genes.genomes(vector)
        loss = model.rule.estimate(genome, float(curve.steps.max()), so_far)
        if loss is None:
            return {}
        metrics = state.results.metrics(model.best)
        estimate = {name: metrics[name] for name in state.criteria.names}
        goal = state.criteria.goals[-1]
        behind = loss - float(state.ranking.loss[model.best])
        estimate[goal.name] += -behind if goal.maximize else behind
        return estimate if math.isfinite(estimate[goal.name]) else {}

    def _present_model(self) -> _Model:
        state = self._state
        seen = (len(state.arrivals.vectors), state.results.count, len(state.control.events))
        if self._seen != seen:
            self._seen = seen
            finished = _fitted_runs(state)
            # A stopped or failed evaluation teaches the rule nothing. A repeat moves a mean.
            repeats = sum(map(len, state.results.repeated.values()))
            lessons = (len(finished), repeats, len(state.control.events))
            if self._learnt_from != lessons:
                self._learnt_from = lessons
                self._model = _model_of(state, finished, self._curves_of)
        return self._model

    def _curves_of(self, vectors: list[int]) -> dict[int, Curve]:
        last = self._state.reports.last
        keys = [(vector, last[vector]) for vector in vectors]
        self._curves = {key: self._curves.get(key) or self._read_curve(key[0]) for key in keys}
        return {vector: curve for (vector, _), curve in self._curves.items()}


def _model_of(state: State, finished: Ids, curves_of: _CurvesOf) -> _Model:
    """The rule that these finished runs give."""
    if not len(finished) or not state.reports.last:
        return _Model({})
    loss = state.ranking.loss[finished]
    feasible = finished[state.ranking.feasible_mask[finished]]
    if not len(feasible):
        return _Model({})
    best = int(feasible[state.ranking.loss[feasible].argmin()])
    chosen = np.union1d(finished[lowest(loss, _RUNS)], finished[-_RUNS:]).tolist()
    curves = curves_of([vector for vector in chosen if vector in state.reports.last])
    weights = _weights(state, curves)
    runs = list(_finished_runs(state, curves, weights).values())
    if not runs:
        return _Model(weights)
    from gatui.strategies.stopping import StoppingRule  # with SciPy, slow to load

    rule = StoppingRule(state.space, runs, float(state.ranking.loss[best]))
    usual_seconds = float(np.nan_to_num(state.results.seconds.array[list(curves)]).mean())
    last_step = float(np.median([run.steps[-1] for run in runs]))
    return _Model(weights, rule, best, usual_seconds, last_step)


def would_save(state: State, read_curve: Callable[[int], Curve]) -> float | None:
    """The share of the latest evaluations' time. None if it is small, or their best is stopped."""
    read_once = cache(read_curve)

    def curves_of(vectors: list[int]) -> dict[int, Curve]:
        return {vector: read_once(vector) for vector in vectors}

    finished = _finished(state)
    reported = finished[np.isin(finished, list(state.reports.last))][-_REPLAYED:].tolist()
    if len(reported) < _LEAST_REPLAYED:
        return None
    curves = curves_of(reported)
    runs = _finished_runs(state, curves, _weights(state, curves))
    feasible = [vector for vector in runs if state.ranking.feasible(vector)]
    if not feasible:
        return None
    with blas.one_thread():
        skipped = _replay(state, finished[~np.isin(finished, list(runs))], runs, curves_of)
    if min(feasible, key=lambda vector: runs[vector].loss) in skipped:
        return None
    seconds = {v: float(np.nan_to_num(state.results.seconds[v])) for v in runs}
    saved = sum(share * seconds[vector] for vector, share in skipped.items())
    total = sum(seconds.values())
    return saved / total if saved > _WORTHWHILE * total else None


def _replay(
    state: State, earlier: Ids, runs: "dict[int, FinishedRun]", curves_of: _CurvesOf
) -> dict[int, float]:
    """The share of its steps that each run is spared, by the rule that it would have met."""
    finished = earlier
    model = _model_of(state, finished, curves_of)
    skipped = {}
    for vector, run in runs.items():
        ceilings = model.rule.ceilings(run.genome) if model.rule else {}
        boundary = Boundary(model.weights, [*ceilings], [*ceilings.values()])
        reports = boundary.reports_until_stop(run.steps.tolist(), run.lowest.tolist())
        if reports < len(run.steps):
            skipped[vector] = 1 - reports / len(run.steps)
        else:
            finished = np.append(finished, vector)
            model = _model_of(state, finished, curves_of)
    return skipped


def _finished(state: State) -> Ids:
    """In order of arrival, so that a generational run doesn't depend on timing."""
    arrived: Ids = state.arrivals.vectors.array
    return arrived[(state.ranking.loss[arrived] < np.inf) & state.vectors.inside[arrived]]


def _fitted_runs(state: State) -> Ids:
    """The finished runs, up to the last one that was worth a new fit."""
    finished = _finished(state)
    stride = 1 + len(finished) // _RUNS_A_STRIDE
    through_best = np.flatnonzero(finished == state.ranking.best).max(initial=-1) + 1
    return finished[: max(len(finished) - len(finished) % stride, through_best)]


def _weights(state: State, curves: dict[int, Curve]) -> dict[str, float]:
    """How reports give the loss. Empty where they don't, or no one loss says what is hopeless."""
    weights = state.criteria.loss_weights
    reported = dict.fromkeys(name for curve in curves.values() for name in curve.metrics)
    if weights.keys() <= reported.keys():
        return weights
    if len(weights) > 1:
        return {}
    # A bare result is mostly one of the values that were reported under another name, or none.
    ((goal, weight),) = weights.items()
    for name in reported:
        results = [(state.results.metrics(v)[goal], c.metrics.get(name)) for v, c in curves.items()]
        if all(values is not None and np.isclose(values, r).any() for r, values in results):
            return {name: weight}
    return {}


def _finished_runs(
    state: State, curves: dict[int, Curve], weights: dict[str, float]
) -> "dict[int, FinishedRun]":
    """Of those whose reports give a loss at two steps or more."""
    if not weights:
        return {}
    runs = {v: _finished_run(state, v, curve, weights) for v, curve in curves.items()}
    return {vector: run for vector, run in runs.items() if run}


def _finished_run(
    state: State, vector: int, curve: Curve, weights: dict[str, float]
) -> "FinishedRun | None":
    so_far: Floats = np.fmin.accumulate(curve.weighted(weights))
    # Where steps repeat or go back, each counts when it is first reached.
    furthest = np.maximum.accumulate(curve.steps)
    is_new = np.r_[True, furthest[1:] > furthest[:-1]] & np.isfinite(so_far)
    if np.count_nonzero(is_new) < 2:
        return None
    from gatui.strategies.stopping import FinishedRun  # with SciPy, slow to load

    genome = state.vectors.genes.genomes(vector)
    return FinishedRun(
        genome, curve.steps[is_new], so_far[is_new], float(state.ranking.loss[vector])
    )


def _seconds_left(curve: Curve, last_step: float, seconds: float) -> float:
    """At the pace that it had."""
    if len(curve) < 2:
        return seconds * max(0.0, last_step - 1)
    done = float(np.ptp(curve.steps))
    if not done:
        return 0.0
    step_length = done / (len(curve) - 1)
    return seconds * max(0.0, last_step - float(curve.steps.max())) / (done + step_length)
