"""The user's earlier sessions whose results a new one would pay for again."""

from contextlib import suppress
from dataclasses import dataclass

from gatui.errors import GatuiError
from gatui.objectives.version import identity
from gatui.session.session import Session, all_sessions
from gatui.session.sources.sessions import names_matched, objective_difference
from gatui.state import EvaluationStatus, State


@dataclass(frozen=True)
class EarlierResults:
    """What an earlier session has."""

    session: Session
    results: int


def earlier_results(new: Session) -> list[EarlierResults]:
    """Those of the same objective and parameters, the most first."""
    objective = new.status().settings.objective
    # The demo costs nothing, and nothing tells two experiments by hand apart.
    if objective.demo or objective.manual:
        return []
    called = identity(objective)
    found = []
    for session in all_sessions():
        with suppress(GatuiError, OSError):  # it is damaged, newer, or of another space
            status = session.status()
            is_other = not session.folder.path.samefile(new.folder.path)
            if is_other and status.best and identity(status.settings.objective) == called:
                found.append(EarlierResults(session, _results_for(new, session.history.state)))
    return sorted((each for each in found if each.results), key=lambda each: -each.results)


def _results_for(new: Session, other: State) -> int:
    own = new.history.state
    names_matched(own, other, {}, session=new.name, source="")
    has_the_metrics = set(own.criteria.names) <= set(other.results.names)
    if not has_the_metrics or objective_difference(new.folder, own, other):
        return 0
    return len(other.results.having(EvaluationStatus.OK))
