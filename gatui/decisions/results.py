"""From what a call gave to its records. One that can't be ranked is kept, and pauses the run."""

import math
import shlex
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from gatui import limits
from gatui.criteria import Criteria
from gatui.metrics import PAIR, SINGLE, Metrics, higher_is_better, listed, may_be_maximized, named
from gatui.records import Event, Record, Result
from gatui.state import State
from gatui.state.results import SCORED
from gatui.text import number, one_line


def with_candidates(state: State, given: Result, candidates: Metrics, label: str) -> Result:
    """Settles which of an output's numbers are the result: its bare scores, or metrics.

    `label` is what the output called the scores, if anything.
    """
    fitness = state.settings.fitness
    counting = {*fitness.metrics, *state.criteria.names}
    scores = named(given.scores)
    if may_be_maximized(label) and not (fitness.maximize or counting & scores.keys()):
        scores = {}
    if scores and counting <= {*SINGLE, *PAIR} and not (given.metrics.keys() - scores.keys()):
        return replace(given, metrics={})
    if not candidates and not given.metrics:
        return given

    # A labelled score is among the candidates too, under its own name.
    metrics = {} if label and not counting & scores.keys() else scores
    metrics = metrics | {name: given.metrics[name] for name in given.metrics if name not in metrics}
    known = {*state.results.names, *counting, *metrics}
    for name, value in candidates.items():
        if name in known or len(known) < limits.PRINTED_METRICS or not metrics:
            known.add(name)
            metrics.setdefault(name, value)
    return replace(given, scores=(), metrics=metrics, doubtful=not (given.scores or given.metrics))


def records_for(state: State, given: Result, now: float) -> list[Record]:
    """`given` has the numbers as the objective gave them, NaN and all."""
    metrics = given.metrics or named(given.scores)
    if reason := _why_failed(state, given, metrics):
        return [replace(given, scores=(), metrics={}, status="failed", reason=reason)]
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    kept = _within_limit(state, finite)
    result = replace(given, metrics=kept) if given.metrics else given

    missing = [name for name in _required(state, given, metrics) if name not in metrics]
    if missing:
        problem = (
            f"evaluation {given.id} gave no {listed(missing)}; it gave {_with_values(metrics)}. "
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


def records_for_another_unit(
    state: State, given: Result, name: str, units: Mapping[str, str], now: float
) -> list[Record]:
    """A metric that counts was printed in a unit that can't be converted to its first one."""
    reason = (
        f"it printed {one_line(name, 40)} {_in_unit(units[name])}, "
        f"where earlier results are {_in_unit(state.results.units[name])}"
    )
    failure = replace(given, scores=(), metrics={}, status="failed", reason=reason)
    problem = f"evaluation {given.id}: {reason}. Have the command print one unit, and resume"
    if state.control.paused:
        return [failure]
    return [failure, Event("pause", now, problem, cause="wrong_type")]


def pause_for_a_limits_unit(state: State, units: Mapping[str, str], now: float) -> Event | None:
    """Once for each metric that is printed in two units: its limit may be meant in the other."""
    bounded = [limit.name for limit in state.criteria.limits]
    if state.settings.search.target is not None:
        bounded += [goal.name for goal in state.criteria.goals]
    for name in bounded:
        kept = state.results.units.get(name)
        if not kept or not units.get(name) or units[name] == kept or state.control.paused:
            continue
        problem = (
            f"the command prints {one_line(name, 40)} in several units. It is kept in {kept}, "
            f"so check that its limit or target is in {kept} too, and resume"
        )
        if all(logged.event.summary != problem for logged in state.control.events):
            return Event("pause", now, problem, cause="wrong_type")
    return None


def _in_unit(unit: str) -> str:
    return f"in {one_line(unit, 20)}" if unit else "without a unit"


def pause_for_a_wrong_type(state: State, failure: Result, now: float) -> Event | None:
    """Once for each version of the objective: a resume says that such results are meant."""
    # A command that has given scores before has merely failed this time.
    if state.settings.objective.command and state.results.first_names:
        return None
    for logged in reversed(state.control.events):
        if logged.event.kind == "objective":
            break
        if logged.event.cause == "wrong_type":
            return None
    problem = (
        f"evaluation {failure.id}: {failure.reason}. "
        "Mend the objective and resume, or just resume to count such results as failures"
    )
    return Event("pause", now, problem, cause="wrong_type")


def lacks_a_goal(state: State) -> bool:
    return bool(state.results.names) and not state.criteria.goals


def pause_for_a_goal(state: State, session: str, now: float) -> Event | None:
    """Nothing more is bought until the user says which metric counts."""
    if not lacks_a_goal(state):
        return None
    vector = int(state.results.having(*SCORED)[0])
    metrics = state.results.metrics(vector)
    usual = [name for name in metrics if higher_is_better(name) is not None]
    likeliest = [*usual, *metrics][0]
    goal = "max" if may_be_maximized(likeliest) else "min"
    command = shlex.join(["gatui", "set", session, f"fitness.metrics.{likeliest}.goal={goal}"])
    problem = f"no metric has a goal; evaluation {vector} gave {_with_values(metrics)}"
    return _pause(f"{problem}. Name the one that counts, as in: {command}", now)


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


def _with_values(metrics: Metrics) -> str:
    return listed(f"{name} = {number(value)}" for name, value in metrics.items())


def _pause(problem: str, now: float) -> Event:
    return Event("pause", now, problem, cause="metrics")


def _criteria_with(state: State, given: Result, metrics: Metrics) -> Criteria:
    """As they will be once this result is in."""
    if state.results.first_names:
        return state.criteria
    return Criteria.of(state.settings.fitness, [] if given.doubtful else list(metrics))


def _required(state: State, given: Result, metrics: Metrics) -> Iterable[str]:
    return dict.fromkeys(
        [*state.settings.fitness.metrics, *_criteria_with(state, given, metrics).names]
    )


def _why_failed(state: State, given: Result, metrics: Metrics) -> str | None:
    for name in _criteria_with(state, given, metrics).names:
        if not math.isfinite(metrics.get(name, 0.0)):
            return f"{one_line(name, 40)} is not finite: {metrics[name]}"
    if not any(map(math.isfinite, metrics.values())):
        return f"no metric is finite: {listed(metrics)}"
    likely = [name for name in metrics if higher_is_better(name) is not None]
    has_diverged = likely and not any(math.isfinite(metrics[name]) for name in likely)
    if has_diverged and given.doubtful and not state.criteria.goals:
        # What is left of its output is no choice to offer.
        return f"{one_line(likely[0], 40)} is not finite: {metrics[likely[0]]}"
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
