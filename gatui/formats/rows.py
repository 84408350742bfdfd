"""Checks the evaluations of a log one by one."""

import math
import re
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gatui import limits
from gatui.errors import BadInput, MissingValue, UnknownChoice
from gatui.formats.columns import ColumnRoles, Naming, Unsettled, listed_titles
from gatui.formats.genes import GeneReader, cells_at, named_columns, not_a_number
from gatui.formats.literals import parse_cell
from gatui.formats.numbers import PLAIN, NumberFormat, folded, is_missing
from gatui.imported import ImportedRow, ImportSource
from gatui.metrics import PAIR, SINGLE, Metrics
from gatui.settings import Value
from gatui.space import Space, is_number
from gatui.text import counted, one_line

_ACCOUNTANTS_NEGATIVE = re.compile(r"\s*\((?:[\d.]+,\d+|\d{1,3}(?:,\d{3})+\.\d+)\)\s*")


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
        self._gene_titles = [naming.columns.get(name, name) for name in space.names]
        self._columns_in_object = lru_cache(256)(self._match_keys)
        #: The keys of the vectors that are objects, each with the gene that it gives, if any.
        self._keys: dict[str, int | None] = {}
        #: By name, whether a column that doesn't count is kept. Its first value decides.
        self._is_kept: dict[str, bool] = {}
        self._with_gaps: dict[str, None] = {}
        self._metric_names = set(naming.known)
        self._score_count: int | None = None
        self._last_generation = -math.inf
        #: Of each evaluation. Until `finish`, a place is the number of one, from 1.
        self.lines = array("q")
        self._lines_are_shared = False

    @property
    def place(self) -> str:
        item = f", item {len(self.lines)}" if self._lines_are_shared else ""
        return f"line {self.lines[-1]}{item}"

    def begin(self, line: int) -> None:
        """Moves on to the next evaluation, which starts on this line."""
        self._lines_are_shared |= bool(self.lines) and line == self.lines[-1]
        self.lines.append(line)

    def skip(self, reason: str) -> None:
        self._source.skip(reason, len(self.lines))

    def record(self, cells: Sequence[Any], columns: ColumnRoles, bare: bool) -> ImportedRow | None:
        """A table's row, whose cells are `bare` text, or an object's values. None if skipped."""
        if reason := _why_failed(cells, columns):
            self.skip(reason)
            return None
        if columns.vector is None:
            values = self._values(cells_at(cells, columns.genes), bare)
        else:
            values = self._values(_unpacked(cells[columns.vector]), bare=False)
        if values is None:
            return None
        scores = self._scores(cells, columns) if columns.scores else ()
        has_metrics = len(columns.metrics) > len(columns.scores)
        metrics = self._metrics(cells, columns) if has_metrics else {}
        for name in columns.required:
            if name not in metrics and columns.metrics[name] not in columns.scores:
                self.skip(f"no finite {one_line(name, 40)}")
                return None
        generation = None if columns.generation is None else cells[columns.generation]
        return self._row(values, scores, metrics, generation)

    def printed(self, vector: Any, scores: Sequence[Any], generation: Any) -> ImportedRow | None:
        """Like `record`, for parts that have no names."""
        numbers = self._one_or_two(scores, "the score")
        values = self._values(vector, bare=False)
        return None if values is None else self._row(values, numbers, {}, generation)

    def _one_or_two(self, scores: Sequence[Any], label: str) -> tuple[float, ...]:
        if not 1 <= len(scores) <= 2:
            raise BadInput(
                f"the vector has {counted(len(scores), 'score')}; "
                "follow it with one score, or with train and validation"
            )
        return tuple([self._number(score, label) for score in scores])

    def _row(
        self, values: list[Value], scores: tuple[float, ...], metrics: Metrics, generation: Any
    ) -> ImportedRow | None:
        if not all(map(math.isfinite, scores)) or not (scores or metrics):
            self.skip("no finite score")
            return None
        if self._score_count not in (None, len(scores)):
            raise BadInput(
                f"the vector has {counted(len(scores), 'score')}, and those before it have "
                f"{self._score_count}; complete or remove it"
            )
        self._score_count = len(scores)
        if generation is not None:
            self._join(self._number(generation, "the generation"))
        return ImportedRow(values, scores, metrics, len(self.lines))

    def _number(self, cell: Any, label: str) -> float:
        """NaN where the cell says that there is none."""
        if isinstance(cell, float):
            return cell
        if isinstance(cell, str):
            number = self._numbers.number(cell)
            if number is not None:
                return number
            if is_missing(cell):
                return math.nan
        elif cell is None:
            return math.nan
        elif is_number(cell) and abs(cell) < 1e308:
            return float(cell)
        raise not_a_number(one_line(label, 40), cell)

    def finish(self, kind: str, columns: ColumnRoles | None) -> None:
        source = self._source
        self._check_genes(columns)
        source.kind = f"{kind} with {self._in_words(columns)}" if columns else kind
        source.unit = "item" if self._lines_are_shared else "line"
        for places in () if self._lines_are_shared else source.skipped.values():
            places[:] = [self.lines[place - 1] for place in places]

    def _check_genes(self, columns: ColumnRoles | None) -> None:
        """A parameter that no object has given is misnamed, and not inactive or at its default."""
        space = self._space
        if columns and columns.genes:
            given = {gene for gene, column in enumerate(columns.genes) if column is not None}
            titles = [*columns.header]
        else:
            given = {gene for gene in self._keys.values() if gene is not None}
            titles = [*self._keys]
        for gene, name in enumerate(space.names if titles else ()):
            if gene not in given and (gene not in space.optional or name in self._naming.columns):
                raise Unsettled(f"no column is named {self._gene_titles[gene]}", titles, [name])

    def _in_words(self, columns: ColumnRoles) -> str:
        names = PAIR if len(columns.scores) == 2 else SINGLE
        counting = dict(zip(names, columns.scores, strict=False))
        counting |= {name: columns.metrics[name] for name in columns.required}
        roles: dict[str, Sequence[int | None]] = {"values": columns.genes or [columns.vector]}
        roles |= {one_line(name, 40): [column] for name, column in counting.items()}
        roles["other metrics"] = [c for n, c in columns.metrics.items() if self._is_kept.get(n)]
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
        if others := listed_titles([*keys, *unused.values()]):
            parts.append(f"not using {others}")
        return "; ".join(parts)

    def _scores(self, cells: Sequence[Any], columns: ColumnRoles) -> tuple[float, ...]:
        places = columns.scores
        if len(places) == 2:
            train = self._number(cells[places[0]], columns.header[places[0]])
            return train, self._number(cells[places[1]], columns.header[places[1]])
        cell = cells[places[0]]
        if not (isinstance(cell, str) and _ACCOUNTANTS_NEGATIVE.fullmatch(cell)):
            cell = _unpacked(cell)
        return self._one_or_two(
            cell if isinstance(cell, list) else [cell], columns.header[places[0]]
        )

    def _metrics(self, cells: Sequence[Any], columns: ColumnRoles) -> Metrics:
        """The finite ones. Only a column that counts can refuse the file."""
        metrics = {}
        for name, column in columns.metrics.items():
            if column in columns.scores:
                continue
            if name in columns.required:
                value = self._number(cells[column], columns.header[column])
            else:
                value = self._other_metric(name, cells[column], columns)
            if math.isfinite(value):
                metrics[name] = value
        return metrics

    def _other_metric(self, name: str, cell: Any, columns: ColumnRoles) -> float:
        is_kept = self._is_kept.get(name)
        if is_kept is False:
            return math.nan
        try:
            if isinstance(cell, str) and "_" in cell:  # Python would read an id 1_0 as ten
                raise not_a_number(name, cell)
            value = self._number(cell, name)
        except BadInput:
            if self._is_kept.setdefault(name, False):
                self._with_gaps[name] = None
            return math.nan
        if is_kept is None and math.isfinite(value):
            has_room = len(self._metric_names) < limits.IMPORTED_METRICS or columns.is_export
            self._is_kept[name] = has_room or name in self._naming.known
            self._metric_names.add(name)
        return value if self._is_kept.get(name) else math.nan

    def _values(self, vector: Any, bare: bool) -> list[Value] | None:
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
            self.skip(f"{error.parameter} is not one of the space's choices")
        except MissingValue as error:
            why = "" if space.params[error.parameter].when else ", which has no when and no default"
            self.skip(f"the trial has no {error.parameter}{why}")
        return None

    def _match_keys(self, keys: tuple[str, ...]) -> list[int | None]:
        columns = named_columns(keys, self._gene_titles)
        self._keys = dict.fromkeys(keys) | self._keys
        self._keys |= {keys[c]: gene for gene, c in enumerate(columns) if c is not None}
        return columns

    def _join(self, generation: float) -> None:
        if generation > self._last_generation:
            self._last_generation = generation
            self._source.population.clear()
        if generation == self._last_generation:
            self._source.population.append(len(self.lines))


def _why_failed(cells: Sequence[Any], columns: ColumnRoles) -> str | None:
    for column, success in columns.outcomes.items():
        text = folded(str(cells[column]))
        if not success.fullmatch(text):
            title = one_line(columns.header[column], 40)
            is_status = title.lower() in ("status", "state")
            return f"{'the status' if is_status else title} is {one_line(text, 60)!r}"
    for column in columns.constraints:  # Optuna's: a number or a tuple, each at most 0
        cell = _unpacked(cells[column])
        for value in cell if isinstance(cell, list) else [cell]:
            number = PLAIN.number(str(value).replace(",", "."))
            if value not in (None, "") and (number is None or not number <= 0):
                return "the trial breaks a constraint"
    return None


def _unpacked(cell: Any) -> Any:
    return parse_cell(cell) if isinstance(cell, str) and re.search(r"[\[({=]", cell) else cell
