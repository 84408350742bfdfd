"""Picks the observations that a model learns from, and puts their losses on one scale."""

from dataclasses import dataclass

import numpy as np

from gatui.space import Floats, Ids, Mask
from gatui.strategies.base import Observations
from gatui.strategies.selection import lowest_inside

#: A model's cost is cubic in its rows, so it sees at most this many results and failures.
_RESULTS = 120
_FAILURES = 40
#: The warp is about linear up to this share of the lower quartile's excess, then logarithmic.
_WARP_OFFSET = 0.3
_WARP_LIMIT = 8.0


@dataclass(frozen=True)
class TrainingSet:
    """What the models are fitted to."""

    #: Genomes with a result. The first `ranked` lie in the space and are the best, best first.
    genomes: Floats
    loss: Floats
    ranked: int
    failed: Floats


def select(observations: Observations, loss: Floats, rng: np.random.Generator) -> TrainingSet:
    best = lowest_inside(observations, loss, _RESULTS // 2)
    others = np.isfinite(loss)
    others[best] = False
    rows = np.r_[best, _subsample(observations, others, _RESULTS - len(best), rng)]
    failed = _subsample(observations, observations.failed, _FAILURES, rng)
    return TrainingSet(
        observations.genomes[rows], loss[rows], len(best), observations.genomes[failed]
    )


def warped(loss: Floats) -> Floats:
    """Losses, not all equal, with mean 0 and variance 1 on a scale that tells good ones apart."""
    excess = loss / 2 - loss.min() / 2  # halved, since the difference could overflow
    with np.errstate(divide="ignore"):
        logs = np.log(excess)
    offset = np.quantile(logs[excess > 0], 0.25) + np.log(_WARP_OFFSET)
    targets = np.minimum(np.logaddexp(logs - offset, 0), _WARP_LIMIT)
    return np.asarray((targets - targets.mean()) / targets.std())


def _subsample(
    observations: Observations, among: Mask, count: int, rng: np.random.Generator
) -> Ids:
    """At most `count` of the marked rows: the latest, and a sample of the earlier ones."""
    rows = np.flatnonzero(among)
    if len(rows) > count:
        earlier, latest = np.split(rows, [len(rows) - count // 2])
        rows = np.r_[rng.choice(earlier, count - len(latest), replace=False), latest]
    # Rows a little outside the bounds still teach. Far ones, and dropped choices, don't.
    near = np.abs(observations.space.to_unit(observations.genomes[rows]) - 0.5) <= 1
    return np.asarray(rows[near.all(axis=1)])
