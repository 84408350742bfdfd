"""The keys that work on the page beneath."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from gatui.tui import ink
from gatui.tui.keys import LEAVE, LOOK, MOVE, STEER, shown
from gatui.tui.pages.page import Page
from gatui.tui.widgets.scroller import Reader

_COLUMN = 66


class HelpPage(Page):
    def __init__(self, keys: Sequence[Binding]) -> None:
        super().__init__()
        self._keys = [binding for binding in keys if binding.tooltip]

    def heading(self, width: int, height: int) -> list[Strip]:
        return [ink.line(("gatui", ink.BOLD), "  help: the keys of the page that you came from")]

    def body(self) -> ComposeResult:
        yield Reader("keys", self._document)

    def action_help(self) -> None:
        self.action_back()

    def _document(self, width: int) -> list[Strip]:
        sections = [self._section(group) for group in (STEER, LEAVE, LOOK, MOVE)]
        left, right = sections[0] + sections[1], sections[2] + sections[3]
        if width < 2 * _COLUMN:
            return (left + right)[:-1]
        left += [ink.BLANK] * (len(right) - len(left))
        right += [ink.BLANK] * (len(left) - len(right))
        return [
            Strip.join([first.extend_cell_length(width // 2), second])
            for first, second in zip(left, right, strict=True)
        ]

    def _section(self, group: Binding.Group) -> list[Strip]:
        keys: dict[str, list[str]] = {}
        for binding in self._keys:
            if binding.group == group:
                keys.setdefault(binding.tooltip, []).append(shown(binding))
        rows = [
            ink.line(ink.padded((" ".join(names), ink.KEY), 8, right=True), "  ", sentence)
            for sentence, names in keys.items()
        ]
        return [ink.line((group.description, ink.BOLD)), *rows, ink.BLANK] if rows else []
