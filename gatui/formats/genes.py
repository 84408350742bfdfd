"""From names and cells in a file to the genes of a space and their values."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gatui.errors import BadInput
from gatui.formats.literals import Word, parse_cell
from gatui.formats.numbers import PLAIN, NumberFormat, folded, is_missing, looks_numeric, quoted
from gatui.settings import INACTIVE, Value
from gatui.settings.values import NONE_IN_TOML
from gatui.space import Space, choice_key
from gatui.text import counted, one_line

#: Before a cell's text, tells a spreadsheet and us that it is no number and no formula.
TEXT_MARK = "'"
#: Before a parameter's name, in Optuna's tables and where ours must keep it apart.
PARAMETER_PREFIX = "params_"
#: Before a metric's name, where our tables must keep it apart.
METRIC_PREFIX = "metrics_"

_NUMBERED = re.compile(r"(\D*)(\d{1,4})")


class WrongValue(BadInput):
    """A value that its gene or score cannot have."""

    def __init__(self, message: str, value: object) -> None:
        super().__init__(message)
        #: Known for unquoted text. A vector may span many lines.
        self.line = value.line if isinstance(value, Word) else None


class UnknownChoice(WrongValue):
    """A value that is not among its parameter's choices."""

    def __init__(self, name: str, value: object, choices: Sequence[Value]) -> None:
        allowed = one_line(", ".join(map(repr, choices)), 100)
        super().__init__(f"{name} is {quoted(value)}, not one of {allowed}", value)
        self.name = name


class MissingValue(WrongValue):
    """A parameter whose condition holds has no value."""

    def __init__(self, name: str, value: object) -> None:
        super().__init__(f"no value for {name}, whose condition holds", value)
        self.name = name


