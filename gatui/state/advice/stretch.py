"""The latest part of the run that nobody has steered, which is what advice judges."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from gatui.records import Event
from gatui.space import Floats, Ids
from gatui.state import State

GENETIC = ("sbx", "elitist")
_NEW_COURSE = ("rollback", "restart", "inject", "import", "strike", "unstrike", "objective")
#: The most members whose genes are looked at.
_SAMPLE = 32


@dataclass(frozen=True)
class Stretch:
    state: State
    calls: int
    #: The best members of the population before the stretch and after it.
    then: int
    now: int
    #: The genes of the present population's better half, best first, as stored.
    genes: Floats
    #: How far the loss fell, as a share of its size, or of its whole fall where that is less.
    gain: float


def recent_stretch(state: State) -> Stretch | None:
    """None until the run has gone on long enough by itself to be judged."""
    generations, head = state.generations, state.course.head
    if head is None or head != len(generations) - 1:
        return None
    completed = generations.spent.array[:, 1]
    end = int(completed[head])
    start = bisect_right(completed, end - _patience(state)) - 1
    if start < 0 or _steered_since(state, int(generations.events[start + 1])):
        return None
    first, before, after = (_ranked(state, generation) for generation in (0, start, head))
    if not len(before) or not len(after):
        return None
    loss = state.evaluations.loss
    then, now = float(loss[before[0]]), float(loss[after[0]])
    fall = float(loss[first[0]]) - now if len(first) else 0.0
    scale = min(abs(then), fall) if fall > 0 else abs(then)
    gain = (then - now) / scale if scale else float(now < then)
    better = after[: max(2, len(after) // 2)]
    genes = state.evaluations.genes.rows.array[better[:: 1 + len(better) // _SAMPLE]]
    return Stretch(state, end - int(completed[start]), int(before[0]), int(after[0]), genes, gain)


def _patience(state: State) -> int:
    """In calls. The strategies that restart by themselves have long, healthy lulls."""
    search = state.settings.search
    if search.strategy in GENETIC:
        return 10 * search.population
    return max(200, 50 * state.space.size, state.course.spent // 2)


def _steered_since(state: State, seen: int) -> bool:
    events = state.course.events
    return any(_changes_course(events[place].event) for place in range(seen, len(events)))


def _changes_course(event: Event) -> bool:
    tables = {key.partition(".")[0] for key in event.changes}
    return event.kind in _NEW_COURSE or not tables.isdisjoint(("search", "fitness", "space"))


def _ranked(state: State, generation: int) -> Ids:
    return np.array(state.evaluations.ranked(state.generations.population(generation)), np.int64)
