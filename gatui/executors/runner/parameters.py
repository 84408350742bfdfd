"""The named tuple that a function gets."""

import collections
import functools
from collections.abc import Sequence
from typing import Any, SupportsIndex


class Parameters(tuple[Any, ...]):
    """Takes any name as a key. An inactive parameter is None, and is left out of `_asdict`."""

    _fields: tuple[str, ...]
    _places: dict[str, int]
    _inactive: tuple[int, ...] = ()

    def __getitem__(self, key: str | SupportsIndex | slice) -> Any:
        return super().__getitem__(self._places[key] if isinstance(key, str) else key)

    def __getattr__(self, name: str) -> Any:
        """For names such as `lambda` and `_rate`, which a named tuple can't have as fields."""
        if name not in self._places:
            message = f"'Parameters' object has no attribute {name!r}"
            raise AttributeError(message, name=name, obj=self)
        return self[name]

    def __repr__(self) -> str:
        pairs = zip(self._fields, self, strict=True)
        return f"Parameters({', '.join(f'{name}={value!r}' for name, value in pairs)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """So that an objective can hand its argument to processes of its own."""
        return named, (self._fields, tuple(self), self._inactive)

    def _asdict(self) -> dict[str, Any]:
        values = dict(zip(self._fields, self, strict=True))
        for place in self._inactive:
            del values[self._fields[place]]
        return values

    def _replace(self, /, **changes: Any) -> Any:
        if unknown := [name for name in changes if name not in self._places]:
            raise ValueError(f"Got unexpected field names: {unknown!r}")
        values = list(map(changes.get, self._fields, self))
        inactive = tuple(place for place in self._inactive if self._fields[place] not in changes)
        return named(self._fields, values, inactive)

    __replace__ = _replace


def named(names: tuple[str, ...], values: Sequence[Any], inactive: tuple[int, ...] = ()) -> Any:
    """`inactive` has the places of the inactive parameters."""
    parameters = _tuple_type(names)._make(values)
    if inactive:
        parameters._inactive = inactive
    return parameters


@functools.cache
def _tuple_type(names: tuple[str, ...]) -> Any:
    make: Any = collections.namedtuple
    fields = make("Parameters", names, rename=True)
    places = {name: place for place, name in enumerate(names)}
    return type("Parameters", (Parameters, fields), {"_fields": names, "_places": places})
