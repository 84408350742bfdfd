"""The keys that work on the page beneath."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.strip import Strip

from gatui.tui import theme
from gatui.tui.keys import LEAVE, LOOK, MOVE, STEER, key, shown
from gatui.tui.pages.page import Page
from gatui.tui.styled_text import BLANK, line
from gatui.tui.widgets.footer import Footer
from gatui.tui.widgets.scroller import DocumentView

#: The rows that the border and the footer take.
_AROUND = 3


class HelpPage(Page):
    """The keys by group, each with what it does."""

    BINDINGS: ClassVar[list[BindingType]] = [key("question_mark", "back", "help", "", LEAVE)]

    def __init__(self, keys: Sequence[Binding]) -> None:
        super().__init__()
        self._keys = [binding for binding in keys if binding.tooltip]

    def compose(self) -> ComposeResult:
        yield DocumentView("help: the keys of the page that you came from", self._document)
        yield Footer(self.footer_keys)

    def _document(self, width: int) -> list[Strip]:
        """In two columns, where one would have to scroll."""
        left = self._column(STEER, MOVE)
        right = self._column(LOOK, LEAVE)
        indent = max(strip.cell_length for strip in left) + 2
        too_wide = indent + max(strip.cell_length for strip in [BLANK, *right]) > width
        if too_wide or len(left + right) <= self.app.size.height - _AROUND:
            return self._column(STEER, LOOK, MOVE, LEAVE)
        pairs = zip_longest(left, right, fillvalue=BLANK)
        return [Strip.join([first.extend_cell_length(indent), second]) for first, second in pairs]

    def _column(self, *groups: Binding.Group) -> list[Strip]:
        sections: dict[Binding.Group, dict[str, str]] = {group: {} for group in groups}
        for binding in self._keys:
            if binding.group in sections:
                keys = sections[binding.group]
                keys[binding.tooltip] = f"{keys.get(binding.tooltip, '')} {shown(binding)}"
        width = max(
            (len(names) for keys in sections.values() for names in keys.values()), default=0
        )
        lines = []
        for group, keys in sections.items():
            if keys:
                lines.append(line((group.description, theme.BOLD)))
            for sentence, names in keys.items():
                lines.append(line((names.rjust(width), theme.KEY), "  ", sentence))
        return lines
