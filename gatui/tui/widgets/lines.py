"""A widget that is drawn by a function, and repaints only the lines that come out different."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from gatui.text import one_line
from gatui.tui.styled_text import BLANK, clipped

#: Takes the width and the height that there is room for.
Draw = Callable[[int, int], Sequence[Strip]]
# The styles of `tabs.view_tabs`, as Textual's borders take them.
_SELECTED = "ansi_cyan reverse"
_PLAIN = "not bold"
_BETWEEN = ("│", "not bold dim")


class Lines(Widget):
    """Lines of text. With a title, it is a panel with a border."""

    def __init__(self, draw: Draw, *, title: str = "", id: str | None = None) -> None:
        super().__init__(id=id, classes="panel" if title else None)
        self._draw = draw
        self._lines: list[Strip] = []
        self._drawn_for: Size | None = None
        self._title = self._subtitle = ""
        self.set_title(title)

    def set_title(self, *parts: str) -> None:
        title = " · ".join(filter(None, parts))
        if title != self._title:
            self._title = title
            self.border_title = Content(one_line(title))

    def set_tabs(self, names: Sequence[str], selected: str, remark: str = "") -> None:
        """In the place of a title: the views that it can show."""
        title = repr((names, selected, remark))
        if title != self._title:
            self._title = title
            tabs = [(f" {name} ", _SELECTED if name == selected else _PLAIN) for name in names]
            parts = [part for tab in tabs for part in (_BETWEEN, tab)][1:]
            after = f" · {one_line(remark)}" if remark else ""
            self.border_title = Content.assemble(*parts, after)

    def set_subtitle(self, text: str) -> None:
        if text != self._subtitle:
            self._subtitle = text
            self.border_subtitle = Content(one_line(text))

    def redraw(self) -> None:
        if self._drawn_for is None:
            return
        before = self._lines
        self._lines = self._drawn(self._drawn_for)
        if len(before) != len(self._lines) and self.styles.is_auto_height:
            self.refresh(layout=True)
        for y, (old, new) in enumerate(zip_longest(before, self._lines, fillvalue=BLANK)):
            if old != new:
                self.refresh(Region(0, y, max(old.cell_length, new.cell_length), 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(1, len(self._draw(width, viewport.height)))

    def render_line(self, y: int) -> Strip:
        if self._drawn_for != self.size:
            self._drawn_for = self.size
            self._lines = self._drawn(self.size)
        strip = self._lines[y] if y < len(self._lines) else BLANK
        return strip.extend_cell_length(self.size.width)

    def _drawn(self, size: Size) -> list[Strip]:
        height = self.app.size.height if self.styles.is_auto_height else size.height
        return [clipped(strip, size.width) for strip in self._draw(size.width, height)]
