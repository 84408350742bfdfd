"""From values to places on a chart, with round ticks."""

import math
from dataclasses import dataclass

import numpy as np

from gatui.space import Floats

_MOST_TICKS = 7
#: Values that span more than this factor get a logarithmic axis.
_LOG_FROM = 20
#: Beyond these the arithmetic of an axis overflows.
_TINY, _HUGE = 1e-300, 1e300
_SUFFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    log: bool
    #: Where `low` and `high` are drawn.
    start: float
    end: float
    whole: bool = False

    @classmethod
    def covering(cls, title: str, values: Floats, start: float, end: float) -> "Axis":
        """On a log scale, an exact 0 is drawn on the edge."""
        low, high = np.clip([values.min(), values.max()], -_HUGE, _HUGE).tolist()
        least = float(values.min(where=values > _TINY, initial=_HUGE))
        if low >= 0 and high > _LOG_FROM * least:
            room = math.exp(min(0.03 * (math.log(high) - math.log(least)), 5))
            return cls(f"{title} (log scale)", least / room, high * room, True, start, end)
        room = 0.04 * (high - low) if high > low else 0.1 * abs(high) or 1.0
        room = max(room, 1e-6 * abs(high), _TINY)
        return cls(title, low - room, high + room, False, start, end)

    def place(self, values: Floats) -> Floats:
        ends, values = np.array([self.low, self.high]), np.clip(values, self.low, self.high)
        if self.log:
            ends, values = np.log(ends), np.log(values)
        share = (values - ends[0]) / (ends[1] - ends[0])
        return np.asarray(self.start + share * (self.end - self.start)).round(1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = self._log_ticks() if self.log else self._even_ticks()
        values = [value for value in values if self.low <= value <= self.high]
        labels = [f"{value:,.0f}" for value in values] if self.whole else _labels(values)
        return list(zip(self.place(np.array(values)).tolist(), labels, strict=True))

    def _even_ticks(self) -> list[float]:
        rough = (self.high - self.low) / _MOST_TICKS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = max(next(unit * f for f in (1, 2, 5, 10, 20) if unit * f >= rough), self.whole)
        return [n * step for n in range(math.ceil(self.low / step), int(self.high // step) + 2)]

    def _log_ticks(self) -> list[float]:
        low, high = math.log10(self.low), math.log10(self.high)
        stride = math.ceil((high - low) / _MOST_TICKS)
        factors = (1, 2, 5) if high - low < 2.5 else (1,)
        powers = range(math.floor(low), math.floor(high) + 1)
        return [f * 10.0**power for power in powers if power % stride == 0 for f in factors]


def _labels(values: list[float]) -> list[str]:
    """With as few digits as tell them apart."""
    suffixed = all(abs(value) < 1e12 for value in values)
    for digits in range(4, 13):
        labels = [_short(value, digits, suffixed) for value in values]
        if len(set(labels)) == len(labels):
            break
    return labels


def _short(value: float, digits: int, suffixed: bool) -> str:
    for unit, suffix in _SUFFIXES:
        if suffixed and abs(value) >= unit:
            return f"{value / unit:.{digits}g}{suffix}"
    return f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
