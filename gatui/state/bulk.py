"""Folds the records of a large import by whole columns, which is several times as quick."""

from collections.abc import Iterable
from itertools import groupby, islice
from typing import Any

import numpy as np

from gatui.metrics import named
from gatui.records import Result, Vector
from gatui.state.results import EvaluationStatus
from gatui.state.state import State

_LONGEST_RUN = 1_000


def apply_import(state: State, records: Iterable[Any]) -> None:
    """Leaves `state` as `State.apply` would. The records must be those of one import."""
    first_new = len(state.vectors)
    for kind, of_one_kind in groupby(records, type):
        while run := list(islice(of_one_kind, _LONGEST_RUN)):
            if len(run) > 1 and kind is Vector:
                _add_vectors(state, *run)
            elif len(run) > 1 and kind is Result and _are_alike(state, run, first_new):
                _add_results(state, *run)
            else:
                for record in run:
                    state.apply(record)


def _add_vectors(state: State, first: Vector, *others: Vector) -> None:
    """The others start out as the first has, but for their values."""
    state.apply(first)
    vectors = state.vectors
    results = state.results
    vectors.genes.extend([vector.values for vector in others])
    for column in (
        *(vectors.origins, vectors.plans, vectors.generations, state.arrivals.rows),
        *(results.statuses, results.places, results.spent, results.seconds, results.sources),
        results.values,
    ):
        column.extend(np.repeat(column.array[-1:], len(others), axis=0))


def _are_alike(state: State, run: list[Result], first_new: int) -> bool:
    """Whether these are the first results of new vectors, and differ only in their numbers."""
    ids = np.array([result.id for result in run])
    shapes = {(result.status, result.source, len(result.scores), *result.metrics) for result in run}
    are_new = ids[0] >= first_new and (np.diff(ids) > 0).all()
    are_pending = (state.results.statuses.array[ids] == EvaluationStatus.PENDING).all()
    return bool(are_new and are_pending) and len(shapes) == 1 and run[0].status == "ok"


def _add_results(state: State, first: Result, *others: Result) -> None:
    state.apply(first)
    results = state.results
    ids = np.array([result.id for result in others])
    for column in (results.statuses, results.spent, results.sources):
        column.array[ids] = column[first.id]
    results.places.array[ids] = results.count + np.arange(len(ids))
    results.seconds.array[ids] = np.array([result.seconds for result in others], float)
    columns = [results.columns[name] for name in (*named(first.scores), *first.metrics)]
    results.values.array[ids[:, None], columns] = [(*r.scores, *r.metrics.values()) for r in others]
    results.count += len(ids)
    results.settled += len(ids)
    state.arrivals.extend(ids)
    state.rank_again()
