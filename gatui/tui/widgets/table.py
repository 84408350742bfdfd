"""A table with a cursor. It asks only for the cells that are visible, so its length is free."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual import events
from textual.strip import Strip

from gatui.tui import theme
from gatui.tui.styled_text import BLANK, Part, line, padded, styled, wrapped
from gatui.tui.widgets.scroller import Scroller

#: The most that a column takes for a name or a choice.
WIDEST = 20
#: The room that a last column needs, to count as in view.
_LEAST_REST = 12


@dataclass(frozen=True)
class TableColumn:
    """A column's title, and how to fill its cells."""

    title: str
    #: 0 for a last column that takes the rest.
    width: int
    #: Takes the row's number.
    cell: Callable[[int], Part]
    right: bool = True


class TableView(Scroller):
    """Rows under a line of titles, with a cursor."""

    def __init__(
        self,
        title: str,
        *,
        frozen: int = 1,
        empty: str = "",
        second_line: Callable[[int], Strip] | None = None,
    ) -> None:
        """`second_line` takes a row's number, and gives what stands beneath its cells."""
        super().__init__(title)
        self._second_line = second_line
        self._row_height = 2 if second_line else 1
        self.columns: Sequence[TableColumn] = []
        #: How many columns stay when the others scroll sideways.
        self.frozen = frozen
        #: What to say where there are no rows.
        self.empty = empty
        self.count = 0
        self.cursor = 0
        #: The rows that are visible, as drawn since the last `fill`.
        self._kept: dict[tuple[object, ...], Strip] = {}

    def fill(self, columns: Sequence[TableColumn], count: int, cursor: int | None = None) -> None:
        self.columns = columns
        self.count = count
        self._kept = {}
        self.cursor = max(0, min(self.cursor if cursor is None else cursor, count - 1))

    def action_move(self, rows: int) -> None:
        self.cursor = max(0, min(self.cursor + rows, self.count - 1))

    def action_page(self, pages: int) -> None:
        before = self.cursor
        super().action_page(pages)
        self.top += self.cursor - before

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and 0 < at.y <= (self.count - self.top) * self._row_height:
            self.action_move(self.top + (at.y - 1) // self._row_height - self.cursor)
            self.post_message(self.Moved())
            if event.chain == 2:
                self.app.simulate_key("enter")

    def visible_lines(self, width: int, height: int) -> Sequence[Strip]:
        if not self.count:
            text = wrapped(self.empty, width - 4)
            return [BLANK, *(Strip.join([line("  "), row]) for row in text)]
        rows = max(1, (height - 1) // self._row_height)
        if not self.top - 1 <= self.cursor <= self.top + rows:
            self.top = self.cursor - rows // 2
        self.top = max(0, self.cursor - rows + 1, min(self.top, self.cursor, self.count - rows))
        self._fit_columns(rows, width - 2)
        columns, more = self._fitting(width - 2)
        titles = self._cells(columns, lambda column: (column.title, theme.BOLD))
        head = line(("‹" if self.left else " ", theme.KEY), *titles)
        if more:
            head = Strip.join([head.adjust_cell_length(width - 1), line(("›", theme.KEY))])
        last = min(self.count, self.top + rows)
        looks = {row: (row, row == self.cursor, self.left, width) for row in range(self.top, last)}
        self._kept = {
            look: self._kept.get(look) or self._row(row, columns, width)
            for row, look in looks.items()
        }
        lines = [head]
        for row, cells in zip(looks, self._kept.values(), strict=True):
            lines.append(cells)
            if self._second_line:
                lines.append(self._second_line(row))
        return lines

    def _fit_columns(self, rows: int, width: int) -> None:
        """Lets columns suit the rows that are about to be drawn."""

    def _row(self, row: int, columns: list[tuple[TableColumn, int]], width: int) -> Strip:
        cells = self._cells(columns, lambda column: column.cell(row))
        if row != self.cursor:
            return line(" ", *cells)
        text = "".join(styled(cell)[0] for cell in cells)
        return line((f"›{text}", theme.CURSOR)).extend_cell_length(width, theme.CURSOR)

    @staticmethod
    def _cells(
        columns: list[tuple[TableColumn, int]], content: Callable[[TableColumn], Part]
    ) -> list[Part]:
        cells: list[Part] = []
        for column, width in columns:
            text, style = styled(padded(content(column), width, right=column.right))
            cells.append((f"{text} ", style))
        return cells

    def _fitting(self, width: int) -> tuple[list[tuple[TableColumn, int]], bool]:
        """The columns that fit, with their widths, and whether more lie to the right."""
        frozen = self.columns[: self.frozen]
        others = self.columns[self.frozen :]
        # The furthest that it can be scrolled: until the last column is in view.
        room = width + 1 - sum(column.width + 1 for column in frozen)
        furthest = len(others)
        for column in reversed(others):
            room -= (column.width or _LEAST_REST) + 1
            if room < 0:
                break
            furthest -= 1
        self.left = min(self.left, furthest, max(0, len(others) - 1))
        fitting: list[tuple[TableColumn, int]] = []
        for column in [*frozen, *others[self.left :]]:
            if width < max(1, column.width):
                return fitting, True
            fitting.append((column, column.width or width))
            width -= fitting[-1][1] + 1
        return fitting, False
