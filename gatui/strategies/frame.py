"""The coordinates in which real genes are searched, and a first guess at each gene's scale."""

import numpy as np

from gatui.criteria import lowest
from gatui.space import Floats, Ids, Space
from gatui.strategies.base import Observations

_BOX_SHARE = 0.2
#: The least scale of a gene, and the greatest distance of a point, that leave room for powers.
FINEST, _FARTHEST = 1e-50, 1e30


class Frame:
    """A *point* holds the genes that can move, with the logarithm for those that ask for it.

    Each is divided by a power of two near its range, which is exact. Shifting it into a unit box
    would round away a gene of 1e-12 in [-10, 10].
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._free = np.flatnonzero(space.low < space.high)
        self._log = space.log[self._free]
        self.size = len(self._free)
        self._units = np.ldexp(1.0, np.frexp((space.high / 2 - space.low / 2)[self._free])[1] - 1)
        self._units[self._log] = 1.0
        self.low, self.high = self.points(space.low), self.points(space.high)
        self.width: Floats = self.high - self.low
        self.middle: Floats = self.low + self.width / 2

    def points(self, genomes: Floats) -> Floats:
        genes = genomes[..., self._free]
        genes[..., self._log] = np.log(np.maximum(genes[..., self._log], np.finfo(float).tiny))
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(genes / self._units, -_FARTHEST, _FARTHEST))

    def genome(self, point: Floats) -> Floats:
        """The genome in the space that is nearest to `point`."""
        genes = self.clip(point) * self._units
        genes[self._log] = np.exp(genes[self._log])
        genome = self._space.low.copy()
        genome[self._free] = genes
        return self._space.snap(genome)

    def moved(self, genome: Floats, gene: int, to: float) -> Floats:
        """`genome` with one coordinate changed, and every bit of the others kept."""
        point = self.points(genome)
        point[gene] = to
        moved = genome.copy()
        moved[self._free[gene]] = self.genome(point)[self._free[gene]]
        return moved

    def clip(self, points: Floats) -> Floats:
        return np.clip(points, self.low, self.high)

    def start(self) -> Floats:
        start = self._space.start
        return self.middle if start is None else self.points(start)

    def box_scales(self) -> Floats:
        return _BOX_SHARE * self.width

    def guessed_scales(self, point: Floats) -> Floats:
        """A share of the box, unless the genes of `point` are far smaller than the box is."""
        size = np.abs(point) / self.width
        telling = (size > 0) & ~self._log
        if np.count_nonzero(telling & (size < 3e-3)) * 4 < np.count_nonzero(telling):
            telling &= size < 1e-5
        return np.where(telling, np.clip(size, FINEST, _BOX_SHARE), _BOX_SHARE) * self.width


def best_inside(observations: Observations, loss: Floats) -> int | None:
    """The row of the lowest finite loss whose genome is in the space."""
    left, count = loss.copy(), 1
    while len(rows := lowest(left, count)):
        inside = observations.space.contains(observations.genomes[rows])
        if inside.any():
            return int(rows[inside.argmax()])
        left[rows] = np.inf
        count = min(8 * count, 4096)
    return None


def spread_over_ranks(loss: Floats, count: int) -> Ids:
    """At most `count` rows, evenly spaced in rank over the finite losses."""
    rows = lowest(loss, len(loss))
    if len(rows) <= count:
        return rows
    return rows[np.arange(count) * (len(rows) - 1) // (count - 1)]
