"""Fitness, derived from raw scores.

A row of scores is (train, validation), or (score, NaN) for a single score.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from gatui.settings import Fitness
from gatui.space import Floats, Ids

#: Under a negative train factor, how far above the lowest train + validation the best may be.
GAP_TOLERANCE = 0.1
#: Objectives return the largest float as a penalty, and a sum of those would overflow.
WORST = float(np.finfo(float).max)

Errors = TypeVar("Errors", float, Floats)


def as_rows(scores: Sequence[tuple[float, ...]]) -> Floats:
    return np.array([(*row, np.nan)[:2] for row in scores], float).reshape(-1, 2)


def pair_fitness(train: Errors, validation: Errors, fitness: Fitness) -> Errors:
    return abs(fitness.train_factor * train + validation)


def fitness_of(scores: Floats, fitness: Fitness) -> Floats:
    first, second = scores[..., 0], scores[..., 1]
    with np.errstate(over="ignore"):
        paired = np.minimum(pair_fitness(first, second, fitness), WORST)
    return np.where(np.isnan(second), first, paired)


def loss_of(scores: Floats, fitness: Fitness) -> Floats:
    """The fitness, turned so that lower is always better."""
    value = fitness_of(scores, fitness)
    return np.where(np.isnan(scores[..., 1]), -value, value) if fitness.maximize else value


def contending_loss(scores: Floats, loss: Floats, fitness: Fitness) -> Floats:
    """`loss`, with infinity for what may not be the best.

    A negative train factor measures only the gap, which is small for some useless vectors too.
    """
    if fitness.train_factor >= 0:
        return loss
    total = scores[:, 0] / 4 + scores[:, 1] / 4  # quartered, so that nothing overflows
    lowest = np.min(total, where=np.isfinite(loss) & ~np.isnan(total), initial=np.inf)
    return np.where(total > lowest + GAP_TOLERANCE * abs(lowest), np.inf, loss)


def lowest(loss: Floats, count: int) -> Ids:
    """The places of the `count` lowest finite losses, best first. The earlier one wins a tie."""
    cutoff = np.partition(loss, count - 1)[count - 1] if len(loss) > count else np.inf
    places = np.flatnonzero((loss <= cutoff) & np.isfinite(loss))
    return places[np.argsort(loss[places], kind="stable")][:count]
