"""Evaluations as users get them: in exports, in queries and in Python."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from gatui.formats.exports import EvaluationRow
from gatui.metrics import listed
from gatui.session.trials import folder_of
from gatui.state import EvaluationStatus
from gatui.state.summaries import summary_of
from gatui.storage.store import Store

#: So many evaluations are gathered at a time.
_BLOCK = 1024


def evaluation_row(store: Store, id: int) -> EvaluationRow:
    state = store.state
    status = _status_in_words(store, id)
    generation = int(state.vectors.generations[id])
    return summary_of(
        state,
        id,
        EvaluationRow,
        folder=folder_of(store, id),
        status=status,
        origin=state.vectors.origin(id),
        generation=None if generation < 0 else generation,
        seconds=_rounded(float(state.results.seconds[id])),
        in_space=state.inside(id),
        source=state.results.source(id) or None,
    )


def evaluation_rows(store: Store, ids: Iterable[int]) -> Iterator[EvaluationRow]:
    remaining = iter(ids)
    while block := list(islice(remaining, _BLOCK)):
        yield from _block_of_rows(store, block)


def _status_in_words(store: Store, id: int) -> str:
    state = store.state
    status = state.status_of(id)
    if status is EvaluationStatus.OK:
        missing = not state.ranking.counts(id) and state.missing_metrics(id)
        return f"incomplete: it has no {listed(missing)}" if missing else status.word
    has_failed = status in (EvaluationStatus.FAILED, EvaluationStatus.UNANSWERED)
    result = store.latest_result(id) if has_failed else None
    return f"{status.word}: {result.reason}" if result else status.word


def _block_of_rows(store: Store, ids: list[int]) -> Iterator[EvaluationRow]:
    """The same as `evaluation_row` gives. Ordinary results are gathered together, for speed."""
    state = store.state
    results = state.results
    vectors = state.vectors
    state.status_of(min(ids))
    state.status_of(max(ids))
    places = np.array(ids)
    loss = state.ranking.loss[places]
    numbers = results.values.array[places]
    is_ordinary = (loss < np.inf) & ~np.isnan(numbers).any(axis=1)
    feasible = state.criteria.violation(state.ranking.metrics(places)) == 0
    columns = [
        is_ordinary,
        state.criteria.turned(loss),
        numbers,
        vectors.origins.array[places],
        vectors.generations.array[places],
        results.seconds.array[places],
        feasible,
        vectors.inside[places],
        results.sources.array[places],
    ]
    rows = zip(ids, *(column.tolist() for column in columns), strict=True)
    for id, ordinary, fitness, row, origin, generation, seconds, within, inside, source in rows:
        if not ordinary or id in results.repeated or id in state.notes.stars:
            yield evaluation_row(store, id)
            continue
        metrics = dict(zip(results.columns, row, strict=False))
        yield EvaluationRow(
            id=id,
            values=state.space.shown(vectors.values(id)),
            train=metrics.get("train"),
            validation=metrics.get("validation"),
            fitness=fitness,
            status="ok",
            origin=vectors.origin_words[origin],
            generation=None if generation < 0 else generation,
            seconds=_rounded(seconds),
            metrics=metrics,
            feasible=within,
            repeats=1,
            in_space=inside,
            source=results.source_names[source] or None,
            folder=store.folder.trial_folder(state.trials.folders.get(id)),
        )


def _rounded(seconds: float) -> float | None:
    return None if math.isnan(seconds) else float(f"{seconds:.4g}")