def simplified(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", folded(name))


def named_columns(header: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each name's column, None where it has none. The closest spelling wins."""
    exact = defaultdict(list)
    loose = defaultdict(list)
    for column, title in enumerate(header):
        exact[title].append(column)
        loose[simplified(title)].append(column)
    prefixed = [PARAMETER_PREFIX + name for name in names]
    columns: list[int | None] = []
    for name, long in zip(names, prefixed, strict=True):
        found = exact[long] or exact[name] or loose[simplified(long)] or loose[simplified(name)]
        if len(found) > 1:
            raise BadInput(f"{len(found)} columns are named {quoted(name)}; keep one")
        columns.append(found[0] if found else None)
    # Where both C and c are parameters, one column cannot stand for the two.
    uses = Counter(columns)
    for place, match in enumerate(columns):
        is_shared = match is not None and uses[match] > 1
        if is_shared and match not in exact[names[place]] + exact[prefixed[place]]:
            columns[place] = None
    return columns


def numbered_columns(header: Sequence[str], size: int | None) -> list[int] | None:
    """The columns of a series such as w0, w1, … or x1, x2, …, in the order of their numbers."""
    series = defaultdict(list)
    for column, title in enumerate(header):
        match = _NUMBERED.fullmatch(simplified(title))
        if match and not (looks_numeric(title) and not title.strip().isdigit()):
            series[match[1]].append((int(match[2]), column))
    series.pop("values", None)  # Optuna's objectives
    series.pop("unnamed", None)  # a pandas index that was read back
    found = []
    for members in series.values():
        numbers, columns = zip(*sorted(members), strict=True)
        count = len(numbers)
        if numbers in (tuple(range(count)), tuple(range(1, count + 1))):
            found.append(list(columns))
    found = [columns for columns in found if len(columns) == (size or max(2, len(columns)))]
    return found[0] if len(found) == 1 else None


def gene_columns(header: Sequence[str], space: Space) -> list[int | None] | None:
    """The column of each gene, if the header names all that need one. None for the others."""
    columns = named_columns(header, space.names)
    unnamed = {gene for gene, column in enumerate(columns) if column is None}
    if space.named:
        return columns if unnamed <= space.optional and len(unnamed) < space.size else None
    if not unnamed and named_columns(header, [f"w{space.size}"]) == [None]:
        return columns
    numbered = numbered_columns(header, space.size)
    return None if numbered is None else [*numbered]


def names_a_vector(names: Sequence[str], space: Space) -> bool:
    """Whether these are the names of one vector's genes, and no others."""
    if len(names) > space.size:
        return False
    columns = gene_columns(names, space)
    return columns is not None and len(names) == len(columns) - columns.count(None)


def not_a_number(label: str, value: object) -> WrongValue:
    why = f"{label} is {quoted(value)}, not a number; write it like -1.25e-07"
    if value in ("...", "…"):
        why = "'...' stands for values that were left out; print the vector's .tolist()"
    elif isinstance(value, str) and not value.strip():
        why = f"{label} is empty; fill it in"
    return WrongValue(why, value)


def untyped(
    value: Any, label: str, number_format: NumberFormat = PLAIN, *, named: bool = False
) -> Value:
    """What a value says when there is no space to ask."""
    meant: Value = number_format.meaning(value) if isinstance(value, Word) else value
    if isinstance(meant, str) and isinstance(value, Word):
        if not (meant[:1].isalpha() or (named and meant)):
            raise not_a_number(label, value)
        return str(meant)
    is_scalar = meant is None or isinstance(meant, float | int | str)
    if not is_scalar or (isinstance(meant, float) and not math.isfinite(meant)):
        raise not_a_number(label, value)
    return meant


class GeneReader:
    """Reads values for the genes of one space."""

    def __init__(self, space: Space, number_format: NumberFormat = PLAIN) -> None:
        self.space = space
        self._number_format = number_format
        self._choices = [{choice_key(c) for c in choices} for choices in space.choices]
        self._has_optional_genes = bool(space.optional)
        self._by_folded_text: list[dict[str, list[str]]] = []
        for choices in space.choices:
            texts: dict[str, list[str]] = {}
            self._by_folded_text.append(texts)
            for choice in choices:
                if isinstance(choice, str):
                    texts.setdefault(folded(choice), []).append(choice)

    def values(self, given: Any, *, bare: bool = False) -> list[Any]:
        """A list or an object as one value for each gene. `bare` text had no quotes."""
        if self._has_optional_genes:
            return self._where_active(self._in_order(given), bare)
        return [self._value(gene, value, bare) for gene, value in enumerate(self._in_order(given))]

    def is_one_vector(self, given: Any) -> bool:
        """Of a list or an object whose members may be choices that are lists."""
        if not self.space.has_lists:
            return False
        if isinstance(given, dict):
            return bool(gene_columns(list(given), self.space))
        try:
            self.space.checked(self.values(given), bounded=False)
        except BadInput:
            return False
        return True

    def _value(self, gene: int, given: Any, bare: bool) -> Any:
        if self._choices[gene]:
            return self._choice(gene, given, bare or isinstance(given, Word))
        return self._number(gene, given) if isinstance(given, str) else given

    def _where_active(self, cells: list[Any], bare: bool) -> list[Any]:
        """The cell of an inactive parameter may hold anything."""
        space = self.space
        values: list[Any] = [INACTIVE] * space.size
        row = [math.nan] * space.size
        for gene in space.conditions.order:
            if not space.conditions.holds(gene, row):
                continue
            if gene in space.optional and self._gives_nothing(gene, cells[gene]):
                values[gene] = space.defaults[gene]
                if values[gene] == INACTIVE:
                    raise MissingValue(space.label(gene), cells[gene])
            else:
                values[gene] = self._value(gene, cells[gene], bare)
            row[gene] = space.gene_of(gene, values[gene])
        return values

    def _gives_nothing(self, gene: int, cell: Any) -> bool:
        """Tables spell None as they spell no value, so a choice comes first."""
        if cell in (INACTIVE, {}):
            return True
        if not _is_blank(cell):
            return False
        is_choice = isinstance(cell, str) and folded(cell) in self._by_folded_text[gene]
        return not (is_choice or choice_key(None) in self._choices[gene])

    def _in_order(self, given: Any) -> list[Any]:
        space = self.space
        if isinstance(given, dict):
            if tuple(given) == space.names:
                return list(given.values())
            values = list(given.values())
            columns = gene_columns(list(given), space)
            if columns is None or len(values) > len(columns) - columns.count(None):
                space.checked(given, bounded=False)  # names what is missing or unknown
            return cells_at(values, columns or ())
        if not isinstance(given, list):
            raise BadInput(f"{quoted(given)} is not a vector; write it like [0.1, 2, 3e-4]")
        if len(given) == space.size:
            return given
        left_out = range(len(given), space.size)
        if len(given) > space.size or not space.optional.issuperset(left_out):
            raise BadInput(f"it has {counted(len(given), 'value')}, and the space has {space.size}")
        return given + [INACTIVE] * len(left_out)

    def _number(self, gene: int, given: str) -> float:
        number = self._number_format.number(given)
        if number is None:
            raise not_a_number(self.space.label(gene), given)
        return number

    def _choice(self, gene: int, given: Any, bare: bool) -> Any:
        choices = self._choices[gene]
        readings: list[Value] = [given if isinstance(given, str) else self._without_words(given)]
        if isinstance(given, str):
            meant = self._number_format.meaning(given)
            readings = [meant, given] if bare and not isinstance(meant, str) else [given, meant]
            if bare and given.startswith(TEXT_MARK):
                readings.insert(0, given[1:])
            if self.space.has_lists and given.lstrip().startswith(("[", "(")):
                with suppress(BadInput):  # then it may be a text
                    readings.append(self._without_words(parse_cell(given)))
        for reading in readings:
            if choice_key(reading) in choices:
                return reading
        may_be_blank = bare or not isinstance(given, str)
        if may_be_blank and choice_key(None) in choices and _is_blank(given):
            return None  # as pandas writes it
        alike = self._by_folded_text[gene].get(folded(str(given)), [])
        if len(alike) != 1:
            raise UnknownChoice(self.space.label(gene), given, self.space.choices[gene])
        return alike[0]

    def _without_words(self, given: Any) -> Any:
        """A list's items as what they mean."""
        if isinstance(given, list):
            return [self._without_words(item) for item in given]
        if isinstance(given, dict):
            is_none = {k: self._without_words(v) for k, v in given.items()} == NONE_IN_TOML
            return None if is_none else math.nan  # which equals no choice
        return self._number_format.meaning(given) if isinstance(given, Word) else given


def cells_at(cells: Sequence[Any], columns: Sequence[int | None]) -> list[Any]:
    return [INACTIVE if column is None else cells[column] for column in columns]


def _is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return is_missing(cell)
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
