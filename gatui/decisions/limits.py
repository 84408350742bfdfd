"""When a run is over, and why."""

from gatui.state import EvaluationStatus, State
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


def has_never_succeeded(state: State) -> bool:
    return state.course.pairs is None


def seems_broken(state: State) -> bool:
    course = state.course
    # Imported results say nothing for the objective.
    unproven = (
        has_never_succeeded(state) or len(course.streak) + len(course.running) >= course.spent
    )
    return len(course.streak) >= (_FAILURES_AT_FIRST if unproven else _FAILURES_LATER)


def failure_in_words(state: State, reason: str) -> str:
    course = state.course
    if has_never_succeeded(state):
        what = f"no evaluation has succeeded in {counted(course.spent, 'call')}"
    else:
        what = f"{len(course.streak)} evaluations in a row failed"
    if reason:
        return f"{what}; the last: {one_line(reason)}"
    return what


def failures_to_retry(state: State, *, new_version: bool) -> list[int] | None:
    """Resuming a run that has failed says that the cause is fixed. None if it has not failed."""
    hopeless = has_never_succeeded(state)
    if not (
        seems_broken(state) or (hopeless and (new_version or state.course.phase.state == "failed"))
    ):
        return None
    failed = state.course.streak
    if hopeless and new_version:
        failed = state.evaluations.having(EvaluationStatus.FAILED).tolist()
    # An empty retry still clears a streak whose vectors the space now leaves out.
    return [evaluation for evaluation in failed if state.inside(evaluation)] if failed else None
