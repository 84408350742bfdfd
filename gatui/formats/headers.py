"""The titles of a log's columns, from which each role takes its own."""

import re
from collections.abc import Container, Iterable, Sequence

from gatui.errors import BadInput
from gatui.formats.genes import simplified
from gatui.formats.numbers import quoted
from gatui.text import one_line


class ColumnTitles:
    """Keeps track of the columns that have no role yet."""

    def __init__(self, header: Sequence[str]) -> None:
        self.header = header
        #: The `simplified` name of each column that is not taken.
        self.free = dict(enumerate(map(simplified, header)))

    def matching(self, pattern: str) -> list[int]:
        return [column for column, name in self.free.items() if re.fullmatch(pattern, name)]

    def find(self, patterns: Iterable[str], among: Container[int] | None = None) -> int | None:
        """The free column that matches the earliest pattern. Two that match are an error."""
        for pattern in patterns:
            found = [c for c in self.matching(pattern) if among is None or c in among]
            if len(found) > 1:
                raise BadInput(
                    f"only one of {self.listed(found)} can count; remove the others, "
                    "or name the metrics that count in [fitness.metrics]"
                )
            if found:
                return found[0]
        return None

    def take(self, patterns: Iterable[str], among: Container[int] | None = None) -> int | None:
        column = self.find(patterns, among)
        if column is not None:
            self.remove([column])
        return column

    def remove(self, columns: Iterable[int]) -> None:
        for column in columns:
            del self.free[column]

    def listed(self, columns: Iterable[int]) -> str:
        """For a message."""
        titles = [quoted(one_line(self.header[column], 40)) for column in columns]
        return ", ".join(titles if len(titles) <= 6 else [*titles[:3], "…", *titles[-2:]])
