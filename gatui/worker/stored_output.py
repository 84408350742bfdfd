"""Reads a command's stored outputs again, for a metric that the user has just named."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gatui.errors import BadInput
from gatui.executors.runner.units import FirstUnits
from gatui.records import Reread, Result
from gatui.settings.rules import edited
from gatui.state.results import SCORED
from gatui.storage.store import Store

#: A name that so many outputs in a row lack, from the latest back, is not looked for further.
_FIRST_TRIES = 200


def rereads_for(store: Store, changes: Mapping[str, Any]) -> list[Reread]:
    """What the stored outputs give for the metrics that these changes would name."""
    state = store.state
    if not state.settings.objective.command:
        return []
    try:
        after = edited(state.settings, changes, state.control.derived)[0]
    except BadInput:
        return []  # the edit itself is refused, with more to say
    names = [name for name in after.fitness.metrics if name not in state.settings.fitness.metrics]
    if not names:
        return []

    from gatui.executors.printed import read_stored  # few edits need its patterns compiled

    scored = state.results.having(*SCORED)
    lacking = scored[np.isnan(state.results.matrix(names, scored)).any(axis=1)]
    rereads: list[Reread] = []
    kept_units = dict(state.results.units)
    for tried, vector in enumerate(reversed(lacking.tolist())):
        if tried >= _FIRST_TRIES and not rereads:
            break
        known = state.results.metrics(vector)
        output = store.get(Result, int(state.results.places[vector])).output
        printed, units = read_stored(output, [name for name in names if name not in known])
        first_units = FirstUnits(kept_units)
        found = first_units.values_of(printed, units)
        finite = {name: value for name, value in found.items() if math.isfinite(value)}
        if finite:
            rereads.append(Reread(vector, finite, first_units.new))
            kept_units.update(first_units.new)
    return rereads
