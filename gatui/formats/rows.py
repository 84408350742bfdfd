"""Checks the evaluations of a log one by one."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from gatui import limits
from gatui.errors import BadInput, MissingValue, UnknownChoice
from gatui.formats.columns import SUCCESS, ColumnRoles, Naming, Unsettled, listed_titles
from gatui.formats.genes import GeneReader, NotANumber, cells_at, named_columns
from gatui.formats.literals import parse_cell
from gatui.formats.numbers import PLAIN, NumberFormat, folded, is_missing
from gatui.imported import ImportedRow, ImportSource
from gatui.metrics import Metrics
from gatui.settings import Value
from gatui.space import Space, is_number
from gatui.text import counted, one_line

_SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average):?\s*", re.IGNORECASE)
_ACCOUNTANTS_NEGATIVE = re.compile(r"\s*\((?:[\d.]+,\d+|\d{1,3}(?:,\d{3})+\.\d+)\)\s*")


class _Skipped(Exception):
    """Why a row is left out."""


class RowReader:
    """Makes a log's rows, and tells their `source` what it has skipped and what it has used."""

    def __init__(
        self, source: ImportSource, space: Space, naming: Naming, numbers: NumberFormat = PLAIN
    ) -> None:
        self._source = source
        self._space = space
        self._naming = naming
        self._numbers = numbers
        self._genes = GeneReader(space, numbers)
        self._continuous = not space.discrete.any()
        self._roles = lru_cache(256)(partial(ColumnRoles, space, naming))
        self._columns_in_object = lru_cache(256)(self._match_keys)
        #: The keys of the vectors that are objects, each with the gene that it gives, if any.
        self._keys: dict[str, int | None] = {}
        #: By name, whether a column that doesn't count is kept. Its first value decides.
        self._is_kept: dict[str, bool] = dict.fromkeys(naming.known, True)
        self._with_gaps: dict[str, None] = {}
        self._first_columns: ColumnRoles | None = None
        self._score_count: int | None = None
        self._last_generation = -math.inf
        #: Of each evaluation. A row's place is the number of one, from 1.
        self.lines = array("q")

    def rows(
        self, records: Iterable[tuple[int, Any]], header: ColumnRoles | None = None
    ) -> Iterator[ImportedRow]:
        """Of objects, or of a table's cells under its `header`. Each comes with its line."""
        source = self._source
        for line, record in records:
            if self.lines and line == self.lines[-1]:
                source.unit = "item"
            self.lines.append(line)
            try:
                yield self._row(record, header, bare=True) if header else self._object(record)
            except _Skipped as reason:
                source.skip(str(reason), len(self.lines))
            except BadInput as error:
                item = f", item {len(self.lines)}" if source.unit == "item" else ""
                raise BadInput(f"line {line}{item}: {error}") from None
        if columns := header or self._first_columns:
            self._check_genes(columns)
            source.kind = f"{'a table' if header else 'records'} with {self._in_words(columns)}"
        if self._first_columns and self._first_columns.is_export:
            source.kind = "a gatui export"
        for places in source.skipped.values() if source.unit == "line" else ():
            places[:] = [self.lines[place - 1] for place in places]

    def columns_of(self, record: dict[str, Any]) -> ColumnRoles:
        return self._roles(tuple(record), tuple(map(type, record.values())))

    def _object(self, record: dict[str, Any]) -> ImportedRow:
        try:
            columns = self.columns_of(record)
        except BadInput:  # a failed evaluation need not have a score
            _check_outcome("status", str(record.get("status", record.get("state"))), SUCCESS)
            raise
        self._first_columns = self._first_columns or columns
        return self._row(list(record.values()), columns, bare=False)

    def _row(self, cells: Sequence[Any], columns: ColumnRoles, bare: bool) -> ImportedRow:
        if bare and _SUMMARY.fullmatch(cells[0]) and not columns.begins_with_choice:
            raise _Skipped(f"a {folded(cells[0])} row")
        for column, success in columns.outcomes.items():
            _check_outcome(columns.header[column], str(cells[column]), success)
        for column in columns.constraints:
            _check_constraints(cells[column])
        scores = self._scores(cells, columns) if columns.scores else ()
        if columns.vector is None:
            values = self._values(cells_at(cells, columns.genes), bare)
        else:
            values = self._values(_unpacked(cells[columns.vector]), bare=False)
        metrics = self._metrics(cells, columns) if columns.metrics else {}
        if not all(map(math.isfinite, scores)) or not (scores or metrics):
            raise _Skipped("no finite score")
        if self._score_count not in (None, len(scores)):
            raise BadInput(
                f"the vector has {counted(len(scores), 'score')}, and those before it have "
                f"{self._score_count}; complete or remove it"
            )
        self._score_count = len(scores)
        if columns.generation is not None:
            self._join(self._number(cells[columns.generation], "the generation"))
        return ImportedRow(values, scores, metrics, len(self.lines))

    def _values(self, vector: Any, bare: bool) -> list[Value]:
        space = self._space
        if isinstance(vector, dict) and space.named:
            vector = cells_at(list(vector.values()), self._columns_in_object(tuple(vector)))
        # Most of a large log is lists of ordinary floats, which need no look at each gene.
        if self._continuous and isinstance(vector, list) and len(vector) == space.size:
            floats: Any = self._numbers.plain_numbers(vector) if bare else vector
            if floats and set(map(type, floats)) == {float} and math.hypot(*floats) < 1e308:
                return [value + 0.0 for value in floats] if 0.0 in floats else floats
        try:
            return self._genes.checked(vector, bare=bare, bounded=False)
        except UnknownChoice as error:
            raise _Skipped(f"{error.parameter} is not one of the space's choices") from None
        except MissingValue as error:
            why = "" if space.params[error.parameter].when else ", which has no when and no default"
            raise _Skipped(f"the trial has no {error.parameter}{why}") from None

    def _match_keys(self, keys: tuple[str, ...]) -> list[int | None]:
        columns = named_columns(keys, self._naming.titles(self._space.names))
        self._keys = dict.fromkeys(keys) | self._keys
        self._keys |= {keys[c]: gene for gene, c in enumerate(columns) if c is not None}
        return columns

    def _scores(self, cells: Sequence[Any], columns: ColumnRoles) -> tuple[float, ...]:
        places = columns.scores
        if len(places) == 2:
            train = self._number(cells[places[0]], columns.header[places[0]])
            return train, self._number(cells[places[1]], columns.header[places[1]])
        cell = cells[places[0]]
        if not (isinstance(cell, str) and _ACCOUNTANTS_NEGATIVE.fullmatch(cell)):
            cell = _unpacked(cell)
        scores = cell if isinstance(cell, list) else [cell]
        if not 1 <= len(scores) <= 2:
            raise BadInput(
                f"the vector has {counted(len(scores), 'score')}; "
                "follow it with one score, or with train and validation"
            )
        return tuple([self._number(score, columns.header[places[0]]) for score in scores])

    def _metrics(self, cells: Sequence[Any], columns: ColumnRoles) -> Metrics:
        """The finite ones. Only a column that counts can refuse the file."""
        metrics = {}
        for name, column in columns.metrics.items():
            if name in columns.counting:
                metrics[name] = self._number(cells[column], columns.header[column])
                if not math.isfinite(metrics[name]):
                    raise _Skipped(f"no finite {one_line(name, 40)}")
            elif self._is_kept.get(name, True):
                value = self._other_metric(name, cells[column])
                if math.isfinite(value) and name not in self._is_kept:
                    has_room = sum(self._is_kept.values()) < limits.IMPORTED_METRICS
                    self._is_kept[name] = has_room or columns.is_export
                if math.isfinite(value) and self._is_kept[name]:
                    metrics[name] = value
        return metrics

    def _other_metric(self, name: str, cell: Any) -> float:
        with suppress(BadInput):
            if not (isinstance(cell, str) and "_" in cell):  # Python would read an id 1_0 as ten
                return self._number(cell, name)
        if self._is_kept.setdefault(name, False):
            self._with_gaps[name] = None
        return math.nan

    def _number(self, cell: Any, label: str) -> float:
        """NaN where the cell says that there is none."""
        number = self._numbers.number(cell) if isinstance(cell, str) else cell
        if isinstance(number, float):
            return number
        if is_number(number) and abs(number) < 1e308:
            return float(number)
        if cell is None or (isinstance(cell, str) and is_missing(cell)):
            return math.nan
        raise NotANumber(one_line(label, 40), cell)

    def _join(self, generation: float) -> None:
        if generation > self._last_generation:
            self._last_generation = generation
            self._source.population.clear()
        if generation == self._last_generation:
            self._source.population.append(len(self.lines))

    def _check_genes(self, columns: ColumnRoles) -> None:
        """A parameter that no object has given is misnamed, and not inactive or at its default."""
        given = {gene for gene, column in enumerate(columns.genes) if column is not None}
        given = given or {gene for gene in self._keys.values() if gene is not None}
        titles = columns.header if columns.genes else self._keys
        named = self._naming.columns
        for gene, name in enumerate(self._space.names if titles else ()):
            if gene not in given and (gene not in self._space.optional or name in named):
                raise Unsettled(f"no column is named {named.get(name, name)}", titles, [name])

    def _in_words(self, columns: ColumnRoles) -> str:
        roles: dict[str, Sequence[int | None]] = {"values": columns.genes or [columns.vector]}
        roles |= {one_line(name, 40): [column] for name, column in columns.counting.items()}
        others = {n: c for n, c in columns.metrics.items() if n not in columns.counting}
        roles["other metrics"] = [c for n, c in others.items() if self._is_kept.get(n)]
        roles["generations"] = [columns.generation]
        roles["outcomes"] = [*columns.outcomes, *columns.constraints]
        parts = []
        unused = {} if columns.is_export else dict(enumerate(columns.header))
        for role, places in roles.items():
            titles = [columns.header[column] for column in places if column is not None]
            unused = {column: title for column, title in unused.items() if column not in places}
            parts += [f"{role} from {listed_titles(titles)}"] if titles else []
        if columns.scores:
            parts.append(f"{'higher' if self._naming.maximize else 'lower'} is better")
        if self._with_gaps:
            parts.append(f"leaving out what is no clear number in {listed_titles(self._with_gaps)}")
        keys = [key for key, gene in self._keys.items() if gene is None]
        if left_out := listed_titles([*keys, *unused.values()]):
            parts.append(f"not using {left_out}")
        return "; ".join(parts)


@lru_cache(64)
def _check_outcome(title: str, cell: str, success: str) -> None:
    text = folded(cell)
    if not re.fullmatch(success, text):
        what = "the status" if folded(title) in ("status", "state") else one_line(title, 40)
        raise _Skipped(f"{what} is {one_line(text, 60)!r}")


def _check_constraints(cell: Any) -> None:
    """Optuna's: a number or a tuple, each at most 0."""
    cell = _unpacked(cell)
    for value in cell if isinstance(cell, list) else [cell]:
        number = PLAIN.number(str(value).replace(",", "."))
        if value not in (None, "") and (number is None or not number <= 0):
            raise _Skipped("the trial breaks a constraint")


def _unpacked(cell: Any) -> Any:
    return parse_cell(cell) if isinstance(cell, str) and re.search(r"[\[({=]", cell) else cell
