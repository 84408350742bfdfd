"""Picks the rows of the history that a model learns from, and puts their losses on one scale."""

import numpy as np

from gatui.space import Floats, Ids, Mask
from gatui.state.ranking import contending_loss, lowest
from gatui.strategies.base import History

#: A model's cost is cubic in its rows, so it sees at most this many.
ROWS = 120
_OFFSET = 0.4
_RANK = 0


def sought_loss(history: History, rng: np.random.Generator) -> Floats:
    """What to lower. It is the loss, unless a negative train factor rules some rows out."""
    loss = history.loss
    contending = contending_loss(history.scores, loss, history.fitness)
    ruled_out = np.isinf(contending) & np.isfinite(loss)
    if not ruled_out.any():
        return loss
    total = np.where(np.isfinite(loss), np.nansum(history.scores, axis=1), np.inf)
    # A small gap counts only near the lowest total, so that must be sought too.
    if rng.random() < 0.5:
        return total
    excess = total - total[np.isfinite(contending)].max()
    return np.where(ruled_out, np.maximum(loss, contending.min()) + excess, loss)


def best_inside(history: History, loss: Floats, count: int) -> Ids:
    """The best rows that lie in the space, best first."""
    rows = lowest(loss, count)
    if history.space.contains(history.genomes[rows]).all():
        return rows
    return lowest(np.where(history.space.contains(history.genomes), loss, np.inf), count)


def some_of(history: History, among: Mask, count: int, rng: np.random.Generator) -> Ids:
    """At most `count` of the marked rows: the latest, and a sample of the earlier ones."""
    rows = np.flatnonzero(among)
    if len(rows) > count:
        earlier, latest = np.split(rows, [len(rows) - count // 2])
        rows = np.r_[rng.choice(earlier, count - len(latest), replace=False), latest]
    # Rows a little outside the bounds still teach. Far ones, and dropped choices, don't.
    near = np.abs(history.space.to_unit(history.genomes[rows]) - 0.5) <= 1
    return np.asarray(rows[near.all(axis=1)])


def warped(loss: Floats) -> Floats:
    """Losses with mean 0 and variance 1, on a scale that tells the good ones apart."""
    excess = loss / 2 - loss.min() / 2  # halved, since the difference could overflow
    if not excess.any():
        return excess
    if _RANK:
        from scipy.stats import rankdata
        from scipy.special import ndtri

        r = rankdata(loss)
        logs = np.log(r + _RANK - 1) if _RANK > 0 else ndtri((r - 0.5) / len(r))
        return (logs - logs.mean()) / logs.std()
    typical = np.quantile(excess[excess > 0], 0.25) * _OFFSET
    logs = np.log(excess / 2 + typical / 2) - np.log(typical / 2)
    logs = np.minimum(logs, 8.0)
    return np.asarray((logs - logs.mean()) / logs.std())
