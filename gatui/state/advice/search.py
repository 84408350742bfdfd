"""Advice on how the search is going."""

from gatui.state.advice.remedies import Advice, explore, not_in_force
from gatui.state.advice.stretch import GENETIC, Stretch


def stagnation(stretch: Stretch) -> Advice | None:
    state = stretch.state
    if stretch.gain >= 0.01 or state.settings.search.strategy not in GENETIC:
        return None
    evidence = f"Under 1% gained in {stretch.calls:,} calls"
    if changes := not_in_force(state, explore(state)):
        return Advice("stagnation", evidence, "widen the mutation", changes)
    return Advice("stagnation", evidence, "switch to auto", {"search.strategy": "auto"})


NOTICES = (stagnation,)
