"""What follows when a server says that nothing is at the objective's address."""

import numpy as np

from gatui.records import Event
from gatui.state import State

_ADDRESS = {"objective.url", "objective.errors_path"}


def has_answered(state: State) -> bool:
    """At the present address. If so, a 404 is an outage, as in a deployment, and not a slip."""
    edits = [logged for logged in state.control.events if _ADDRESS & logged.event.changes.keys()]
    since = edits[-1].spent if edits else 0
    was_called = ~np.isnan(state.results.seconds.array) & (state.results.sources.array == 0)
    return bool((was_called & (state.results.spent.array > since)).any())


def pause_for_address(hint: str, now: float) -> Event:
    return Event("pause", now, f"the address seems wrong: {hint}", cause="address")
