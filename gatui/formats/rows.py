"""Checks the evaluations of a log one by one, and keeps those that count."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from gatui.errors import BadInput
from gatui.formats.columns import ColumnRoles
from gatui.formats.genes import GeneReader, MissingValue, UnknownChoice, cells_at, not_a_number
from gatui.formats.literals import parse_cell
from gatui.formats.numbers import PLAIN, NumberFormat, is_missing, looks_numeric, quoted
from gatui.metrics import Metrics
from gatui.settings import Value
from gatui.space import Space, choice_key, is_number
from gatui.text import counted, one_line

_ACCOUNTANTS_NEGATIVE = re.compile(r"\s*\((?:[\d.]+,\d+|\d{1,3}(?:,\d{3})+\.\d+)\)\s*")

Scores = tuple[float, ...] | Metrics


class LogRow(Struct, gc=False):
    """One evaluation of a log."""

    values: list[Value]
    #: One score, train and validation, or named metrics.
    scores: Scores


class ParsedLog(Struct):
    """What a log holds, and what was left out of it."""

    rows: list[LogRow]
    #: The last generation, as indices into `rows`. Empty if the log has no generations.
    population: list[int]
    #: For each reason, where the rows are that it left out.
    skipped: dict[str, list[int]]
    #: What the file was taken for, in words.
    kind: str
    #: What the numbers in `skipped` count: "line", or "item" where several share a line.
    unit: str = "line"


class RowCollector:
    """Gathers a log's rows, without repeats, and notes why the others are skipped."""

    def __init__(self, space: Space, number_format: NumberFormat = PLAIN) -> None:
        self._space = space
        self._number_format = number_format
        self._genes = GeneReader(space, number_format)
        self._needs_keys = any(isinstance(c, bool | list) for cs in space.choices for c in cs)
        self._continuous = not space.discrete.any()
        self._rows: list[LogRow] = []
        self._index_by_values: dict[tuple[object, ...], int] = {}
        self._skipped: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._last_generation = -math.inf
        self._population: list[int] = []
        self._line = 0
        self.count = 0
        self._lines_are_shared = False

    @property
    def place(self) -> str:
        return f"line {self._line}" + (f", item {self.count}" if self._lines_are_shared else "")

    def begin(self, line: int) -> None:
        """Moves on to the next evaluation, which starts on this line."""
        self._lines_are_shared |= line == self._line
        self._line = line
        self.count += 1

    def skip(self, reason: str) -> None:
        self._skipped[reason].append((self._line, self.count))

    def add_record(self, cells: Sequence[Any], columns: ColumnRoles, *, bare: bool) -> int | None:
        """Like `add`, for a table's row, whose cells are `bare` text, or an object's values."""
        for column, check in columns.checks.items():
            reason = check(cells[column])
            if reason:
                self.skip(reason)
                return None
        if columns.vector is None:
            vector = cells_at(cells, columns.genes)
        else:
            vector = _unpacked(cells[columns.vector])
            bare = False
        if columns.optuna and bare:
            for gene, cell in enumerate(vector):
                is_needed = gene not in self._space.optional
                if not cell and is_needed and None not in self._space.choices[gene]:
                    self.skip(f"the trial has no {self._space.label(gene)}")
                    return None
        generation = None if columns.generation is None else cells[columns.generation]
        if not columns.scores.metrics:
            return self.add(vector, self._scores(cells, columns), generation, bare=bare)
        metrics = self._metrics(cells, columns)
        missing = [name for name in columns.scores.required if name not in metrics]
        if missing or not metrics:
            self.skip(f"no finite {one_line(missing[0], 40) if missing else 'metric'}")
            return None
        return self.add(vector, metrics, generation, bare=bare)

    def add(
        self, vector: Any, scores: Scores, generation: Any = None, *, bare: bool = False
    ) -> int | None:
        """The index of the row that holds this vector, or None if it is skipped."""
        if isinstance(scores, tuple) and not 1 <= len(scores) <= 2:
            raise BadInput(
                f"the vector has {_described(scores)}; "
                "follow it with one score, or with train and validation"
            )
        try:
            values = self._checked(vector, bare)
        except UnknownChoice as error:
            self.skip(f"{error.name} is not one of the space's choices")
            return None
        except MissingValue as error:
            self.skip(f"the trial has no {error.name}")
            return None
        if isinstance(scores, tuple) and not all(map(math.isfinite, scores)):
            self.skip("no finite score")
            return None
        if self._rows and _shape(scores) != _shape(self._rows[0].scores):
            raise BadInput(
                f"the vector has {_described(scores)}, and those before it have "
                f"{_described(self._rows[0].scores)}; complete or remove it"
            )
        key = tuple(map(choice_key, values) if self._needs_keys else values)
        index = self._index_by_values.setdefault(key, len(self._rows))
        if index == len(self._rows):
            self._rows.append(LogRow(values, scores))
        elif self._rows[index].scores == scores:
            self.skip("repeats an earlier row")
        else:
            self.skip("repeats an earlier vector, with another score")
        if generation is not None:
            self._join(generation, index)
        return index

    def score(self, cell: Any, label: str) -> float:
        """NaN where the cell says that there is none."""
        if isinstance(cell, str):
            number = self._number_format.number(cell)
            if number is not None:
                return number
            if is_missing(cell):
                return math.nan
        elif cell is None:
            return math.nan
        elif isinstance(cell, float) or (is_number(cell) and abs(cell) < 1e308):
            return float(cell)
        raise not_a_number(label, cell)

    def finished(self, kind: str, population: list[int] | None = None) -> ParsedLog:
        by_item = self._lines_are_shared
        skipped = {}
        for reason, places in self._skipped.items():
            skipped[reason] = [item if by_item else line for line, item in places]
        return ParsedLog(
            self._rows,
            list(dict.fromkeys(self._population if population is None else population)),
            skipped,
            kind,
            "item" if by_item else "line",
        )

    def _scores(self, cells: Sequence[Any], columns: ColumnRoles) -> tuple[float, ...]:
        pair = columns.scores.pair
        single = columns.scores.score
        scores = [self.score(cells[column], columns.labels[column]) for column in pair]
        if single is None or (pair and cells[pair[0]] not in (None, "")):
            return tuple(scores)
        follows_pairs = self._rows and _shape(self._rows[0].scores) == 2
        if pair and (follows_pairs or cells[pair[1]] not in (None, "")):
            return tuple(scores)
        cell = cells[single]
        if not (isinstance(cell, str) and _ACCOUNTANTS_NEGATIVE.fullmatch(cell)):
            cell = _unpacked(cell)
        label = columns.labels[single]
        if isinstance(cell, list):
            return tuple(self.score(score, label) for score in cell)
        return (self.score(cell, label),)

    def _metrics(self, cells: Sequence[Any], columns: ColumnRoles) -> Metrics:
        """The finite ones."""
        metrics = {}
        for name, column in columns.scores.metrics.items():
            cell = cells[column]
            is_optional = name not in columns.scores.required
            if is_optional and isinstance(cell, str) and not looks_numeric(cell):
                continue  # such as a remark that was added to an export
            value = self.score(cell, columns.labels[column])
            if math.isfinite(value):
                metrics[name] = value
        return metrics

    def _checked(self, vector: Any, bare: bool) -> list[Value]:
        # Most of a large log is lists of ordinary floats, which need no look at each gene.
        if self._continuous and isinstance(vector, list) and len(vector) == self._space.size:
            floats: list[Any] = list(map(self._number_format.number, vector)) if bare else vector
            if set(map(type, floats)) == {float} and sum(map(abs, floats)) < 1e308:
                return [value + 0.0 for value in floats]
        return self._space.checked(self._genes.values(vector, bare=bare), bounded=False)

    def _join(self, generation: Any, index: int) -> None:
        try:
            number = self.score(generation, "the generation")
        except BadInput:
            raise BadInput(f"the generation is {quoted(generation)}; make it a number") from None
        if number > self._last_generation:
            self._last_generation = number
            self._population = []
        if number == self._last_generation:
            self._population.append(index)


def _shape(scores: Scores) -> int:
    """All rows of a log have the same. Named metrics may differ in number."""
    return len(scores) if isinstance(scores, tuple) else 0


def _described(scores: Scores) -> str:
    return counted(len(scores), "score") if isinstance(scores, tuple) else "named metrics"


def _unpacked(cell: Any) -> Any:
    return parse_cell(cell) if isinstance(cell, str) and re.search(r"[\[({=]", cell) else cell
