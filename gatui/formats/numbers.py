"""Numbers as people, programs and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

import msgspec

from gatui.errors import BadInput
from gatui.settings import Value
from gatui.text import one_line

# Not NFKC, which would read 10² as 102.
_TO_ASCII = (
    {ord(dash): "-" for dash in "−–‐‑‒﹣"}
    | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | {ord(space): " " for space in "\u00a0\u2009\u202f\u3000"}
    | {ord(invisible): "" for invisible in "\u200b\u200e\u200f\ufeff"}
    | {ord("’"): "'"}
)
_INTEGER = re.compile(r"[-+]?\d{1,300}")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_DECIMAL = {mark: re.compile(rf"[-+]?\d*[{mark}]\d+{_EXPONENT}") for mark in ".,"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_THREE_DECIMALS = re.compile(r"\.\d\d\d(?!\d)")
_FLOATS = list[float]
_MISSING = re.compile(r"|-+|—|none|null|<?na>?|#?n/a|(?:np\.)?(?:nan|inf)|#[a-z/0]+[!?]")
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_CONSTANTS |= {"np.true_": True, "np.false_": False}


def quoted(value: object) -> str:
    return one_line(repr(value), 60)


def tidy(text: str) -> str:
    """`text` with plain signs, digits and spaces."""
    return (text if text.isascii() else text.translate(_TO_ASCII)).strip()


def folded(text: str) -> str:
    return (text.strip() if text.isascii() else unicodedata.normalize("NFC", tidy(text))).casefold()


def is_missing(text: str) -> bool:
    """Whether `text` is how a program or a spreadsheet says that there is no number."""
    return bool(_MISSING.fullmatch(folded(text)))


def has_decimal_comma(text: str) -> bool:
    return bool(_DECIMAL[","].fullmatch(text))


def looks_numeric(text: str) -> bool:
    """Whether `text` begins as a number does. It may still be garbled."""
    return bool(re.match(r"[-+]*[.,]?\d", tidy(text)))


class NumberFormat:
    """How one file writes numbers. Its other cells settle what 1,234 and 1.234 mean."""

    def __init__(self, cells: Callable[[], Iterable[str]] = tuple, separator: str = ",") -> None:
        self._cells = cells
        self._usual_marks = ".," if separator == ";" else "."

    def number(self, text: str) -> float | None:
        """The number, or None if `text` is not one."""
        if text[-4:-3] != "." and text[-1:] != " ":
            try:
                return float(text)
            except ValueError:
                pass
        text = tidy(text)
        doubtful = _TWO_READINGS.fullmatch(text)
        grouped = _GROUPED.fullmatch(text)
        if doubtful:
            if not self._is_decimal(doubtful[1], text):
                text = text.replace(doubtful[1], "")
        elif grouped:
            text = text.replace(grouped[1], "")
        elif "," in text and not has_decimal_comma(text):
            return None
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return None

    def plain_numbers(self, texts: list[str]) -> list[float] | None:
        """All at once, and far more quickly, if each is written as in JSON and has one reading."""
        is_doubtful = _THREE_DECIMALS.search(" ".join(texts))
        with suppress(msgspec.ValidationError):
            return None if is_doubtful else msgspec.convert(texts, _FLOATS, strict=False)
        return None

    def meaning(self, text: str) -> Value:
        """What unquoted text stands for: a number, a truth value, None, or else itself."""
        if _INTEGER.fullmatch(tidy(text)):
            return int(tidy(text))
        number = self.number(text)
        return _CONSTANTS.get(folded(text), text.strip()) if number is None else number

    def _is_decimal(self, mark: str, text: str) -> bool:
        decimal, grouping = self._marks
        if mark not in grouping and mark in (decimal or self._usual_marks):
            if mark == "." or "." not in decimal:
                return True
        elif mark in grouping and mark not in decimal:
            return False
        raise BadInput(
            f"{quoted(text)} could have a decimal mark or a thousands separator; "
            "write numbers with a decimal point and no separator"
        )

    @cached_property
    def _marks(self) -> tuple[set[str], set[str]]:
        """The decimal marks and the thousands separators that the file uses beyond doubt."""
        decimal: set[str] = set()
        grouping: set[str] = set()
        if not any("," in cell for cell in self._cells()):
            return decimal, grouping
        for cell in map(tidy, self._cells()):
            if _TWO_READINGS.fullmatch(cell):
                continue
            grouped = _GROUPED.fullmatch(cell)
            if grouped:
                grouping.add(grouped[1])
                cell = cell.replace(grouped[1], "")
            decimal.update(mark for mark, form in _DECIMAL.items() if form.fullmatch(cell))
        return decimal, grouping


PLAIN = NumberFormat()
