"""The evaluations in JSON, JSON Lines, our own exports and what a script printed, as objects."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

from gatui.errors import BadInput
from gatui.formats.columns import GENERATION, ColumnRoles, NoVector
from gatui.formats.genes import METRIC_PREFIX, names_a_vector, simplified
from gatui.formats.literals import Labelled, LineError, parse_cell
from gatui.formats.numbers import quoted
from gatui.metrics import PAIR
from gatui.space import Space

Record = dict[str, Any]

_NOT_EVALUATIONS = ("submissions", "events", "curves", "stops")


class RecordReader:
    """Joins the parser's values into evaluations, and sets aside what is not one."""

    def __init__(self, space: Space, columns_of: Callable[[Record], ColumnRoles]) -> None:
        self._columns_of = columns_of
        self._fewest_values = space.size - len(space.optional)
        self._is_vector = lru_cache(64)(partial(names_a_vector, space=space))
        self._tables_in_use: set[str] = set()
        self._why_none = "check that it is the right file"
        #: Of an export: the ids of its last generation.
        self._last_population: set[Any] | None = None
        #: The places, from 1, of the evaluations that have those ids.
        self.population: list[int] | None = None

    def records(self, parts: Iterable[tuple[int, str, Any]]) -> Iterator[tuple[int, Record]]:
        ids = array("d")
        for line, record in self._evaluations(parts):
            id = record.get("id")
            ids.append(id if isinstance(id, int) and abs(id) < 2**53 else -1)
            yield line, flattened(record)
        if not ids:
            raise BadInput(f"there are no evaluations in it; {self._why_none}")
        if self._last_population is not None:
            self.population = [p for p, id in enumerate(ids, 1) if id in self._last_population]

    def _evaluations(self, parts: Iterable[tuple[int, str, Any]]) -> Iterator[tuple[int, Record]]:
        #: The parts so far of an evaluation that was printed, which begins on the line `start`.
        printed: list[Any] = []
        start = 0
        generation: Record = {}
        next_generation = generation
        for line, table, part in parts:
            if table not in self._tables_in_use and self._set_aside(table, part):
                continue
            if isinstance(part, str) and re.search(r"[\[({]", part):
                part = parse_cell(part, line)
            if isinstance(part, Labelled) and re.fullmatch(GENERATION, simplified(part.name)):
                next_generation = {"generation": part.value}
                generation = next_generation if line == start else generation
                continue
            if printed and self._continues(printed, part):
                printed.append(part)
                continue
            if printed:
                yield start, self._joined(printed, start) | generation
            printed = []
            start = line
            generation = next_generation
            if isinstance(part, dict) and not self._is_vector(tuple(part)):
                yield line, part
            elif isinstance(part, list) and part and isinstance(part[0], list | dict):
                yield line, self._joined(part, line) | generation
            elif isinstance(part, Labelled | list | dict):
                printed = [part]
            else:
                raise LineError(line, f"{quoted(part)} belongs to no vector; remove it")
        if printed:
            yield start, self._joined(printed, start) | generation

    def _continues(self, printed: list[Any], part: Any) -> bool:
        if isinstance(part, Labelled):
            return all(old.name != part.name for old in printed if isinstance(old, Labelled))
        if isinstance(part, list | dict):
            may_follow = self._is_too_short(printed[0]) or 0 < len(part) <= 2
            return may_follow and len(printed) == 1 and not isinstance(printed[0], Labelled)
        return True

    def _joined(self, parts: list[Any], line: int) -> Record:
        named = dict(part for part in parts if isinstance(part, Labelled))
        match [part for part in parts if not isinstance(part, Labelled)]:
            case []:
                return named
            case [list() | dict() as vector] if named:
                return named | {"vector": vector}
            case [vector, dict() as scores]:
                return named | scores | {"vector": vector}
            case _ if named:
                why = f"some numbers have no name, beside {quoted(', '.join(named))}"
                raise LineError(line, f"{why}; name them all, or none")
            case [scores, [_, _, _, *_] as vector] if self._is_too_short(scores):
                return self._joined([vector, scores], line)
            case [vector, [train, validation], str() | float() | int() as fitness]:
                return self._joined([vector, train, validation], line) | {"fitness": fitness}
            case [vector, train, validation] | [vector, [train, validation]]:
                return {"vector": vector, "train": train, "validation": validation}
            case [vector, score]:
                return {"vector": vector, "score": score}
        return {"vector": parts[0], "score": parts[1:]}  # refused in its turn

    def _is_too_short(self, part: Any) -> bool:
        """For a vector, so that it must be the scores."""
        return isinstance(part, list) and len(part) <= 2 < self._fewest_values

    def _set_aside(self, table: str, record: Any) -> bool:
        if not table:  # an empty export
            return isinstance(record, dict) and all(part in ([], {}) for part in record.values())
        if table.lower() == "generations" and isinstance(record, dict):
            members = {name.lower(): value for name, value in record.items()}.get("population")
            if isinstance(members, list) and not any(isinstance(m, list | dict) for m in members):
                self._last_population = set(members)
                return True
        if table.lower() in _NOT_EVALUATIONS:
            return True
        if isinstance(record, dict):
            try:
                self._columns_of(flattened(record))
            except NoVector as error:  # settings or notes, beside the evaluations
                self._why_none = str(error)
                return True
            except BadInput:
                pass  # reported in its turn
        self._tables_in_use.add(table)
        return False


def flattened(record: Record) -> Record:
    """With a key for each member of its object of metrics, in place of that."""
    if record.get("train", 0) is None and record.get("fitness") is not None:  # a single score
        record = {key: value for key, value in record.items() if key not in PAIR}
    for key in ("metrics", "summary"):
        if isinstance(record.get(key), dict):
            record = dict(record)
            record |= {METRIC_PREFIX + name: value for name, value in record.pop(key).items()}
    return record
