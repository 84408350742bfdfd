"""How far the results of one vector differ, as its repeats show."""

import math
from collections.abc import Sequence

import numpy as np

from gatui.criteria import Criteria, lowest, margin_for_luck
from gatui.space import Floats, Ids
from gatui.state.results import Results

#: The noise may differ from place to place, so it is measured at this many of the best vectors.
_POOLED = 8
#: So many repeats that all agree exactly show that there is no noise.
_AGREEING = 4


def samples(results: Results, vector: int, names: Sequence[str]) -> Floats:
    """A row for each result of a repeated vector, and a column for each name. NaN if missing."""
    rows = [[each.get(name, math.nan) for name in names] for each in results.repeated[vector]]
    return np.array(rows, float)


def pooled_deviation(groups: Sequence[Floats]) -> float | None:
    """The standard deviation within the groups. None unless one has two finite values."""
    finite = [group[np.isfinite(group)] for group in groups]
    usable = [group for group in finite if len(group) > 1]
    if not usable:
        return None
    # Scaled, so that no square overflows; and shifted, so that equal values give exactly 0.
    scale = max(float(np.abs(group).max()) for group in usable) or 1.0
    squares = sum(len(group) * np.var(group / scale - group[0] / scale) for group in usable)
    variance = squares / sum(len(group) - 1 for group in usable)
    return min(scale * math.sqrt(variance), float(np.finfo(float).max))


def standard_error(results: Results, criteria: Criteria, vector: int) -> float | None:
    """Of a vector's fitness, from its own results alone. None with fewer than two."""
    if vector not in results.repeated:
        return None
    loss = criteria.loss(samples(results, vector, criteria.names))
    deviation = pooled_deviation([loss])
    return None if deviation is None else deviation / math.sqrt(np.isfinite(loss).sum())


class Noise:
    """The standard deviation of one result, near the best. `loss` is that of every vector."""

    def __init__(self, criteria: Criteria, results: Results, loss: Floats) -> None:
        repeated = np.sort(np.fromiter(results.repeated, np.int64))
        best = repeated[lowest(loss[repeated], _POOLED)].tolist()
        groups = [samples(results, vector, criteria.names) for vector in best]
        #: Of the loss. None until a vector that counts has two results.
        self.deviation = pooled_deviation([criteria.loss(group) for group in groups])
        #: Of each of `criteria.names`. 0 where it is not known.
        self.deviations = np.zeros(len(criteria.names))
        for place in range(len(criteria.names)):
            self.deviations[place] = pooled_deviation([group[:, place] for group in groups]) or 0
        #: The degrees of freedom that these have.
        self.freedom = sum(len(group) - 1 for group in groups)
        self._repeated = repeated
        self._counts = np.array([len(results.repeated[v]) for v in repeated.tolist()], np.int64)

    @property
    def is_absent(self) -> bool:
        """Whether enough repeats have all given exactly the same."""
        return self.freedom >= _AGREEING and not self.deviations.any()

    def margins(self, vectors: Ids, deviations: Floats) -> Floats:
        """A row for each vector: how much too good it may look, for each of these deviations."""
        with np.errstate(over="ignore"):
            return np.outer(margin_for_luck(self.counts(vectors)), deviations)

    def counts(self, vectors: Ids) -> Ids:
        """How many results each of these vectors has, if it has any."""
        if not len(self._repeated):
            return np.ones(len(vectors), np.int64)
        places = np.searchsorted(self._repeated, vectors).clip(max=len(self._repeated) - 1)
        return np.where(self._repeated[places] == vectors, self._counts[places], 1)
