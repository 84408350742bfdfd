"""Finds vectors that have not been paid for."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from gatui.space import Floats
from gatui.strategies.base import Observations

EXHAUSTED = "exhausted: every point of the space has been tried"
_RANDOM_TRIES = 64


class Deduplicator:
    """Hands out each untried genome once, for one proposal."""

    def __init__(self, observations: Observations, pending: Iterable[Floats] = ()) -> None:
        self._observations = observations
        self._pending = set(map(_key, pending))
        self._claimed: set[bytes] = set()
        space = observations.space
        self._grid: Iterator[tuple[float, ...]] = iter(())
        # With more points than this, one of the random tries is new.
        if space.points is not None and space.points <= 2 * len(observations) + 100_000:
            self._grid = itertools.product(*map(_steps, space.low, space.high))

    def is_pending(self, genome: Floats) -> bool:
        return _key(genome) in self._pending

    def is_new(self, genome: Floats) -> bool:
        key = _key(genome)
        if key in self._pending or key in self._claimed:
            return False
        return self._observations.find(genome) is None

    def claim(self, genome: Floats) -> bool:
        """Whether `genome` is new. From then on it is not."""
        if not self.is_new(genome):
            return False
        self._claimed.add(_key(genome))
        return True

    def claim_random(self, rng: np.random.Generator) -> Floats | None:
        """Any new genome, or None if the space is exhausted."""
        draws = (self._observations.space.sample(rng, 1)[0] for _ in range(_RANDOM_TRIES))
        return next(filter(self.claim, itertools.chain(draws, map(np.array, self._grid))), None)


def _key(genome: Floats) -> bytes:
    return (genome + 0.0).tobytes()  # adding 0 turns -0.0 into 0.0


def _steps(low: float, high: float) -> list[float]:
    return [low + step for step in range(int(high - low) + 1)]
