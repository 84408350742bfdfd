"""Where a session stood at an earlier time."""

import numpy as np

from gatui.state import EvaluationStatus, State
from gatui.state.gain import best_by
from gatui.status import Totals


def totals_at(state: State, moment: float) -> Totals:
    """Under the present criteria. A call that was running then counts as if it had ended."""
    if moment <= state.control.header.created:
        return Totals(moment, criteria=state.settings.fitness)
    spent = state.calls.spent - _spent_since(state, moment)
    statuses = state.results.statuses.array[state.results.spent.array <= spent]
    best = best_by(state, spent)
    return Totals(
        at=moment,
        calls=spent,
        evaluations=int(np.count_nonzero(statuses != EvaluationStatus.PENDING)),
        failed=int(np.count_nonzero(statuses == EvaluationStatus.FAILED)),
        best=best,
        fitness=None if best is None else state.fitness(best),
        criteria=state.settings.fitness,
    )


def _spent_since(state: State, moment: float) -> int:
    """The count of requests also holds submits, and the user's corrections."""
    control = state.control
    submits = sum(
        each.submission.sent and each.status != "unsent"
        for each in control.submissions
        if each.submission.at >= moment
    )
    events = (logged.event for logged in control.events if logged.event.at >= moment)
    corrections = sum(event.count for event in events if event.kind == "recount")
    calls = state.calls.requests_since(moment) - submits - corrections
    return min(max(0, calls), state.calls.spent)
