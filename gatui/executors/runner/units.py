"""The unit that follows a printed number. Those of time and of size convert into each other."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

#: By a metric's name. A number with no unit has "".
Units = dict[str, str]

_NANOSECONDS = {
    "ns": 1,
    **dict.fromkeys(("us", "µs", "μs"), 10**3),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 10**6),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 10**9),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60 * 10**9),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600 * 10**9),
}
_BYTES = {
    "bytes": 1,
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}
_TIME = "|".join(_NANOSECONDS)
_SIZE = "|".join(_BYTES)
# After a space only a known word is a unit, and not where it is the next number's label.
_UNIT = re.compile(
    rf"[a-zµ]++(?:/[a-z]++)?|\ (?:{_TIME}|{_SIZE}|it(?=/))(?:/[a-z]++)?\b(?!\s*+[-+0-9:=])",
    re.IGNORECASE,
)
_TWO_TIMES = re.compile(rf" ?(?:h|hr|hours?|min|minutes?) [0-9.]++ ?(?:m|{_TIME})\b(?!/)")


def unit_at(line: str, position: int) -> str:
    """Of the number that ends there."""
    found = _UNIT.match(line, position)
    return found[0].strip() if found else ""


def has_two_units(line: str, position: int) -> bool:
    """As in `1min 30s`, whose first number ends there."""
    return bool(_TWO_TIMES.match(line, position))


def converted(value: float, unit: str, wanted: str) -> float | None:
    """None where the one unit says nothing about the other."""
    top, _, per = unit.lower().partition("/")
    wanted_top, _, wanted_per = wanted.lower().partition("/")
    if (top, per) == (wanted_top, wanted_per) or not _needs_a_unit(value):
        return value
    for sizes in (_NANOSECONDS, _BYTES):
        if per == wanted_per and top in sizes and wanted_top in sizes:
            ratio = Fraction(sizes[top], sizes[wanted_top])
            return value * ratio.numerator / ratio.denominator
    return None


def _needs_a_unit(value: float) -> bool:
    return value != 0 and math.isfinite(value)


class FirstUnits:
    """Gives each metric in the unit that it first had."""

    def __init__(self, known: Mapping[str, str]) -> None:
        self._known = known
        #: Of the metrics that were not known.
        self.new: Units = {}

    def unit_of(self, name: str) -> str:
        return self._known[name] if name in self._known else self.new[name]

    def value_of(self, name: str, value: float, unit: str) -> float | None:
        """None where it can't be converted."""
        if name not in self._known and name not in self.new:
            if not unit and not _needs_a_unit(value):
                return value
            self.new[name] = unit
        return converted(value, unit, self.unit_of(name))

    def values_of(self, values: Mapping[str, float], units: Mapping[str, str]) -> dict[str, float]:
        """Without those that can't be converted. One that `units` lacks was not printed."""
        kept = {}
        for name, given in values.items():
            value = self.value_of(name, given, units[name]) if name in units else given
            if value is not None:
                kept[name] = value
        return kept
