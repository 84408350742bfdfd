"""Logs of lists and objects: JSON, JSON Lines, our own exports and what a script printed."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from gatui.errors import BadInput
from gatui.formats.columns import GENERATION, ColumnRoles, NoVector
from gatui.formats.genes import METRIC_PREFIX, names_a_vector, simplified
from gatui.formats.literals import Labelled, LineError, Parser, parse_cell
from gatui.formats.numbers import PLAIN, quoted
from gatui.formats.outcomes import failure
from gatui.formats.rows import ParsedLog, RowCollector
from gatui.formats.scores import SessionMetrics
from gatui.metrics import PAIR, SINGLE
from gatui.space import Space

_NOT_EVALUATIONS = ("submissions", "events", "curves", "stops")


def read_records(
    text: str, space: Space, session: SessionMetrics, advance: Callable[[int], None]
) -> ParsedLog:
    """`advance` hears how many characters have been read."""
    parser = Parser(text)
    reader = _RecordReader(space, session)
    for line, record in reader.evaluations(parser.records()):
        reader.rows.begin(line)
        try:
            reader.add(record)
        except BadInput as error:
            raise BadInput(f"{reader.rows.place}: {error}") from None
        advance(parser.position)
    return reader.finished()


class _PrintedEvaluation:
    """An evaluation whose parts stand one after another: a vector, then scores or labels."""

    def __init__(self, line: int, generation: Any) -> None:
        self.line = line
        self.generation = generation
        self.vector: Any = None
        self.scores: list[Any] = []
        self.labelled: dict[str, Any] = {}


class _RecordReader:
    """Turns the parser's values into rows."""

    def __init__(self, space: Space, session: SessionMetrics) -> None:
        self.rows = RowCollector(space)
        self._session = session
        self._space = space
        self._columns = lru_cache(256)(self._understand)
        self._is_vector = lru_cache(64)(partial(names_a_vector, space=space))
        self._first_columns: ColumnRoles | None = None
        self._tables_in_use: set[str] = set()
        self._why_none = "check that it is the right file"
        self._exported = False
        self._index_by_id: dict[object, int] = {}
        self._last_population: list[Any] = []

    def evaluations(
        self, records: Iterator[tuple[int, str | None, Any]]
    ) -> Iterator[tuple[int, dict[str, Any] | _PrintedEvaluation]]:
        """Joins the parts of each evaluation, and sets aside what is not one."""
        printed = None
        generation = None
        for line, table, part in records:
            if table and self._set_aside(table.lower(), part):
                continue
            if (
                not table
                and isinstance(part, dict)
                and all(c == [] or c == {} for c in part.values())
            ):
                continue  # an empty export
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
            if printed and _continues(printed, part):
                _extend(printed, part)
                continue
            if printed:
                yield printed.line, printed
                printed = None
            if isinstance(part, dict) and not self._is_vector(tuple(part)):
                yield line, part
                continue
            printed = _PrintedEvaluation(line, generation)
            if isinstance(part, Labelled):
                _extend(printed, part)
            elif isinstance(part, list) and part and isinstance(part[0], list | dict):
                printed.vector = part[0]
                for score in part[1:]:
                    _extend(printed, score)
                yield line, printed
                printed = None
            elif isinstance(part, list | dict):
                printed.vector = part
            else:
                raise LineError(line, f"{quoted(part)} belongs to no vector; remove it")
        if printed:
            yield printed.line, printed

    def add(self, record: dict[str, Any] | _PrintedEvaluation) -> None:
        if isinstance(record, dict):
            self._add_object(record)
        elif record.labelled and not record.scores:
            vector = {} if record.vector is None else {"vector": record.vector}
            generation = {} if record.generation is None else {"generation": record.generation}
            self._add_object(record.labelled | vector | generation)
        elif record.labelled:
            labels = quoted(", ".join(record.labelled))
            raise BadInput(f"some numbers have no name, beside {labels}; name them all, or none")
        else:
            scores = tuple(self.rows.score(score, "the score") for score in record.scores)
            self.rows.add(record.vector, scores, record.generation)

    def finished(self) -> ParsedLog:
        if not self.rows.count:
            raise BadInput(f"there are no evaluations in it; {self._why_none}")
        if self._exported:
            found = (self._index_by_id.get(_id(member)) for member in self._last_population)
            return self.rows.finished("a gatui export", [i for i in found if i is not None])
        if self._first_columns:
            return self.rows.finished(f"records with {self._first_columns}")
        return self.rows.finished("vectors, each followed by its scores")

    def _set_aside(self, table: str, record: Any) -> bool:
        if table == "generations" and isinstance(record, dict):
            members = {name.lower(): value for name, value in record.items()}.get("population")
            if isinstance(members, list) and not any(isinstance(m, list | dict) for m in members):
                self._exported = True
                self._last_population = members
                return True
        if table in _NOT_EVALUATIONS:
            return True
        if table not in self._tables_in_use and isinstance(record, dict):
            try:
                self._columns_of(self._flattened(record))
            except NoVector as error:  # settings or notes, beside the evaluations
                self._why_none = str(error)
                return True
            except BadInput:
                pass  # reported in its turn
        self._tables_in_use.add(table)
        return False

    def _flattened(self, record: dict[str, Any]) -> dict[str, Any]:
        """With a key for each member of `metrics`, unless its other keys say the same."""
        metrics = record.get("metrics")
        if not isinstance(metrics, dict):
            return record
        if "fitness" in record and tuple(metrics) in (SINGLE, PAIR) and not self._session.are_named:
            return record
        return record | {METRIC_PREFIX + name: value for name, value in metrics.items()}

    def _columns_of(self, record: dict[str, Any]) -> ColumnRoles:
        return self._columns(tuple(record), tuple(map(type, record.values())))

    def _understand(self, keys: tuple[str, ...], types: tuple[type, ...]) -> ColumnRoles:
        nested = [column for column, kind in enumerate(types) if kind in (list, dict)]
        return ColumnRoles(keys, self._space, self._session, nested)

    def _add_object(self, record: dict[str, Any]) -> None:
        record = self._flattened(record)
        cells = list(record.values())
        try:
            columns = self._columns_of(record)
        except BadInput:
            # A failed evaluation need not have a score.
            reason = failure(record.get("status", record.get("state")))
            if not reason:
                raise
            self.rows.skip(reason)
            return
        self._first_columns = self._first_columns or columns
        self._exported |= "origin" in record and "values" in record and "status" in record
        index = self.rows.add_record(cells, columns, bare=False)
        if index is not None and columns.id is not None:
            self._index_by_id[_id(cells[columns.id])] = index


def _id(value: Any) -> object:
    return value if isinstance(value, int | float) else PLAIN.meaning(str(value))


def _continues(printed: _PrintedEvaluation, part: Any) -> bool:
    if isinstance(part, Labelled):
        return part.name not in printed.labelled
    if isinstance(part, list | dict):
        return not printed.scores and not printed.labelled and 0 < len(part) <= 2
    return printed.vector is not None


def _extend(printed: _PrintedEvaluation, part: Any) -> None:
    if isinstance(part, Labelled):
        printed.labelled[part.name] = part.value
    elif isinstance(part, dict):
        printed.labelled |= part
    else:
        printed.scores += part if isinstance(part, list) else [part]
