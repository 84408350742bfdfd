"""Logs of lists and objects: JSON, JSON Lines, our own exports and what a script printed."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from gatui.errors import BadInput
from gatui.formats.columns import GENERATION, SUCCESS, ColumnRoles, Naming, NoVector
from gatui.formats.genes import METRIC_PREFIX, names_a_vector, simplified
from gatui.formats.literals import Labelled, LineError, parse_cell
from gatui.formats.numbers import quoted
from gatui.formats.rows import RowReader
from gatui.imported import ImportedRow, ImportSource
from gatui.metrics import PAIR
from gatui.space import Space
from gatui.text import one_line

#: A value of the file, with its line and the name of the list that it is in.
Parts = Iterable[tuple[int, str | None, Any]]

_NOT_EVALUATIONS = ("submissions", "events", "curves", "stops")


@dataclass
class _PrintedEvaluation:
    """An evaluation whose parts stand one after another: a vector, then scores or labels."""

    line: int
    generation: Any
    vector: Any = None
    #: What stands in `vector` is too short for one, and so it is the scores.
    has_scores_first: bool = False
    #: Each is a number, or a list of them.
    scores: list[Any] = field(default_factory=list)
    labelled: dict[str, Any] = field(default_factory=dict)

    def is_continued_by(self, part: Any) -> bool:
        if isinstance(part, Labelled):
            return part.name not in self.labelled
        if isinstance(part, list | dict):
            may_follow = self.has_scores_first or 0 < len(part) <= 2
            return may_follow and not self.scores and not self.labelled
        return self.vector is not None

    def extend(self, part: Any) -> None:
        if isinstance(part, Labelled):
            self.labelled[part.name] = part.value
        elif isinstance(part, dict):
            self.labelled |= part
        else:
            self.scores.append(part)


class RecordReader:
    """Turns the parser's values into rows."""

    def __init__(self, source: ImportSource, space: Space, naming: Naming) -> None:
        self._source = source
        self._rows = RowReader(source, space, naming)
        self._naming = naming
        self._space = space
        self._columns = lru_cache(256)(self._understand)
        self._is_vector = lru_cache(64)(partial(names_a_vector, space=space))
        self._first_columns: ColumnRoles | None = None
        self._kind = "vectors, each followed by its scores"
        self._tables_in_use: set[str] = set()
        self._why_none = "check that it is the right file"
        #: Of an export: each evaluation's id, and those of its last generation.
        self._ids = array("d")
        self._last_population: set[Any] | None = None

    @property
    def count(self) -> int:
        return len(self._rows.lines)

    def rows(self, parts: Parts) -> Iterator[ImportedRow | None]:
        for line, record in self._evaluations(parts):
            self._rows.begin(line)
            id = record.get("id") if isinstance(record, dict) else None
            self._ids.append(id if isinstance(id, int) and abs(id) < 2**53 else -1)
            try:
                yield self._object(record) if isinstance(record, dict) else self._printed(record)
            except BadInput as error:
                raise BadInput(f"{self._rows.place}: {error}") from None
        if not self.count:
            raise BadInput(f"there are no evaluations in it; {self._why_none}")
        if self._last_population is not None:
            places = enumerate(self._ids, 1)
            self._source.population = [p for p, id in places if id in self._last_population]
        columns = self._first_columns
        self._rows.finish("records" if columns else self._kind, columns)
        if columns and columns.is_export:
            self._source.kind = "a gatui export"

    def _evaluations(
        self, parts: Parts
    ) -> Iterator[tuple[int, dict[str, Any] | _PrintedEvaluation]]:
        """Joins the parts of each evaluation, and sets aside what is not one."""
        printed = None
        generation = None
        for line, table, part in parts:
            if self._set_aside(table, part):
                continue
            if isinstance(part, str) and re.search(r"[\[({]", part):
                try:
                    part = parse_cell(part)
                except BadInput as error:
                    raise LineError(line, error) from None
            if isinstance(part, Labelled) and re.fullmatch(GENERATION, simplified(part.name)):
                generation = part.value
                if printed and printed.line == line:
                    printed.generation = generation
                continue
            if printed and printed.is_continued_by(part):
                printed.extend(part)
                continue
            if printed:
                yield printed.line, printed
                printed = None
            if isinstance(part, dict) and not self._is_vector(tuple(part)):
                yield line, part
                continue
            printed = _PrintedEvaluation(line, generation)
            if isinstance(part, Labelled):
                printed.extend(part)
            elif isinstance(part, list) and part and isinstance(part[0], list | dict):
                printed.vector = part[0]
                for score in part[1:]:
                    printed.extend(score)
                yield line, printed
                printed = None
            elif isinstance(part, list | dict):
                printed.vector = part
                printed.has_scores_first = self._is_too_short(part)
            else:
                raise LineError(line, f"{quoted(part)} belongs to no vector; remove it")
        if printed:
            yield printed.line, printed

    def _printed(self, printed: _PrintedEvaluation) -> ImportedRow | None:
        if printed.labelled and printed.scores:
            labels = quoted(", ".join(printed.labelled))
            raise BadInput(f"some numbers have no name, beside {labels}; name them all, or none")
        if printed.labelled:
            parts = {"vector": printed.vector, "generation": printed.generation}
            return self._object(
                printed.labelled | {k: v for k, v in parts.items() if v is not None}
            )
        vector = printed.vector
        match printed.scores:
            case [list() as later] if self._is_too_short(vector) and len(later) > 2:
                scores = vector
                vector = later
            case [[_, _] as scores, str() | float() | int()]:
                self._kind = "vectors, each with its two errors; not using the fitness after those"
            case [list() as scores]:
                pass
            case _:
                scores = printed.scores
        return self._rows.printed(vector, scores, printed.generation)

    def _is_too_short(self, part: Any) -> bool:
        least = self._space.size - len(self._space.optional)
        return isinstance(part, list) and len(part) <= 2 < least

    def _set_aside(self, table: str | None, record: Any) -> bool:
        if not table:  # an empty export
            return isinstance(record, dict) and all(part in ([], {}) for part in record.values())
        if table.lower() == "generations" and isinstance(record, dict):
            members = {name.lower(): value for name, value in record.items()}.get("population")
            if isinstance(members, list) and not any(isinstance(m, list | dict) for m in members):
                self._last_population = set(members)
                return True
        if table.lower() in _NOT_EVALUATIONS:
            return True
        if table not in self._tables_in_use and isinstance(record, dict):
            try:
                self._columns_of(_flattened(record))
            except NoVector as error:  # settings or notes, beside the evaluations
                self._why_none = str(error)
                return True
            except BadInput:
                pass  # reported in its turn
        self._tables_in_use.add(table)
        return False

    def _columns_of(self, record: dict[str, Any]) -> ColumnRoles:
        return self._columns(tuple(record), tuple(map(type, record.values())))

    def _understand(self, keys: tuple[str, ...], types: tuple[type, ...]) -> ColumnRoles:
        nested = [column for column, kind in enumerate(types) if kind in (list, dict)]
        return ColumnRoles(keys, self._space, self._naming, nested)

    def _object(self, record: dict[str, Any]) -> ImportedRow | None:
        record = _flattened(record)
        try:
            columns = self._columns_of(record)
        except BadInput:
            # A failed evaluation need not have a score.
            status = str(record.get("status", record.get("state", ""))).casefold()
            if SUCCESS.fullmatch(status):
                raise
            self._rows.skip(f"the status is {one_line(status, 60)!r}")
            return None
        self._first_columns = self._first_columns or columns
        return self._rows.record(list(record.values()), columns, bare=False)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """With a key for each member of its object of metrics, in place of that."""
    if record.get("train", 0) is None and record.get("fitness") is not None:  # a single score
        record = {key: value for key, value in record.items() if key not in PAIR}
    for key in ("metrics", "summary"):
        if isinstance(record.get(key), dict):
            record = dict(record)
            record |= {METRIC_PREFIX + name: value for name, value in record.pop(key).items()}
    return record
