"""The tree of generations: look at one, compare two, or go back."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.errors import BadInput
from gatui.tui import theme, vector_text
from gatui.tui.branches import Branches
from gatui.tui.keys import MOVE, STEER, key, steering_key
from gatui.tui.pages.comparison import ComparisonPage
from gatui.tui.pages.diagram import DiagramPage
from gatui.tui.pages.page import RunPage
from gatui.tui.pages.population import PopulationPage
from gatui.tui.run import Run
from gatui.tui.styled_text import Part, brief, dotted, line, wrapped
from gatui.tui.widgets.lines import Lines
from gatui.tui.widgets.table import TableColumn, TableView

_UNREMARKABLE = ("pause", "resume", "step", "stop", "recount")


class HistoryPage(RunPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "preview", "population", "this generation's population"),
        key("r", "rollback", "roll back", "roll back to it, with or without its settings", STEER),
        key("c", "compare", "compare", "mark it; then compare it with another, on any branch"),
        steering_key("undo"),
        steering_key("restart"),
        key("d", "diagram", "diagram", "how it was bred"),
        key("b", "head", "", "to where the run stands", MOVE),
    ]
    HEADLINE = "history"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._generations = self.state.generations
        self.table = TableView(self.HEADLINE, frozen=2, empty="No generation is complete yet.")
        self._marked: int | None = None
        self._bests: dict[int, int | None] = {}

    def body(self) -> ComposeResult:
        yield self.table
        yield Lines(self._explanation, title="selected", id="explanation")

    def reload(self) -> None:
        at = self.selected if self.table.count else self.first_choice()
        count = len(self._generations)
        self._branches = Branches(self._generations, self.state.course.head)
        self._bests.clear()
        digits = max(3, len(str(count)))
        columns = [
            TableColumn("", min(self._branches.width, 21), self._drawing, right=False),
            TableColumn(
                "gen", digits, lambda row: str(self._generations.number(self._generation_at(row)))
            ),
            TableColumn("id", digits, lambda row: str(self._generation_at(row))),
            TableColumn("best", 10, self._best),
            TableColumn("cost", 5, lambda row: f"{self._cost(self._generation_at(row)):,}"),
            TableColumn(
                "spent", 7, lambda row: f"{self._generations.spent[self._generation_at(row)][1]:,}"
            ),
            TableColumn(" what changed", 0, self._remark, right=False),
        ]
        self.table.fill(columns, count, 0 if at is None else count - 1 - at)

    def first_choice(self) -> int | None:
        return self.state.course.head

    @property
    def selected(self) -> int:
        if not self.table.count:
            raise BadInput("no generation is complete yet")
        return self._generation_at(self.table.cursor)

    def _generation_at(self, row: int) -> int:
        return self.table.count - 1 - row

    def _drawing(self, row: int) -> Part:
        return self._branches.drawing(self._generation_at(row)), theme.ACCENT

    def _best_of(self, generation: int) -> int | None:
        if generation not in self._bests:
            ranked = self.state.evaluations.ranked(self._generations.population(generation))
            self._bests[generation] = ranked[0] if ranked else None
        return self._bests[generation]

    def _best(self, row: int) -> Part:
        if (best := self._best_of(self._generation_at(row))) is None:
            return "-"
        text = brief(self.state.evaluations.measures(best)[2], 9)
        return (f"★{text}", theme.BEST) if best == self.state.evaluations.best else text

    def _cost(self, generation: int) -> int:
        before, after = self._generations.spent[generation]
        return int(after - before)

    def _changes(self, generation: int) -> str:
        """What the user did between the plan before and this one."""
        seen = self._generations.events
        events = self.state.course.events[
            seen[generation - 1] if generation else 0 : seen[generation]
        ]
        told = (logged.event for logged in events if logged.event.kind not in _UNREMARKABLE)
        return "; ".join(event.summary for event in told)

    def _remark(self, row: int) -> Part:
        generation = self._generation_at(row)
        tags = "[now] " * (generation == self.state.course.head)
        tags += "[marked] " * (generation == self._marked)
        return f" {tags}{self._changes(generation)}", theme.NOTE

    def _explanation(self, width: int, height: int) -> list[Strip]:
        if not self.table.count:
            return []
        generation = self.selected
        plan, best = self._generations.plan(generation), self._best_of(generation)
        settings = self.state.settings_of(generation)
        facts = dotted(
            (f"generation {self._generations.number(generation)}", theme.BOLD),
            "the current line" if self._branches.on_current_line(generation) else "another branch",
            "imported" if plan is None else settings.search.strategy,
            f"population {len(self._generations.population(generation)):,}",
        )
        scores = [] if best is None else [f"best #{best}  ", *vector_text.scores(self.state, best)]
        changes = wrapped(self._changes(generation), width, theme.NOTE, most=2)
        return [line(*facts), line(*scores), *changes]

    def action_head(self) -> None:
        if (head := self.state.course.head) is not None:
            self.table.action_move(self.selected - head)

    def action_preview(self) -> None:
        self.app.open(PopulationPage(self.run, self.selected))

    def action_diagram(self) -> None:
        self.app.open(DiagramPage(self.run, self.selected))

    def action_compare(self) -> None:
        marked, self._marked = self._marked, None
        if marked is None:
            self._marked = self.selected
            self.app.show_message("marked: now move to another generation, and press c again")
        elif marked != self.selected:
            self.app.open(ComparisonPage(self.run, marked, self.selected))
        self.reload()

    def action_rollback(self) -> None:
        self.steering.rollback(self.selected, on_confirm=self.app.back)


class RollbackPage(HistoryPage):
    """The same tree, opened to pick a generation."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key(
            "enter", "rollback", "roll back", "roll back to it, with or without its settings", STEER
        ),
        key("r", "rollback", "", "", STEER),
        key("p", "preview", "population", "this generation's population"),
    ]
    HEADLINE = "roll back to which generation?"

    def first_choice(self) -> int | None:
        head = self.state.course.head
        parent = None if head is None else self._generations.parent(head)
        return head if parent is None else parent
