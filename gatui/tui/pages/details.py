"""All about one evaluation: its values in full, how it was bred, and what it printed."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.analysis.columns import Columns
from gatui.metrics import named
from gatui.session.history import EvaluationStatus
from gatui.settings import Value
from gatui.text import counted, number, one_line
from gatui.tui import theme, vector_text
from gatui.tui.keys import key
from gatui.tui.pages.vector import VectorPage
from gatui.tui.run import Run
from gatui.tui.styled_text import (
    BLANK,
    aligned,
    brief_value,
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

#: The most repeats that are listed.
_REPEATS = 30


class DetailsPage(VectorPage):
    """One evaluation, and a way up through its ancestors."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("1", "parent(0)", "parent", "walk up to its first parent; esc comes back"),
        key("2", "parent(1)", "other parent", "walk up to its second parent"),
    ]
    FIRST_KEYS = ("1", "2", "s", "c")

    def __init__(self, run: Run, id: int) -> None:
        super().__init__(run)
        self._view = DocumentView("details", self._document)
        #: From the evaluation that was opened up to the ancestor that is shown.
        self._walk = [run.history.birth(id)]

    def body(self) -> ComposeResult:
        yield self._view

    def selection(self) -> int:
        return self._walk[-1].id

    def reload(self) -> None:
        self._view.set_title(" ← ".join(f"#{birth.id}" for birth in self._walk[-6:]))
        self._view.rewrite()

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
        columns = Columns(self.state)
        sections = [self._facts(columns, width), self._values(), self._metrics(columns)]
        later = [self._repeats(width), self._lineage(width), self._output(width)]
        if self.state.results.status(self.selected) is EvaluationStatus.FAILED:
            later.reverse()
        lines = []
        for section in filter(None, sections + later):
            lines += [*section, BLANK]
        return lines[:-1]

    def _facts(self, columns: Columns, width: int) -> list[Strip]:
        row = self.run.history.evaluation(self.selected)
        generation = columns.generation(row.id)
        parents = " and ".join(f"#{parent}" for parent in self._walk[-1].parents)
        facts = dotted(
            ("★ the best", theme.BEST) if row.id == self.state.ranking.best else None,
            row.origin,
            None if generation is None else f"generation {generation}",
            None if row.seconds is None else f"took {took(row.seconds)}",
            f"the mean of {row.repeats:,} results" if row.repeats > 1 else None,
            f"from {parents}" if parents else None,
        )
        scores = vector_text.scores(columns, row.id)
        if scores and columns.criteria.is_pair:
            scores.append([f"gap {number(columns.gap(row.id))}"])
        flaws = [] if row.status == "ok" else [row.status]
        if row.id in self.run.status.running and self.state.results.is_pending(row.id):
            facts += [" · ", ("running", theme.ACCENT)]
            flaws = []
        if not row.in_space:
            flaws.append("outside the present space: it is never the best, and never submitted")
        broken = columns.broken_limits(row.id)
        if broken:
            flaws.append(f"infeasible: it breaks {', '.join(map(str, broken))}")
        lines = [line(*facts), *vector_text.flowed(scores, width)]
        for flaw in flaws:
            lines += wrapped(flaw, width, theme.BAD, most=6)
        return lines

    @property
    def _compared(self) -> dict[str, int]:
        """The evaluation and the best, by their titles."""
        compared = {f"#{self.selected}": self.selected}
        best = self.state.ranking.best
        if best is not None and best != self.selected:
            compared[f"best, #{best}"] = best
        return compared

    def _repeats(self, width: int) -> list[Strip]:
        """The latest, and how many are still to come."""
        lines = []
        for result in self.run.history.repeat_results(self.selected)[-_REPEATS:]:
            metrics = result.metrics or named(result.scores)
            counting = (name for name in self.state.criteria.names if name in metrics)
            words = ", ".join(f"{name} {number(metrics[name])}" for name in counting)
            if result.status != "ok":
                words = f"{result.status}: {result.reason}"
            lines.append(line((f"repeat {result.repeat}  ", theme.NOTE), one_line(words, width)))
        owed = len(self.state.queue.repeats.get(self.selected, ()))
        if owed:
            lines.append(line((f"{counted(owed, 'repeat')} to come", theme.NOTE)))
        return lines

    def _metrics(self, columns: Columns) -> list[Strip]:
        own = self.state.results.metrics(self.selected)
        if not own or not (columns.has_named_metrics or own.keys() - columns.metrics):
            return []
        compared = self._compared
        rows = [headings(["metric", *compared, ""])]
        for name in dict.fromkeys([*columns.metrics, *own]):
            values = [columns.metric(id, name) for id in compared.values()]
            texts = ["-" if value is None else exact(value) for value in values]
            rows.append(
                [(name, theme.ACCENT), *texts, (columns.criteria.role_of(name), theme.NOTE)]
            )
        return aligned(rows)

    def _values(self) -> list[Strip]:
        columns: dict[str, Sequence[Value]] = {
            title: self.state.vectors.values(id) for title, id in self._compared.items()
        }
        start = self.state.space.start_values
        if start is not None:
            columns["start"] = start
        genes = zip(self.state.space.names, *columns.values(), strict=True)
        rows = [headings(["", *columns])]
        rows += ([(name, theme.ACCENT), *map(exact, values)] for name, *values in genes)
        return aligned(rows, most=200)

    def _lineage(self, width: int) -> list[Strip]:
        birth = self.run.history.birth(self.selected)  # a parameter may have been added
        if birth.after_crossover is None:
            return []
        parents = [self.state.vectors.values(parent) for parent in birth.parents]
        titles = [f"parent #{parent}" for parent in birth.parents]
        show = exact if width >= _EXACT_LINEAGE else brief_value
        rows = [headings(["", *titles, "after crossover ", "after mutation "])]
        for gene, name in enumerate(self.state.space.names):
            inherited = [parent[gene] for parent in parents]
            crossed = birth.after_crossover[gene]
            mutated = birth.after_mutation[gene]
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
