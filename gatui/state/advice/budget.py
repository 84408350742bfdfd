"""Advice on a budget that won't cover the next generation."""

from gatui.state import State
from gatui.state.advice.remedies import Advice
from gatui.state.advice.stretch import GENETIC
from gatui.status import Status
from gatui.text import counted


def shortfall(state: State, status: Status) -> Advice | None:
    """Only the total can cut a generation short for good: the daily limit just makes it wait."""
    search, total, opened = state.settings.search, status.budget.total, state.course.open
    if total is None or search.strategy not in GENETIC or not len(state.generations):
        return None
    left = total - status.budget.used_total
    needed = search.population
    if opened:
        needed = len(opened.waiting) - len(state.course.running)
    if not 0 < left < needed:
        return None
    enough = total + needed - left
    evidence = f"{counted(left, 'call')} left; the generation needs {needed:,}"
    return Advice("budget", evidence, f"raise the total to {enough:,}", {"budget.total": enough})
