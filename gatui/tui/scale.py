"""A plot's axis: from values of any magnitude to places between 0 and 1."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gatui.space import Floats, Ids

#: Positive values that span this ratio or more get a logarithmic scale.
_LOG_RATIO = 20


class Scale:
    def __init__(self, values: ArrayLike, *, log: bool | None = None) -> None:
        """There must be a value, and all finite. `log` holds only where all are positive."""
        self.least, self.greatest = float(np.min(values)), float(np.max(values))
        wide = self.greatest / _LOG_RATIO >= self.least
        self.log = self.least > 0 and (wide if log is None else log)
        self._low, self._high = self._warp([self.least, self.greatest]).tolist()

    def place(self, values: ArrayLike) -> Floats:
        """What lies outside the axis comes out below 0 or above 1."""
        warped = self._warp(
            np.maximum(values, np.finfo(float).smallest_subnormal) if self.log else values
        )
        if self._high == self._low:
            return np.asarray(0.5 + np.sign(warped - self._low))
        return np.asarray((warped - self._low) / (self._high - self._low))

    def ticks(self, most: int) -> list[float]:
        """Round values, or the two ends where hardly any lies between them."""
        span, most = self._high - self._low, max(2, most)
        if self.log and span >= 1:
            every = math.ceil(span / most)
            factors = (1, 2, 5) if 3 * span <= most else (1, 3) if 2 * span <= most else (1,)
            powers = range(math.floor(self._low), math.floor(self._high) + 1, every)
            ticks = [factor * 10.0**power for power in powers for factor in factors]
        elif (rough := self.greatest / most - self.least / most) > 1e-300:
            unit = 10.0 ** math.floor(math.log10(rough))
            step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
            first = math.ceil(self.least / step)
            ticks = [(first + place) * step for place in range(most + 1)]
        else:
            ticks = []
        inside = sorted({tick for tick in ticks if self.least <= tick <= self.greatest})
        return inside if len(inside) >= 2 else sorted({self.least, self.greatest})

    def _warp(self, values: ArrayLike) -> Floats:
        floats = np.asarray(values, float)
        # Halved, so that the difference of any two is finite.
        return np.asarray(np.log10(floats) if self.log else floats / 2)


def after_the_opening(spent: Ids, values: Floats) -> Floats:
    """The values to fit an axis to. The first are often so poor that all else would look flat."""
    later = values[spent >= spent.min() + np.ptp(spent) // 6]
    return later if later.min() < later.max() else values
