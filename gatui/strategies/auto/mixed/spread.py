"""Points far from those already tried, for when there is nothing to model."""

from collections.abc import Iterator

import numpy as np

from gatui.space import Floats, Space
from gatui.strategies.auto.mixed.gp import Kernel
from gatui.strategies.novelty import Novelty

#: More draws would push the points into the corners.
_DRAWS = 4


def spread_out(
    space: Space, tried: Floats, novelty: Novelty, rng: np.random.Generator
) -> Iterator[Floats]:
    """Each is the loneliest of a few random points. Ends only when the space is exhausted."""
    likeness = Kernel(space.unordered, np.full(space.size, 6 / space.size), 1.0, 0.0)
    taken = space.to_unit(tried)
    while True:
        draws = space.sample(rng, _DRAWS)
        crowding = likeness(space.to_unit(draws), taken).max(axis=1, initial=0)
        genome = next(filter(novelty.claim, draws[np.argsort(crowding)]), None)
        if genome is None and (genome := novelty.claim_random(rng)) is None:
            return
        taken = np.vstack([taken, space.to_unit(genome)])
        yield genome
