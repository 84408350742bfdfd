"""A plot's axis, for the screen and the report: from any values to places between 0 and 1."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gatui.space import Floats, Ids

#: Positive values that span this ratio or more get a logarithmic scale.
_LOG_RATIO = 20
#: Beyond these there is no room for a margin, or for round values.
_TINY = 1e-300
_HUGE = 1e300
_SUFFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))


class Scale:
    """Spans the least to the greatest of some values, linearly or logarithmically."""

    def __init__(self, values: ArrayLike, *, log: bool | None = None) -> None:
        """There must be a value, and all finite. `log` holds only where all are positive."""
        self.least = float(np.min(values))
        self.greatest = float(np.max(values))
        if log is None:
            log = self.greatest / _LOG_RATIO >= self.least
        self.log = log and self.least > 0
        self._low = float(self._transform(self.least))
        self._high = float(self._transform(self.greatest))

    @classmethod
    def with_margins(cls, values: Floats, *, may_be_log: bool = True) -> "Scale":
        """A little wider than the values. An exact 0 lies below a logarithmic scale."""
        values = values.clip(-_HUGE, _HUGE)
        least = float(values.min())
        greatest = float(values.max())
        least_positive = float(values.min(where=values > _TINY, initial=_HUGE))
        if may_be_log and least >= 0 and greatest / _LOG_RATIO >= least_positive:
            span = math.log(greatest) - math.log(least_positive)
            factor = math.exp(min(0.03 * span, 5))
            return cls([least_positive / factor, greatest * factor], log=True)
        margin = 0.04 * (greatest - least) or 0.1 * abs(greatest) or 1.0
        margin = max(margin, 1e-6 * abs(greatest), 10 * _TINY)
        return cls([least - margin, greatest + margin], log=False)

    def place(self, values: ArrayLike) -> Floats:
        """What lies outside the scale comes out below 0 or above 1."""
        offsets = self._transform(values) - self._low
        if self._high == self._low:
            return np.asarray(0.5 + np.sign(offsets))
        return np.asarray(offsets / (self._high - self._low))

    def ticks(self, most: int) -> list[float]:
        """Round values, or the two ends where hardly any lies between them."""
        most = max(2, most)
        spans_a_decade = self.log and self._high - self._low >= 1
        ticks = self._log_ticks(most) if spans_a_decade else self._linear_ticks(most)
        inside = sorted({tick for tick in ticks if self.least <= tick <= self.greatest})
        return inside if len(inside) >= 2 else sorted({self.least, self.greatest})

    def _log_ticks(self, most: int) -> list[float]:
        decades = self._high - self._low
        factors = [1]
        if 3 * decades <= most:
            factors = [1, 2, 5]
        elif 2 * decades <= most:
            factors = [1, 3]
        stride = math.ceil(decades / most)
        powers = range(math.floor(self._low), math.floor(self._high) + 1, stride)
        return [factor * 10.0**power for power in powers for factor in factors]

    def _linear_ticks(self, most: int) -> list[float]:
        rough = self.greatest / most - self.least / most
        if rough <= _TINY:
            return []
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first = math.ceil(self.least / step)
        return [(first + place) * step for place in range(most + 1)]

    def _transform(self, values: ArrayLike) -> Floats:
        floats = np.asarray(values, float)
        if self.log:
            return np.asarray(np.log10(np.maximum(floats, np.finfo(float).smallest_subnormal)))
        # Halved, so that the difference of any two is finite.
        return np.asarray(floats / 2)


def tick_labels(ticks: Sequence[float]) -> list[str]:
    """With as few digits as tell them apart."""
    suffixed = all(abs(tick) < 1e12 for tick in ticks)
    for digits in range(4, 13):
        labels = [_label(tick, digits, suffixed) for tick in ticks]
        if len(set(labels)) == len(labels):
            break
    return labels


def _label(value: float, digits: int, suffixed: bool) -> str:
    for unit, suffix in _SUFFIXES:
        if suffixed and abs(value) >= unit:
            return f"{value / unit:.{digits}g}{suffix}"
    return f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def after_the_opening(spent: Ids, values: Floats) -> Floats:
    """The values to fit an axis to. The first are often so poor that all else would look flat."""
    later = values[spent >= spent.min() + np.ptp(spent) // 6]
    return later if later.min() < later.max() else values
