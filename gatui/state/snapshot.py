"""The state, summed up."""

import math

import numpy as np

from gatui import quota_day
from gatui.state.recommendation import recommendation
from gatui.state.results import EvaluationStatus
from gatui.state.state import State
from gatui.status import Best, Progress, Snapshot, Spending, Status

#: How many of the latest evaluations set the pace.
_RECENT = 200


def snapshot(state: State, name: str, now: float) -> Snapshot:
    budget = state.settings.budget
    phase = state.control.phase
    worker = state.control.worker
    pace = _seconds_each(state)
    progress = _progress(state, pace, now)
    calls_left = _calls_left(state, progress)
    status = Status(
        name=name,
        state=phase.state,
        reason=phase.reason,
        cause=phase.cause,
        pid=worker.pid if worker else None,
        host=worker.host if worker else None,
        until=quota_day.local_time(budget, phase.until).isoformat() if phase.until else None,
        generation=state.generation,
        evaluations=state.results.settled,
        failed=int(np.count_nonzero(state.results.statuses.array == int(EvaluationStatus.FAILED))),
        best=_best(state),
        recommended=recommendation(state),
        budget=Spending(
            used_today=quota_day.used_in(quota_day.bounds(budget, now), state.calls),
            per_day=budget.per_day,
            used_total=state.calls.spent,
            total=budget.total,
            resets_at=None,
        ),
        progress=progress,
        running=state.calls.running_vectors(),
        seconds_left=None if calls_left is None else _time_for(state, calls_left, pace, now),
        pending=state.pending_settings,
        settings=state.settings,
    )
    return Snapshot(status, now, state.control.ledger if state.settings.objective.url else None)


def _best(state: State) -> Best | None:
    best = state.ranking.best
    if best is None:
        return None
    metrics = state.results.metrics(best)
    return Best(
        id=best,
        values=state.space.shown(state.vectors.values(best)),
        train=metrics.get("train"),
        validation=metrics.get("validation"),
        fitness=state.fitness(best),
        metrics=metrics,
        feasible=state.ranking.feasible(best),
        repeats=state.results.repeats(best),
        folder=state.trials.folders.get(best),
        standard_error=state.standard_error(best),
    )


def _progress(state: State, pace: float | None, now: float) -> Progress | None:
    plan = state.line.plan
    if plan is None:
        return None
    if plan.asynchronous:
        planned = state.settings.search.batch or 1
        done = min(len(state.line.arrived), planned)
    else:
        planned = len(plan.members)
        done = planned - len(state.queue.having("planned"))
    seconds_left = _time_for(state, planned - done, pace, now)
    return Progress(state.next_generation, done, planned, plan.note, seconds_left)


def _seconds_each(state: State) -> float | None:
    recent = state.results.seconds.array[-_RECENT - len(state.queue.owed) :]
    timed = recent[~np.isnan(recent)]
    return float(timed.mean()) if len(timed) else None


def _calls_left(state: State, progress: Progress | None) -> int | None:
    """Those that are running included."""
    limits = []
    total = state.settings.budget.total
    if total is not None:
        limits.append(total - state.calls.spent + len(state.calls.running))
    last = state.settings.search.generations
    if last is not None and progress:
        limits.append((last + 1 - progress.generation) * progress.planned - progress.done)
    return max(0, min(limits)) if limits else None


def _time_for(state: State, calls: int, pace: float | None, now: float) -> float | None:
    if pace is None:
        return None
    objective = state.settings.objective
    latest_start = max((call.at for call in state.calls.running.values()), default=now)
    under_way = min(pace, now - latest_start)
    busy = math.ceil(calls / objective.workers) * pace - under_way
    return round(max(busy, calls * objective.min_interval, 0.0), 1)
