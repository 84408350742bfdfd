"""Reads evaluations that were paid for elsewhere."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.columns import ColumnRoles, NoVector
from gatui.formats.files import read_text
from gatui.formats.genes import gene_columns
from gatui.formats.literals import LineError, located
from gatui.formats.numbers import folded, quoted
from gatui.formats.records import read_records
from gatui.formats.rows import LogRow, ParsedLog, RowCollector
from gatui.formats.scores import SessionMetrics
from gatui.formats.tables import DelimitedTable, find_header, fitted
from gatui.formats.titles import first_data_line, is_bracketed, without_titles
from gatui.space import Space
from gatui.text import one_line

__all__ = ["LogRow", "ParsedLog", "read_log"]

_SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average):?\s*", re.IGNORECASE)


def read_log(
    path: Path,
    space: Space,
    progress: Callable[[float], None] | None = None,
    session: SessionMetrics | None = None,
) -> ParsedLog:
    """The whole log, or an error. `progress` hears the share that is read, up to 1."""
    text = read_text(path, limits.IMPORT_BYTES)
    reported = 0.0

    def advance(position: int) -> None:
        nonlocal reported
        share = position / len(text)
        if progress and share >= reported + 0.01:
            reported = share
            progress(share)

    try:
        log = _read(text, space, session or SessionMetrics(), advance)
    except BadInput as error:
        raise located(error, str(path)) from None
    if progress:
        progress(1.0)
    return log


def _read(
    text: str, space: Space, session: SessionMetrics, advance: Callable[[int], None]
) -> ParsedLog:
    faults: list[tuple[int, BadInput]] = []
    # Those of the lines that name every gene, and so are hardly a title.
    header_faults: list[BadInput] = []

    def understand(header: list[str], line: int) -> ColumnRoles | None:
        try:
            return ColumnRoles(header, space, session)
        except NoVector:
            pass
        except BadInput as error:
            faults.append((sum(map(bool, header)), LineError(line, error)))
            with suppress(BadInput):
                if len(header) > space.size - len(space.optional) and gene_columns(header, space):
                    header_faults.append(faults[-1][1])
        return None

    found = find_header(text, understand)
    if found:
        return _read_table(*found, space, advance)
    width, fault = max(faults, key=lambda fault: fault[0], default=(0, None))
    text = without_titles(text, space)
    first = first_data_line(text)
    if is_bracketed(first) or not (first or fault):
        try:
            return read_records(text, space, session, advance)
        except BadInput as error:
            raise next(iter(header_faults), error) from None
    if fault and width > 1:
        raise fault
    names = one_line(",".join(space.names), 80)
    raise BadInput(
        f"no header says what {quoted(first[:30])} and the like are; "
        f"begin the file with {names},score or end that line in train,validation"
    )


def _read_table(
    columns: ColumnRoles,
    header: list[str],
    table: DelimitedTable,
    space: Space,
    advance: Callable[[int], None],
) -> ParsedLog:
    rows = RowCollector(space, table.number_format)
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
                rows.add_record(fitted(cells, header), columns, bare=True)
        except BadInput as error:
            raise LineError(line, error) from None
        advance(table.position)
    if not rows.count:
        raise BadInput("there are no evaluations below the header; check that it is the right file")
    kind = "Optuna's trials" if columns.optuna else "a table"
    return rows.finished(f"{kind} with {columns}")
