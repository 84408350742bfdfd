"""Pages on which one evaluation is selected, and the keys that act on it."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import BindingType

from gatui.errors import BadInput, GatuiError
from gatui.storage.files import replacing
from gatui.tui import query, theme, vector_text
from gatui.tui.dialogs import Prompt
from gatui.tui.keys import MOVE, STEER, key
from gatui.tui.pages.page import RunPage
from gatui.tui.widgets.evaluations import EvaluationTable

DETAILS = key("enter", "details", "details", "details and lineage")


class VectorPage(RunPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "submit", "submit", "submit the selected vector", STEER),
        key("c", "edit_copy", "edit a copy", "edit a copy, to inject", STEER),
        key("x", "strike", "strike", "strike it out, or undo", STEER),
        key("t", "retry", "", "retry it, if it failed", STEER),
        key("y", "copy", "copy", "copy to clipboard and file"),
    ]

    def selection(self) -> int | None:
        raise NotImplementedError

    @property
    def selected(self) -> int:
        if (id := self.selection()) is None:
            raise BadInput("no vector is selected")
        return id

    def action_submit(self) -> None:
        self.steering.submit(self.selected)

    def action_strike(self) -> None:
        self.steering.strike(self.selected)

    def action_retry(self) -> None:
        self.steering.retry(self.selected)

    def action_edit_copy(self) -> None:
        from gatui.tui.pages.copy import CopyPage

        self.cockpit.open(CopyPage(self.run, self.selected))

    def action_details(self) -> None:
        from gatui.tui.pages.details import DetailsPage

        self.cockpit.open(DetailsPage(self.run, self.selected))

    def action_copy(self) -> None:
        """tmux drops a copy to the clipboard by default, and nothing tells us so."""
        id = self.selected
        text = vector_text.as_json(self.state.space, self.state.evaluations.values(id))
        self.app.copy_to_clipboard(text)
        try:
            folder = tempfile.mkdtemp(prefix="gatui-") if self.read_only else None
            path = Path(folder or self.run.session.folder.path, f"vector-{id}.json")
            with replacing(path) as file:
                file.write(f"{text}\n".encode())
        except OSError as error:
            raise GatuiError(f"copied #{id} to the clipboard, but to no file: {error}") from None
        self.cockpit.show_message(f"copied #{id} to the clipboard, and to {path}", theme.GOOD)


class ListPage(VectorPage):
    """Its body has a table of evaluations."""

    BINDINGS: ClassVar[list[BindingType]] = [
        DETAILS,
        key("slash", "filter", "filter", "filter the rows"),
        key("o", "sort", "sort", "sort, or reverse the order"),
        key("O", "reverse", "", "sort, or reverse the order"),
        key("b", "best", "best", "to the best of all", MOVE),
    ]
    FIRST_KEYS: ClassVar[tuple[str, ...]] = ("details", "submit", "filter", "sort")
    table: EvaluationTable

    def selection(self) -> int | None:
        return self.table.selected

    def action_best(self) -> None:
        if (best := self.state.evaluations.best) is None:
            raise BadInput("there is no best vector yet")
        self.table.choose(None)
        if self.table.selected != best:
            self.table.choose(best)
            self.cockpit.show_message(
                f"the best, #{best}, is not one of these rows, so it is marked 'out'"
            )

    def action_strike(self) -> None:
        self.table.choose(self.selected)  # so that a second x undoes it, and strikes no other
        super().action_strike()

    def action_back(self) -> None:
        if self.table.filter:
            self.filtering("")()
        else:
            super().action_back()

    def action_filter(self) -> None:
        example = "score > 0.9" if vector_text.has_one_score(self.state) else "validation < 3e5"
        hint = f"As in: {example} and id > 100. A word finds an origin, a status or a choice."
        self._ask("Filter", self.filtering, hint, self.table.filter)

    def action_sort(self) -> None:
        self._ask("Order by", self.sorting, "A column; nothing for the rank.", "")

    def action_reverse(self) -> None:
        self._order_by(self.table.order, not self.table.descending)

    def filtering(self, text: str) -> Callable[[], None]:
        query.check(self.state, text)

        def apply() -> None:
            self.table.filter = text
            self.table.choose(None)
            self.reload()

        return apply

    def sorting(self, text: str) -> Callable[[], None]:
        name = text.removeprefix("-")
        order = query.field_named(self.state, name) if name not in ("", "rank") else None
        return partial(self._order_by, order, text.startswith("-"))

    def _order_by(self, order: str | None, descending: bool) -> None:
        self.table.order, self.table.descending = order, descending
        self.reload()

    def _ask(
        self, title: str, check: Callable[[str], Callable[[], None]], hint: str, text: str
    ) -> None:
        def columns(typed: str) -> list[tuple[str, str]]:
            before, space, last = typed.rpartition(" ")
            names = query.field_names(self.state)
            return [(before + space + name, name) for name in names if name.startswith(last)]

        self.cockpit.open(Prompt(title, check, hint=hint, text=text, completions=columns))
