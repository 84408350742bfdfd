"""All about one evaluation: its values in full, how it was bred, and what it printed."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.settings import Value
from gatui.state import EvaluationStatus
from gatui.text import number
from gatui.tui import theme, vector_text
from gatui.tui.keys import key
from gatui.tui.pages.vector import VectorPage
from gatui.tui.run import Run
from gatui.tui.styled_text import (
    BLANK,
    aligned,
    brief,
    dotted,
    exact,
    headings,
    line,
    took,
    wrapped,
)
from gatui.tui.widgets.scroller import DocumentView

#: The width that holds four columns of numbers with all their digits.
_EXACT_LINEAGE = 120


class DetailsPage(VectorPage):
    """One evaluation, and a way up through its ancestors."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("1", "parent(0)", "parent", "walk up to its first parent; esc comes back"),
        key("2", "parent(1)", "other parent", "walk up to its second parent"),
    ]
    FIRST_KEYS = ("1", "2")

    def __init__(self, run: Run, id: int) -> None:
        super().__init__(run)
        self._reader = DocumentView("details", self._document)
        #: From the evaluation that was opened up to the ancestor that is shown.
        self._walk = [run.history.birth(id)]

    def body(self) -> ComposeResult:
        yield self._reader

    def selection(self) -> int:
        return self._walk[-1].id

    def reload(self) -> None:
        self._reader.set_title(" ← ".join(f"#{birth.id}" for birth in self._walk[-6:]))
        self._reader.rewrite()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "parent" or parameters[0] in range(len(self._walk[-1].parents))

    def action_parent(self, which: int) -> None:
        self._walk.append(self.run.history.birth(self._walk[-1].parents[which]))
        self.reload()

    def action_back(self) -> None:
        if len(self._walk) == 1:
            super().action_back()
        else:
            self._walk.pop()
            self.reload()

    def _document(self, width: int) -> list[Strip]:
        sections = [self._facts(width), self._values(), self._lineage(width), self._output(width)]
        if self.state.evaluations.standing(self.selected) is EvaluationStatus.FAILED:
            sections.insert(2, sections.pop())
        return [strip for section in sections if section for strip in (*section, BLANK)][:-1]

    def _facts(self, width: int) -> list[Strip]:
        row, best = self.run.history.evaluation(self.selected), self.state.evaluations.best
        parents = " and ".join(f"#{parent}" for parent in self._walk[-1].parents)
        facts = dotted(
            ("★ the best", theme.BEST) if row.id == best else None,
            row.origin,
            None if row.generation is None else f"generation {row.generation}",
            None if row.seconds is None else f"took {took(row.seconds)}",
            parents and f"from {parents}",
        )
        lines = [line(*facts)]
        if scores := vector_text.scores(self.state, row.id):
            if row.train is not None:
                scores.append(f"  gap {number(vector_text.gaps(self.state, [row.id])[0])}")
            lines.append(line(*scores))
        if row.status != "ok":
            lines += wrapped(row.status, width, theme.BAD, most=6)
        return lines

    def _values(self) -> list[Strip]:
        evaluations = self.state.evaluations
        columns: dict[str, Sequence[Value]] = {f"#{self.selected}": self._walk[-1].after_mutation}
        if (best := evaluations.best) not in (None, self.selected):
            columns[f"best, #{best}"] = evaluations.values(best or 0)
        if (start := self.state.settings.space.start) is not None:
            columns["start"] = start
        genes = zip(self.state.space.names, *columns.values(), strict=True)
        rows = [headings(["", *columns])]
        rows += ([(name, theme.ACCENT), *map(exact, values)] for name, *values in genes)
        return aligned(rows, most=200)

    def _lineage(self, width: int) -> list[Strip]:
        birth = self._walk[-1]
        if birth.after_crossover is None:
            return []
        parents = [self.state.evaluations.values(parent) for parent in birth.parents]
        titles = [f"parent #{parent}" for parent in birth.parents]
        show = exact if width >= _EXACT_LINEAGE else brief
        rows = [headings(["", *titles, "after crossover ", "after mutation "])]
        for gene, name in enumerate(self.state.space.names):
            inherited = [parent[gene] for parent in parents]
            crossed, mutated = birth.after_crossover[gene], birth.after_mutation[gene]
            rows.append(
                [
                    (name, theme.ACCENT),
                    *map(show, inherited),
                    vector_text.marked(show(crossed), crossed not in inherited),
                    vector_text.marked(show(mutated), mutated != crossed),
                ]
            )
        return [line(("lineage", theme.BOLD), " (* changed in that step)"), *aligned(rows)]

    def _output(self, width: int) -> list[Strip]:
        result = self.run.history.result(self.selected)
        if not (result and result.output.strip()):
            return []
        return [line(("the end of its output", theme.BOLD)), *wrapped(result.output, width)]


class OverviewPage(VectorPage):
    """A page of several evaluations, from which the selected one's details open."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "details", "details", "details and lineage"),
    ]

    def action_details(self) -> None:
        self.app.open(DetailsPage(self.run, self.selected))
