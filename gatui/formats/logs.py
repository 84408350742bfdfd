"""Reads evaluations that were paid for elsewhere."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.columns import ColumnRoles, Naming, NoVector
from gatui.formats.files import TextFile
from gatui.formats.literals import LineError, Parser, located, parse_cell
from gatui.formats.numbers import folded, looks_numeric, quoted
from gatui.formats.records import RecordReader
from gatui.formats.rows import RowReader
from gatui.formats.tables import DelimitedTable, find_header, fitted
from gatui.formats.titles import first_data_line, is_bracketed, without_titles
from gatui.imported import ImportedRow, ImportSource
from gatui.space import Space
from gatui.text import one_line

_SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average):?\s*", re.IGNORECASE)
#: The columns of a table of objects, as W&B's API gives its runs.
_OBJECTS = {"summary", "config"}


def read_log(
    path: Path, space: Space, naming: Naming, progress: Callable[[float], None] | None = None
) -> ImportSource:
    """The file is read as the rows are drawn. `progress` hears the share that is done, up to 1."""
    text = TextFile(path, limits.IMPORT_BYTES)
    source = ImportSource(path.name)

    def rows() -> Iterator[ImportedRow]:
        reported = 0.0
        try:
            for row in _rows(text, source, space, naming):
                if row:
                    yield row
                if progress and text.share_read > reported:
                    reported = text.share_read
                    progress(reported)
        except BadInput as error:
            is_located = str(error).startswith(text.name)
            raise (error if is_located else located(error, text.name)) from None

    source.rows = rows()
    return source


def _rows(
    text: TextFile, source: ImportSource, space: Space, naming: Naming
) -> Iterator[ImportedRow | None]:
    #: Of the lines that may be the header: whether it has the vector, and its width.
    faults: dict[tuple[bool, int], BadInput] = {}

    def understand(header: list[str], line: int) -> ColumnRoles | set[str] | None:
        if _OBJECTS.issubset(header):
            return _OBJECTS
        try:
            return ColumnRoles(header, space, naming)
        except BadInput as error:
            width = sum(bool(title) and not looks_numeric(title) for title in header)
            faults.setdefault((not isinstance(error, NoVector), width), LineError(line, error))
            return None

    if found := find_header(text, understand):
        columns, header, table = found
        if isinstance(columns, ColumnRoles):
            rows = RowReader(source, space, naming, table.number_format)
            yield from _table_rows(columns, table, rows, space)
        else:
            yield from RecordReader(source, space, naming).rows(_objects(header, table))
        return
    has_vector, width = max(faults, default=(False, 0))
    blocks = iter(text)
    start = without_titles(next(blocks, ""), space)
    first = first_data_line(start)
    if is_bracketed(first) or not (first or width > 1):
        reader = RecordReader(source, space, naming)
        try:
            yield from reader.rows(Parser(start, rest=blocks).records())
            return
        except BadInput:
            # A header may have brackets too, but not at its start.
            may_be_table = has_vector or (width > 2 and first[:1] not in "[({")
            if not may_be_table or width < 2 or reader.count > 1:
                raise
    if width > 1:
        raise faults[has_vector, width]
    raise BadInput(
        f"no header says what {quoted(first[:30])} and the like are; begin the file with "
        f"{one_line(','.join(space.names), 80)},score or end that line in train,validation"
    )


def _table_rows(
    columns: ColumnRoles, table: DelimitedTable, rows: RowReader, space: Space
) -> Iterator[ImportedRow | None]:
    header = list(columns.header)
    begins_with_choice = 0 in columns.genes and bool(space.choices[columns.genes.index(0)])
    for line, cells in table:
        if cells == header:  # logs that were joined, or appended to
            continue
        if len(cells) == len(header) and cells[0] in header and sorted(cells) == sorted(header):
            raise LineError(line, "this header's columns are in another order; import each part")
        rows.begin(line)
        try:
            if not begins_with_choice and _SUMMARY.fullmatch(cells[0]):
                rows.skip(f"a {folded(cells[0])} row")
            else:
                yield rows.record(fitted(cells, header), columns, bare=True)
        except BadInput as error:
            raise LineError(line, error) from None
    if not rows.lines:
        raise BadInput("there are no evaluations below the header; check that it is the right file")
    rows.finish("a table", columns)


def _objects(header: list[str], table: DelimitedTable) -> Iterator[tuple[int, None, object]]:
    for line, cells in table:
        try:
            record = dict(zip(header, fitted(cells, header), strict=True))
            yield line, None, record | {title: parse_cell(record[title]) for title in _OBJECTS}
        except BadInput as error:
            raise LineError(line, error) from None
