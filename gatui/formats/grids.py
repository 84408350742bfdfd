"""Vectors without brackets: a row, a column, or a table with or without a header."""

import re
from typing import Any

from gatui.formats.genes import cells_at, gene_columns, numbered_columns
from gatui.formats.literals import LineError, Word
from gatui.formats.numbers import NumberFormat, has_decimal_comma, looks_numeric, quoted, tidy
from gatui.formats.tables import cells_in, holds_no_data, lines, possible_tables
from gatui.space import Space

#: Lists or objects, each with its line.
Found = list[tuple[int, Any]]

_COMMENT = re.compile(r"(?<!\S)(?:#(?![A-Z/]{3})|//).*")


def read_headed(text: str, space: Space | None) -> tuple[Found, NumberFormat] | None:
    """The rows of a table whose header names the genes, if this is one."""
    for table in possible_tables([text]):
        header = table.header
        if all(map(looks_numeric, header)) or any(re.match(r"\s*[\[(]", t) for t in header):
            continue
        if columns := gene_columns(header, space) if space else numbered_columns(header, None):
            found = [(n, cells_at([Word(cell).at(n) for cell in row], columns)) for n, row in table]
            return (found, table.number_format) if found else None
    return None


def read_bare(text: str, space: Space | None) -> tuple[Found, NumberFormat]:
    """The rows of values that have no header. A column counts as one row."""
    size = space.size if space else None
    rows = {
        number: tidy(_COMMENT.sub("", line[0]))
        for number, line in enumerate(lines(text), 1)
        if not holds_no_data(line[0])
    }
    body = "\n".join(rows.values())
    separator = _separator(rows, body, size)
    grid: Found = []
    for line, row in rows.items():
        if cells := cells_in(row.strip(separator + " "), separator, line):
            grid.append((line, [Word(cell.strip()).at(line) for cell in cells]))
    number_format = NumberFormat(lambda: (cell for _, cells in grid for cell in cells), separator)
    return _as_vectors(grid, space), number_format


def _separator(rows: dict[int, str], body: str, size: int | None) -> str:
    if ";" in body:
        return ";"
    if "\t" in body and not re.search(r",\s|,$", body):
        return "\t"
    if "," not in body:
        return " "
    words = body.split()
    if len(words) == 1 and size == 1 and has_decimal_comma(body):
        return " "
    if len(words) == 1 or not all(has_decimal_comma(w) or _is_integer(w) for w in words):
        return ","
    # Every comma here may be a decimal comma, or stand between two whole numbers.
    as_decimals = size in (len(words), len(body.partition("\n")[0].split()))
    as_pairs = len(words) == len(rows) and all(
        re.fullmatch(r"-?\d+,(0|[1-9]\d*)", w) for w in words
    )
    if as_pairs and size in (None, 2) and (as_decimals or size is None):
        line, row = next(iter(rows.items()))
        raise LineError(
            line,
            f"{quoted(row)} could be one number or two; "
            "write decimals with a point, or put each vector in brackets",
        )
    return "," if as_pairs and size == 2 else " "


def _is_integer(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+(?:[eE][-+]?\d+)?", text))


def _counts_up(cells: list[str], start: int) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def _as_vectors(grid: Found, space: Space | None) -> Found:
    if len(grid) < 2:
        return grid
    size = space.size if space else None
    widths = [len(cells) for _, cells in grid]
    firsts = [cells[0] if cells else "" for _, cells in grid]
    first_line, first_row = grid[0]
    if set(widths) == {2} and space and len(grid) == size:
        columns = gene_columns(firsts, space)
        if columns and not looks_numeric(firsts[0]):
            return [(first_line, cells_at([cells[1] for _, cells in grid], columns))]
        if size != 2 and _counts_up(firsts, 1 if firsts[0] == "1" else 0):  # an index
            return [(first_line, [cells[1] for _, cells in grid])]
    if set(widths) == {1} and size == 1:
        return grid
    wrapped = len(set(widths)) > 1 and size in (None, sum(widths))
    if set(widths) == {1} or wrapped:
        return [(first_line, [cell for _, cells in grid for cell in cells])]
    if len(first_row) > 2 and _counts_up(first_row, 0) and not all(map(_is_integer, grid[1][1])):
        raise LineError(
            first_line,
            "0, 1, 2, … could be a header or a vector; remove it, or write it as 0.0, 1.0, 2.0",
        )
    return grid
