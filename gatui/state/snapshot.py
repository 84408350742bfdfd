"""The state, summed up."""

import math

import numpy as np

from gatui import quota_day
from gatui.state.evaluations import EvaluationStatus
from gatui.state.state import State
from gatui.status import Best, Progress, Snapshot, Spending, Status

#: How many of the latest evaluations set the pace.
_RECENT = 200


def snapshot(state: State, name: str, now: float) -> Snapshot:
    course, budget = state.course, state.settings.budget
    phase, worker, pace = course.phase, course.worker, _seconds_each(state)
    calls_left = _calls_left(state)
    status = Status(
        name=name,
        state=phase.state,
        reason=phase.reason,
        pid=worker.pid if worker else None,
        host=worker.host if worker else None,
        until=quota_day.local_time(budget, phase.until).isoformat() if phase.until else None,
        generation=state.generation,
        evaluations=course.settled,
        failed=int(
            np.count_nonzero(state.evaluations.standings.array == int(EvaluationStatus.FAILED))
        ),
        best=_best(state),
        budget=Spending(
            used_today=state.requests_since(quota_day.bounds(budget, now)[0]),
            per_day=budget.per_day,
            used_total=course.spent,
            total=budget.total,
            resets_at=None,
        ),
        progress=_progress(state, pace, now),
        running=dict(course.running),
        seconds_left=None if calls_left is None else _time_for(state, calls_left, pace, now),
        pending=state.pending_settings,
        settings=state.settings,
    )
    return Snapshot(status, now, course.ledger if state.settings.objective.url else None)


def _best(state: State) -> Best | None:
    evaluations = state.evaluations
    if (best := evaluations.best) is None:
        return None
    return Best(best, state.space.shown(evaluations.values(best)), *evaluations.measures(best))


def _progress(state: State, pace: float | None, now: float) -> Progress | None:
    if (opened := state.course.open) is None:
        return None
    planned, left = len(opened.plan.members), len(opened.waiting)
    seconds_left = _time_for(state, left, pace, now)
    return Progress(state.next_generation, planned - left, planned, opened.plan.note, seconds_left)


def _seconds_each(state: State) -> float | None:
    opened = state.course.open
    recent = state.evaluations.seconds.array[-_RECENT - (len(opened.waiting) if opened else 0) :]
    timed = recent[~np.isnan(recent)]
    return float(timed.mean()) if len(timed) else None


def _calls_left(state: State) -> int | None:
    """Those that are running included."""
    course, search, total = state.course, state.settings.search, state.settings.budget.total
    limits = [] if total is None else [total - course.spent + len(course.running)]
    if search.generations is not None and course.open:
        later = (search.generations - state.next_generation) * len(course.open.plan.members)
        limits.append(len(course.open.waiting) + later)
    return max(0, min(limits)) if limits else None


def _time_for(state: State, calls: int, pace: float | None, now: float) -> float | None:
    if pace is None:
        return None
    objective, running = state.settings.objective, state.course.running
    under_way = min(pace, now - max(running.values())) if running else 0.0
    busy = math.ceil(calls / objective.workers) * pace - under_way
    return round(max(busy, calls * objective.min_interval, 0.0), 1)
