"""The edge of the region where evaluations fail, as one more limit."""

from dataclasses import dataclass

import numpy as np

from gatui.space import Floats
from gatui.strategies.auto.failures import FailureModel
from gatui.strategies.auto.limits.archive import Archive

#: A model of failures sees at most this many points of each kind.
_POINTS = 60
#: The margin to the edge, in deviations.
_MARGIN = 1.6


@dataclass(frozen=True)
class Edge:
    """A model of failures, and how many of its deviations to keep away."""

    model: FailureModel
    margin: float

    @classmethod
    def of(cls, archive: Archive, centre: int) -> "Edge | None":
        """None where nothing has failed, or the failures show no pattern."""
        if not len(archive.failed):
            return None
        middle = archive.points[centre]
        model = FailureModel(_thinned(archive.points, middle), _thinned(archive.failed, middle))
        if model.skill < 0:
            return None
        # The centre has worked, so a point that is as risky is allowed.
        means, deviations = model.latent(middle[None])
        return cls(model, float(np.clip(-means[0] / deviations[0], 0, _MARGIN)))

    def risks(self, points: Floats) -> Floats:
        """Above 0 where an evaluation is too likely to fail."""
        means, deviations = self.model.latent(points)
        return np.asarray(means + self.margin * deviations)


def _thinned(points: Floats, middle: Floats) -> Floats:
    """The nearest points, and some from all other distances."""
    order = np.argsort(np.linalg.norm(points - middle, axis=1), kind="stable")
    near, far = np.split(order, [_POINTS // 2])
    stride = len(far) // (_POINTS // 2 + 1) + 1
    return np.asarray(points[np.r_[near, far[::stride]]])
