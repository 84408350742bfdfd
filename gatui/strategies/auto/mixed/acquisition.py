"""What a candidate is worth: its expected improvement, times its chance not to fail."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from gatui.space import Floats
from gatui.strategies.auto.mixed.gp import Posterior

_SD = 1.0
_CAUTION = 3


def log_improvement(mean: Floats, variance: Floats, best: float) -> Floats:
    """The logarithm of the expected improvement on `best`, which stays finite far from it."""
    deviation = np.sqrt(np.maximum(variance, 1e-12)) * _SD
    z = (best - mean) / deviation
    behind, ahead = np.clip(-z, 0, 1e4), np.maximum(z, 0)
    density = 1 / np.sqrt(2 * np.pi)
    if_behind = np.log(density - behind * erfcx(behind / np.sqrt(2)) / 2) - behind**2 / 2
    if_ahead = np.log(ahead * ndtr(ahead) + density * np.exp(-(ahead**2) / 2))
    return np.asarray(np.log(deviation) + np.where(z < 0, if_behind, if_ahead))


class Prospects:
    """`losses` models the warped loss. `failures`, if any, models +1 for a failure and -1 else."""

    def __init__(self, losses: Posterior, failures: Posterior | None, leaders: Floats) -> None:
        self._losses, self._failures = losses, failures
        # The model's opinion of the leaders: under noise, the lowest result is partly luck.
        self._best = float(losses.predict(leaders)[0].min())

    def log_worth(self, points: Floats) -> Floats:
        mean, variance, _ = self._losses.predict(points)
        return log_improvement(mean, variance, self._best) + self._log_safety(points)

    def batch(self, points: Floats, count: int) -> list[int]:
        """Picks one at a time, supposing that each pick scores just what the model expects."""
        kernel, best, safety = self._losses.kernel, self._best, self._log_safety(points)
        mean, variance, explained = self._losses.predict(points)
        known = len(explained)
        explained = np.vstack([explained, np.zeros((count, len(points)))])
        picks = []
        for row in range(known, known + min(count, len(points))):
            pick = int(np.argmax(log_improvement(mean, variance, best) + safety))
            picks.append(pick)
            shared = kernel(points[[pick]], points)[0] - explained[:row, pick] @ explained[:row]
            explained[row] = shared / np.sqrt(max(variance[pick], 0) + kernel.noise)
            variance -= explained[row] ** 2
            best, safety[pick] = min(best, mean[pick]), -np.inf
        return picks

    def _log_safety(self, points: Floats) -> Floats:
        if self._failures is None:
            return np.zeros(len(points))
        mean, variance, _ = self._failures.predict(points)
        deviation = np.sqrt(np.maximum(variance, 0) + self._failures.kernel.noise)
        return np.asarray(_CAUTION * log_ndtr(-mean / deviation))
