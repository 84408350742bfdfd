"""Reads evaluations that were paid for elsewhere."""

from collections.abc import Callable, Iterator
from pathlib import Path

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.columns import ColumnRoles, Naming, NoVector
from gatui.formats.files import TextFile
from gatui.formats.literals import LineError, Parser, located, parse_cell
from gatui.formats.numbers import PLAIN, looks_numeric, quoted
from gatui.formats.records import Record, RecordReader, flattened
from gatui.formats.rows import RowReader
from gatui.formats.tables import DelimitedTable, possible_tables
from gatui.formats.titles import is_bracketed, without_titles
from gatui.imported import ImportedRow, ImportSource
from gatui.space import Space
from gatui.text import one_line

#: The columns of a table of objects, as W&B's API gives its runs.
_OBJECTS = {"summary", "config"}


def read_log(
    path: Path, space: Space, naming: Naming, progress: Callable[[float], None] | None = None
) -> ImportSource:
    """The file is read as the rows are drawn. `progress` hears the share that is done, up to 1."""
    text = TextFile(path, limits.IMPORT_BYTES, progress)
    source = ImportSource(path.name, "records")

    def rows() -> Iterator[ImportedRow]:
        try:
            yield from _rows(text, source, space, naming)
        except BadInput as error:
            is_located = str(error).startswith(text.name)
            raise (error if is_located else located(error, text.name)) from None

    source.rows = rows()
    return source


def _rows(
    text: TextFile, source: ImportSource, space: Space, naming: Naming
) -> Iterator[ImportedRow]:
    #: Of the lines that may be the header: whether it has the vector, and its width.
    faults: dict[tuple[bool, int], BadInput] = {}
    for table in possible_tables(text):
        try:
            has_objects = _OBJECTS.issubset(table.header)
            columns = None if has_objects else ColumnRoles(space, naming, table.header)
        except BadInput as error:
            width = sum(bool(title) and not looks_numeric(title) for title in table.header)
            fault = LineError(table.header_line, error)
            faults.setdefault((not isinstance(error, NoVector), width), fault)
            continue
        reader = RowReader(source, space, naming, table.number_format if columns else PLAIN)
        yield from reader.rows(table if columns else _objects(table), columns)
        if not reader.lines:
            raise BadInput(
                "there are no evaluations below the header; check that it is the right file"
            )
        return
    has_vector, width = max(faults, default=(False, 0))
    blocks = iter(text)
    start, first = without_titles(next(blocks, ""), space)
    if is_bracketed(first) or not (first or width > 1):
        reader = RowReader(source, space, naming)
        records = RecordReader(space, reader.columns_of)
        try:
            yield from reader.rows(records.records(Parser(start, rest=blocks).records()))
            if records.population is not None:
                source.population = records.population
            return
        except BadInput:
            # A header may have brackets too, but not at its start.
            may_be_table = has_vector or (width > 2 and first[:1] not in "[({")
            if not may_be_table or width < 2 or len(reader.lines) > 1:
                raise
    if width > 1:
        raise faults[has_vector, width]
    raise BadInput(
        f"no header says what {quoted(first[:30])} and the like are; begin the file with "
        f"{one_line(','.join(space.names), 80)},score or end that line in train,validation"
    )


def _objects(table: DelimitedTable) -> Iterator[tuple[int, Record]]:
    for line, cells in table:
        record = dict(zip(table.header, cells, strict=True))
        record |= {title: parse_cell(record[title], line) for title in _OBJECTS}
        yield line, flattened(record)
