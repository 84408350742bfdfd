"""When a run is over, and why."""

from gatui.records import Result
from gatui.state import Standing, State
from gatui.storage.store import Store
from gatui.text import counted, number, one_line

#: Failures in a row that end a run: before any success, and after one.
_FAILURES_AT_FIRST, _FAILURES_LATER = 8, 25


def limit_reached(state: State) -> str | None:
    course, search, total = state.course, state.settings.search, state.settings.budget.total
    if search.target is not None and (best := state.evaluations.best) is not None:
        turned = state.settings.fitness.maximize and not course.pairs
        if state.evaluations.loss[best] <= (-search.target if turned else search.target):
            return f"the target of {number(search.target)} is reached"
    if total is not None and course.spent >= total:
        return f"the total budget of {counted(total, 'call')} is spent"
    last = search.generations
    if last is not None and state.next_generation > last and not course.retries:
        return f"the last generation, {last}, is complete"
    return None


def failure(store: Store, *, finishing: bool = False) -> str | None:
    """Why the objective seems broken, if it does. A run with no success never just finishes."""
    streak = store.state.course.streak
    if not streak:
        return None
    if store.state.course.pairs is None:
        if len(streak) < _FAILURES_AT_FIRST and not finishing:
            return None
        what = f"every evaluation failed ({len(streak)} in a row)"
    elif len(streak) < _FAILURES_LATER:
        return None
    else:
        what = f"{len(streak)} evaluations in a row failed"
    last = store.get(Result, int(store.state.evaluations.results[streak[-1]]))
    return f"{what}; the last: {one_line(last.reason)}"


def failures_to_retry(state: State) -> list[int]:
    """After a run has failed, resuming it says that the cause is fixed."""
    if state.course.phase.state != "failed":
        return []
    failed = state.evaluations.having(Standing.FAILED).tolist()
    if state.course.pairs is not None:
        failed = state.course.streak if len(state.course.streak) >= _FAILURES_LATER else []
    return [evaluation for evaluation in failed if state.inside(evaluation)]
