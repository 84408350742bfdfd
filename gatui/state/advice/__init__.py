"""Notices when a setting should change, and says which. It never acts."""

from gatui.state import State
from gatui.state.advice import budget, search
from gatui.state.advice.remedies import PRESETS, Advice
from gatui.state.advice.stretch import recent_stretch
from gatui.status import Status

__all__ = ["PRESETS", "Advice", "advise"]


def advise(state: State, status: Status) -> Advice | None:
    """The most pressing advice, if there is any."""
    if status.state in ("finished", "failed"):
        return None
    if stretch := recent_stretch(state):
        for notice in search.NOTICES:
            if advice := notice(stretch):
                return advice
    return budget.shortfall(state, status)
