"""Rows of cells, whatever separates them and whatever stands above the header."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from gatui.formats.literals import LineError
from gatui.formats.numbers import NumberFormat
from gatui.text import counted

#: Titles, notes and empty rows above the data may take this many lines.
TITLE_LINES = 200

_LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n")
_NO_DATA = re.compile(
    r"""\s*+(?:#(?![A-Z/]++\d?[!?]?(?:[,;\t]|\s*$))|```|// |/\*.*\*/\s*$|[-=_+|:\s,;"]*+$)"""
)
_HEADER_LENGTH = 1 << 17
_HAS_VALUES = re.compile(
    r"""[{=]|(?::\s|["']:)\s*+[-\d"']|:\s*+[\[(]|^\W*?\[|[\[(]\s*+-?\d++[.,]"""
)
_UNMATCHED_QUOTES = "a cell's quotes don't match; close or remove them"
_PADDED_QUOTE = re.compile(r'(?<!")" ++(?=[\r\n]*$)')


def lines(text: str) -> Iterator[re.Match[str]]:
    return _LINE.finditer(text)


def _whole_lines(blocks: Iterable[str]) -> Iterator[str]:
    last = ""
    for block in blocks:
        *whole, last = _LINE.findall(last + block) or [""]
        yield from whole
    if last:
        yield last


def holds_no_data(line: str) -> bool:
    """Whether it is empty, a comment or a rule. A spreadsheet's #N/A is data."""
    return bool(_NO_DATA.match(line))


class DelimitedTable:
    """The rows below the header, which is on the line `header_line` of a text in blocks."""

    def __init__(
        self, text: Iterable[str], separator: str, header: list[str], header_line: int
    ) -> None:
        self.header = header
        self._text = text
        self._separator = separator
        self.header_line = header_line
        self.number_format = NumberFormat(
            lambda: chain.from_iterable(cells for _, cells in self), separator
        )

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row that holds data. It has a cell for each title."""
        header = self.header
        begins = 0

        def data_lines() -> Iterator[str]:
            nonlocal begins
            numbered = enumerate(_whole_lines(self._text), 1)
            for number, line in islice(numbered, self.header_line, None):
                # Once a row has begun, a quoted cell goes on.
                if begins or not holds_no_data(line) or self._is_row_with_a_hash(line):
                    begins = begins or number
                    yield _unpadded(line, self._separator)

        try:
            for cells in _reader(data_lines(), self._separator):
                if cells != header:  # logs that were joined, or appended to
                    yield begins, self._fitted(cells, begins)
                begins = 0
        except csv.Error:
            raise LineError(begins, _UNMATCHED_QUOTES) from None

    def _is_row_with_a_hash(self, line: str) -> bool:
        """Such as a run named #2, or a colour. It has a cell for each of the header's."""
        whole = self._separator != " " and line.count(self._separator) == len(self.header) - 1 > 0
        return whole and line.startswith("#") and line[1:2].isalnum()

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        header = self.header
        if len(cells) == len(header):
            if cells[0] in header and sorted(cells) == sorted(header):
                raise LineError(
                    line, "this header's columns are in another order; import each part"
                )
            return cells
        if any(map(str.strip, cells[len(header) :] + header[len(cells) :])):
            raise LineError(
                line,
                f"the row has {counted(len(cells), 'cell')}, and the header has {len(header)}; "
                "complete or remove the row, and quote any cell that holds the separator",
            )
        return (cells + [""] * len(header))[: len(header)]


def _unpadded(line: str, separator: str) -> str:
    if separator == " ":
        return line.strip().replace("\t", " ")
    return _PADDED_QUOTE.sub('"', line) if '" ' in line else line


def _reader(source: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)


def cells_in(text: str, separator: str, line: int) -> list[str]:
    try:
        return next(_reader(iter([_unpadded(text, separator)]), separator), [])
    except csv.Error:
        raise LineError(line, _UNMATCHED_QUOTES) from None


def possible_tables(text: Iterable[str]) -> Iterator[DelimitedTable]:
    """A table for each line that may be the header and each separator, the likeliest first."""
    for number, match in enumerate(islice(lines(next(iter(text), "")), TITLE_LINES), 1):
        if match.end() - match.start() > _HEADER_LENGTH:
            continue
        has_values = _HAS_VALUES.search(match[0])
        line = re.sub(r"^# (?=\w)", "", match[0])  # as numpy.savetxt writes a header
        separators = [separator for separator in "\t;,| " if separator in line + ","]
        for separator in sorted(separators, key=lambda s: (s == " ", -line.count(s))):
            try:
                header = cells_in(line, separator, number)
            except LineError:
                continue
            # A few titles may look like values, as pandas's "Unnamed: 0" does.
            are_titles = sum(not _HAS_VALUES.search(title) for title in header) * 2 > len(header)
            if not has_values or (are_titles and separator != " " and has_values.start() > 0):
                yield DelimitedTable(text, separator, header, number)
