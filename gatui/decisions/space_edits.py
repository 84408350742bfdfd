"""Which edits of the parameters a session can take, and what they mean for its results."""

from collections.abc import Sequence

import numpy as np

from gatui.errors import BadSetting
from gatui.settings import SpaceTable
from gatui.settings.catalog import PARAMS
from gatui.settings.changes import as_text
from gatui.space import Space
from gatui.state import EvaluationStatus, State
from gatui.text import counted, one_line


def check(state: State, table: SpaceTable, *, live: bool) -> None:
    """Earlier vectors must keep their meaning, so parameters are only appended."""
    before = state.settings.space.params
    after = table.params
    if bool(before) != bool(after):
        raise _refusal("either a vector or named parameters; for the other, start a new session")
    for name, param in before.items():
        if name not in after:
            raise _refusal(f"its parameters, and {name} is missing; hold it with fixed = VALUE")
        if (param.choices is None) != (after[name].choices is None):
            kind = "a range" if param.choices is None else "choices"
            raise _refusal(f"its parameters as they are, and {name} has {kind}")
    if list(after)[: len(before)] != list(before):
        order = one_line(", ".join(before))
        raise _refusal(f"its parameters in their order, {order}; put new ones at the end")
    if len(after) > len(before):
        _check_new_ones(state, Space(table))
    if live and (unused := _not_in_command(state, list(after)[len(before) :])):
        raise BadSetting(
            PARAMS,
            f"objective.command has no {{{unused[0]}}}, so its values would change nothing: "
            "stop the worker, and set the command too",
        )


def remarks(state: State) -> list[str]:
    """About the edit that has just been applied."""
    space = state.space
    before = state.control.settings_after(len(state.control.events) - 1).space.params
    scored = state.results.having(EvaluationStatus.OK)
    lacking = state.vectors.genes.lacking()[scored].sum(axis=0)
    notes = []
    for gene, (name, param) in enumerate(space.params.items()):
        default = one_line(as_text(space.defaults[gene]), 40)
        earlier = before.get(name)
        if lacking[gene]:
            notes.append(
                f"{name} is active in {counted(int(lacking[gene]), 'earlier result')} with no "
                f"value for it, which can't be the best until {PARAMS}.{name}.default gives one"
            )
        elif param.default is None or not len(scored):
            continue
        elif earlier is None:
            notes.append(f"earlier results count as run at {name} = {default}")
        elif earlier.default not in (None, param.default):
            notes.append(f"earlier results keep the value of {name} that they were given")
    unused = _not_in_command(state, space.names[len(before) :] if before else ())
    return notes + [f"objective.command has no {{{name}}} yet" for name in unused]


def _not_in_command(state: State, names: Sequence[str]) -> list[str]:
    command = state.settings.objective.command
    if not command or "{vector}" in command:
        return []
    return [name for name in names if f"{{{name}}}" not in command]


def _check_new_ones(state: State, space: Space) -> None:
    """One needs no default if it would have been inactive in every call so far."""
    genes = state.vectors.genes.adopting(space)
    unpaid = [int(EvaluationStatus.PENDING), int(EvaluationStatus.DISOWNED)]
    called = ~np.isin(state.results.statuses.array, unpaid)
    called[list(state.calls.running_vectors())] = True
    lacking = genes.lacking()[called].sum(axis=0)
    for gene in range(state.space.size, space.size):
        if lacking[gene]:
            key = f"{PARAMS}.{space.names[gene]}"
            raise BadSetting(
                key, f"{key} is new, so it needs a default: the value that earlier results ran at"
            )


def _refusal(what: str) -> BadSetting:
    return BadSetting(PARAMS, f"{PARAMS}: a session keeps {what}")
