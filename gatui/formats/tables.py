"""Rows of cells, whatever separates them and whatever stands above the header."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from gatui.errors import BadInput
from gatui.formats.literals import LineError
from gatui.formats.numbers import NumberFormat
from gatui.text import counted

T = TypeVar("T")

SEPARATORS = "\t;,| "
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
    """The rows below the line `header_line` of a text, which is given in blocks."""

    def __init__(
        self, text: Iterable[str], separator: str, header_line: int = 0, width: int = 0
    ) -> None:
        self._text = text
        self._separator = separator
        self._header_line = header_line
        self._width = width
        self.number_format = NumberFormat(
            lambda: chain.from_iterable(
                cells for _, cells in DelimitedTable(text, separator, header_line)
            ),
            "," if separator == ";" else ".",
        )

    def _is_row_with_a_hash(self, line: str) -> bool:
        """Such as a run named #2, or a colour. It has a cell for each of the header's."""
        whole = self._separator != " " and line.count(self._separator) == self._width - 1 > 0
        return whole and line.startswith("#") and line[1:2].isalnum()

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row that holds data."""
        begins = 0

        def data_lines() -> Iterator[str]:
            nonlocal begins
            for number, line in islice(
                enumerate(_whole_lines(self._text), 1), self._header_line, None
            ):
                if not begins:  # else a quoted cell goes on
                    if holds_no_data(line) and not self._is_row_with_a_hash(line):
                        continue
                    begins = number
                yield _unpadded(line, self._separator)

        try:
            for cells in _reader(data_lines(), self._separator):
                yield begins, cells
                begins = 0
        except csv.Error:
            raise LineError(begins, "a cell's quotes don't match; close or remove them") from None


def _unpadded(line: str, separator: str) -> str:
    if separator == " ":
        return line.strip().replace("\t", " ")
    return _PADDED_QUOTE.sub('"', line) if '" ' in line else line


def _reader(source: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)


def find_header(
    text: Iterable[str], understand: Callable[[list[str], int], T | None]
) -> tuple[T, list[str], DelimitedTable] | None:
    """The first line that `understand` takes for a header, its cells, and the table below it."""
    for number, match in enumerate(islice(lines(next(iter(text), "")), TITLE_LINES), 1):
        if match.end() - match.start() > _HEADER_LENGTH:
            continue
        has_values = _HAS_VALUES.search(match[0])
        line = re.sub(r"^# (?=\w)", "", match[0])  # as numpy.savetxt writes a header
        for separator in sorted(SEPARATORS, key=lambda s: (s == " ", -line.count(s))):
            if separator not in line and separator != ",":
                continue
            try:
                header = next(_reader(iter([_unpadded(line, separator)]), separator), [])
            except csv.Error:
                continue
            # A few titles may look like values, as pandas's "Unnamed: 0" does.
            plain = sum(not _HAS_VALUES.search(title) for title in header)
            if has_values and (
                separator == " " or has_values.start() == 0 or plain * 2 <= len(header)
            ):
                continue
            understood = understand(header, number)
            if understood is not None:
                table = DelimitedTable(text, separator, number, len(header))
                return understood, header, table
    return None


def fitted(cells: list[str], header: list[str]) -> list[str]:
    """A row as wide as its header, or an error if its cells may have shifted."""
    if len(cells) == len(header):
        return cells
    extra = cells[len(header) :] + header[len(cells) :]
    if any(map(str.strip, extra)):
        raise BadInput(
            f"the row has {counted(len(cells), 'cell')}, and the header has {len(header)}; "
            "complete or remove the row, and quote any cell that holds the separator"
        )
    return (cells + [""] * len(header))[: len(header)]
