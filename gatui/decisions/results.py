"""From what a call gave to its records. One that can't be ranked is kept, and pauses the run."""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from gatui import limits
from gatui.criteria import Criteria
from gatui.metrics import PAIR, SINGLE, Metrics, listed, named
from gatui.records import Event, Record, Result
from gatui.state import State
from gatui.text import one_line


def records_for(state: State, given: Result, now: float) -> list[Record]:
    """`given` has the numbers as the objective gave them, NaN and all."""
    metrics = given.metrics or named(given.scores)
    if reason := _why_failed(state, given, metrics):
        return [replace(given, scores=(), metrics={}, status="failed", reason=reason)]
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    kept = _within_limit(state, finite)
    result = replace(given, metrics=kept) if given.metrics else given

    missing = [name for name in _required(state, metrics) if name not in metrics]
    if missing:
        problem = (
            f"evaluation {given.id} gave no {listed(missing)}; it gave {listed(metrics)}. "
            "Mend fitness.metrics or the objective"
        )
    elif len(kept) < len(finite):
        problem = (
            f"evaluation {given.id} gave more metrics than the {limits.METRICS} that a session "
            f"holds, so it keeps only these: {listed(kept)}. Have the objective give fewer"
        )
    else:
        return [result]
    return [result] if is_asking(state) else [result, _pause(problem, now)]


def pause_for_a_goal(state: State, now: float) -> Event | None:
    """Nothing more is bought until the user says which metric counts."""
    names = state.results.names
    if state.criteria.goals or not names:
        return None
    return _pause(
        f"no metric has a goal; the objective gave {listed(names)}. "
        f"Set one, as in fitness.metrics.{one_line(names[0], 40)}.goal=min",
        now,
    )


def is_asking(state: State) -> bool:
    """Whether the run is paused until the user says which metrics count."""
    return state.control.paused and state.control.pause_cause == "metrics"


def end_of_asking(state: State, now: float) -> Event | None:
    """What follows an edit of the metrics, if the results can be ranked now."""
    wanted = {*state.settings.fitness.metrics, *state.criteria.names}
    if not (is_asking(state) and state.criteria.goals and wanted <= set(state.results.names)):
        return None
    steps = state.control.steps
    if steps == 0:
        return Event("pause", now, "the metrics are named; resume to go on", cause="step")
    return Event("resume", now, "the metrics are named", count=steps or 0, cause="metrics")


def _pause(problem: str, now: float) -> Event:
    return Event("pause", now, problem, cause="metrics")


def _criteria_with(state: State, metrics: Metrics) -> Criteria:
    """As they will be once this result is in."""
    if state.results.first_names:
        return state.criteria
    return Criteria.of(state.settings.fitness, list(metrics))


def _required(state: State, metrics: Metrics) -> Iterable[str]:
    return dict.fromkeys([*state.settings.fitness.metrics, *_criteria_with(state, metrics).names])


def _why_failed(state: State, given: Result, metrics: Metrics) -> str | None:
    for name in _criteria_with(state, metrics).names:
        if not math.isfinite(metrics.get(name, 0.0)):
            return f"{one_line(name, 40)} is not finite: {metrics[name]}"
    if not any(map(math.isfinite, metrics.values())):
        return f"no metric is finite: {listed(metrics)}"
    # An objective that gives a pair may give one huge number, to say that it has failed.
    usual = tuple(state.results.first_names)
    if len(given.scores) == 1 and usual == PAIR:
        return f"it gave one score, {given.scores[0]}, where earlier results are pairs"
    if len(given.scores) == 2 and usual == SINGLE:
        return f"it gave the pair {given.scores}, where earlier results are single scores"
    return None


def _within_limit(state: State, metrics: Metrics) -> Metrics:
    """Those that the settings name always have a place."""
    known = {*state.results.names, *state.settings.fitness.metrics}
    room = limits.METRICS - len(known)
    new = [name for name in metrics if name not in known]
    known.update(new[: max(room, 0)])
    return {name: value for name, value in metrics.items() if name in known}
