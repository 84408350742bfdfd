"""One iteration: the population, and each child's parents, crossover and mutation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.strip import Strip

from gatui.analysis.columns import Columns
from gatui.errors import BadInput
from gatui.session.history import Birth, EvaluationStatus
from gatui.settings import Value
from gatui.tui import theme, vector_text
from gatui.tui.keys import key
from gatui.tui.pages.details import OverviewPage
from gatui.tui.run import Run
from gatui.tui.styled_text import Part, brief, brief_value, line
from gatui.tui.widgets.evaluations import gene_columns, width_for
from gatui.tui.widgets.table import TableColumn, TableView


@dataclass(frozen=True)
class _Step:
    """One row of the diagram."""

    label: str
    id: int | None = None
    #: Where they are not the evaluation's own.
    values: Sequence[Value] | None = None
    #: What it was made from. A gene that none of these has is marked.
    sources: Sequence[Sequence[Value]] = ()


class DiagramPage(OverviewPage):
    """How one generation came from the one before it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("p", "turn(-1)", "earlier", "the generation before"),
        key("n", "turn(1)", "later", "the generation after"),
        key("tab", "jump", "population/children", "to the population, or to the children"),
    ]
    FIRST_KEYS = ("p", "n", "tab", "enter", "s", "c")

    def __init__(self, run: Run, generation: int | None = None) -> None:
        super().__init__(run)
        if generation is None:
            generation = run.state.line.head
        if generation is None:
            raise BadInput("no generation is complete yet")
        self._generation = generation
        self.table = TableView("diagram", frozen=3, empty="This generation was imported, not bred.")
        self._steps: list[_Step] = []
        self._children_at = 0
        self._columns = Columns(run.state)

    def body(self) -> ComposeResult:
        yield self.table

    def on_mount(self) -> None:
        self._show(self._generation)

    def idle_notice(self, width: int) -> list[Strip]:
        is_bred = any(step.sources for step in self._steps)
        return [line(("* changed in that step" if is_bred else "", theme.DIM))]

    def selection(self) -> int | None:
        return self._steps[self.table.cursor].id if self._steps else None

    def _show(self, generation: int) -> None:
        generations = self.state.generations
        history = self.run.history
        self._generation = generation
        self._columns = Columns(self.state, history.criteria_of(generation))
        self._steps = []
        parent = generations.parent(generation)
        plan = generations.plan(generation)
        if parent is not None and plan is not None:
            before = self._columns.ranked(generations.population(parent)).tolist()
            self._steps = [_Step(f"population {rank}", id) for rank, id in enumerate(before, 1)]
            self._steps.append(_Step(""))
        self._children_at = len(self._steps)
        for number, birth in enumerate(history.births(generation), 1):
            self._steps += self._steps_of(birth, number)
        fitness = self._columns.fitness_name
        columns = [
            TableColumn("", 15, self._label, right=False),
            TableColumn("id", max(3, len(str(len(self.state.vectors)))), self._id_cell),
            TableColumn(fitness, width_for(fitness), self._fitness),
            *gene_columns(self.state.space, self._gene),
        ]
        self.table.fill(columns, len(self._steps), self._children_at)
        self.table.top = self._children_at
        name = f"generation {generations.number(generation)}"
        if plan is not None and history.plan(plan).asynchronous:
            self.table.set_title(f"the results that made {name}, as they came")
        else:
            self.table.set_title(f"how {name} was bred")
        self.table.set_subtitle(vector_text.under(self._columns))

    def _steps_of(self, birth: Birth, number: int) -> list[_Step]:
        if birth.after_crossover is None:
            return [_Step(f"{number:<3} {self.state.vectors.origin(birth.id)}", birth.id)]
        parents = [self.state.vectors.values(parent) for parent in birth.parents]
        return [
            _Step(f"{number:<3} ╭ parent", birth.parents[0]),
            *(_Step("    ├ parent", parent) for parent in birth.parents[1:]),
            _Step("    ├ crossover", None, birth.after_crossover, parents),
            _Step("    ╰ mutation", birth.id, None, [birth.after_crossover]),
        ]

    def _label(self, row: int) -> Part:
        return self._steps[row].label, theme.ACCENT

    def _id_cell(self, row: int) -> Part:
        id = self._steps[row].id
        return "" if id is None else str(id)

    def _fitness(self, row: int) -> Part:
        id = self._steps[row].id
        if id is None:
            return ""
        if self.state.results.status(id) is EvaluationStatus.STOPPED:
            return "stopped", theme.NOTE
        if self._columns.broken_limits(id):
            return f"!{brief(self._columns.fitness(id), 8)}", theme.BAD
        return brief(self._columns.fitness(id), 9)

    def _gene(self, gene: int, width: int, row: int) -> Part:
        step = self._steps[row]
        values = step.values if step.id is None else self.state.vectors.values(step.id)
        if values is None:
            return ""
        changed = bool(step.sources) and all(each[gene] != values[gene] for each in step.sources)
        return vector_text.marked(brief_value(values[gene], width), changed)

    def action_jump(self) -> None:
        row = self._children_at if self.table.cursor < self._children_at else 0
        self.table.top = self.table.cursor = row

    def action_turn(self, direction: int) -> None:
        generations = self.state.generations
        if direction < 0:
            found = generations.parent(self._generation)
        else:
            children = (generations.parents.array == self._generation).nonzero()[0]
            found = int(children[-1]) if len(children) else None
        if found is None:
            raise BadInput(f"this is the {'first' if direction < 0 else 'last'} of its line")
        self._show(found)
