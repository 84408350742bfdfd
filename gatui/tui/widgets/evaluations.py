"""A table of evaluations, whose cursor stays on its vector while the rows move."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rich.cells import cell_len
from textual.message import Message

from gatui.errors import BadInput
from gatui.settings import Value
from gatui.space import Ids, Space
from gatui.state import EvaluationStatus
from gatui.text import duration
from gatui.tui import query, theme, vector_text
from gatui.tui.run import Run
from gatui.tui.styled_text import Part, brief, took
from gatui.tui.widgets.table import TableColumn, TableView

_NUMBER_WIDTH = 9


def gene_columns(space: Space, cell: Callable[[int, int, int], Part]) -> list[TableColumn]:
    """`cell` takes the gene, the column's width and the row."""
    columns = []
    for gene, (name, choices) in enumerate(zip(space.names, space.choices, strict=True)):
        needed = max((cell_len(brief(c)) for c in choices[:100]), default=_NUMBER_WIDTH)
        if space.discrete[gene] and not choices:
            needed = max(len(f"{bound[gene]:.0f}") for bound in (space.low, space.high))
        width = min(20, max(needed, cell_len(name)))
        columns.append(TableColumn(name, width + 1, partial(cell, gene, width)))
    return columns


class EvaluationTable(TableView):
    """Evaluations by rank, or as the user has filtered and sorted them."""

    @dataclass
    class Dropped(Message):
        """The filter or the order no longer applies."""

        reason: str

    def __init__(self, run: Run, title: str, *, gap: bool = False) -> None:
        super().__init__(title, frozen=3)
        self._run, self._state, self._gap = run, run.state, gap
        self._members: Ids = np.empty(0, np.int64)
        self._ids = self._ranks = self._members
        self._best: int | None = None
        self._values: tuple[int, list[Value]] = (-1, [])
        #: The row that the user has moved to. Until then, the cursor follows the best.
        self._chosen: int | None = None
        self._with_best = False
        self.filter = ""
        self.order: str | None = None
        self.descending = False

    @property
    def selected(self) -> int | None:
        return int(self._ids[self.cursor]) if self.count else None

    @property
    def summary(self) -> str:
        """How the rows were picked and ordered."""
        shown = int(np.count_nonzero(self._ranks >= 0))
        words = [f"/ {self.filter}: {shown:,} of {len(self._members):,}"] if self.filter else []
        if self.order or self.descending:
            words.append(f"by {self.order or 'rank'} {'↓' if self.descending else '↑'}")
        return " · ".join(words)

    def choose(self, id: int | None) -> None:
        """Goes to an evaluation, which gets a row even if it is none of the members."""
        self._chosen = id
        self._arrange_rows()

    def action_move(self, rows: int) -> None:
        super().action_move(rows)
        self._chosen = self.selected

    def show(self, members: Sequence[int] | Ids, *, with_best: bool = False) -> None:
        """`with_best` gives the best a row even if it is none of the members."""
        loss, self._with_best = self._state.evaluations.loss, with_best
        listed = np.zeros(len(loss), bool)
        listed[members] = True
        ids = np.flatnonzero(listed)
        self._members = ids[np.argsort(loss[ids], kind="stable")]
        self._arrange_rows()

    def _arrange_rows(self) -> None:
        dropped = self._drop_what_no_longer_applies()
        self._fill_rows()
        if dropped:
            self.post_message(self.Dropped(dropped))

    def _drop_what_no_longer_applies(self) -> str:
        """The first result or an edit can take a column away, or change its kind."""
        dropped = []
        try:
            query.check(self._state, self.filter)
        except BadInput as error:
            dropped.append(f"the filter is dropped: {error}")
            self.filter = ""
        try:
            self.order = self.order and query.field_named(self._state, self.order)
        except BadInput as error:
            dropped.append(f"the order is dropped: {error}")
            self.order, self.descending = None, False
        return "\n".join(dropped)

    def _including(self, ids: Ids, guest: int | None) -> Ids:
        if guest is None or guest in ids:
            return ids
        loss = self._state.evaluations.loss
        return np.insert(ids, np.searchsorted(loss[ids], loss[guest]), guest)

    def _fill_rows(self) -> None:
        state, loss = self._state, self._state.evaluations.loss
        ids = self._including(self._members, state.evaluations.best if self._with_best else None)
        kept = query.matching(state, ids, self.filter)
        ids = self._including(kept, self._chosen)
        if self.order:
            ids = query.ordered(state, ids, self.order, descending=self.descending)
        elif self.descending:
            ids = ids[::-1]
        # A rank is -1 for a guest, and 0 for a member with no result that counts.
        ranks = np.full(len(loss), -1)
        ranks[self._members] = np.arange(1, len(self._members) + 1) * (loss[self._members] < np.inf)
        if len(kept) < len(ids):
            ranks[self._chosen] = -1
        self._ids, self._ranks, self._best = ids, ranks[ids], state.evaluations.best
        wanted = np.flatnonzero(ids == (self._best if self._chosen is None else self._chosen))
        self.fill(self._columns(), len(ids), int(wanted[0]) if len(wanted) else 0)

    def _columns(self) -> list[TableColumn]:
        state = self._state
        columns = [
            TableColumn("rank", max(4, len(str(len(self._members))) + 1), self._rank),
            TableColumn("id", max(3, len(str(len(state.evaluations)))) + 1, self._id_cell),
            TableColumn(vector_text.score_name(state), 10, self._fitness),
        ]
        if state.pairs:
            columns.append(TableColumn("train", _NUMBER_WIDTH, partial(self._error, 0)))
            columns.append(TableColumn("validation", 10, partial(self._error, 1)))
        if self._gap:
            columns.append(TableColumn("gap", _NUMBER_WIDTH, self._gap_of))
        origins = min(10, max(map(len, ["origin", *state.evaluations.origin_words])))
        columns.append(TableColumn(" origin", origins + 1, self._origin, right=False))
        if self._run.unit == "call":
            columns.append(TableColumn("took", 7, self._took))
        return columns + gene_columns(state.space, self._gene)

    def _rank(self, row: int) -> Part:
        rank = int(self._ranks[row])
        text = str(rank) if rank > 0 else "out" if rank else ""
        return (f"★{text}", theme.BEST) if self._ids[row] == self._best else text

    def _id_cell(self, row: int) -> Part:
        return str(self._ids[row])

    def _fitness(self, row: int) -> Part:
        id = int(self._ids[row])
        if (began := self._run.status.running.get(id)) is not None:
            return f"▶ {duration(time.time() - began)}", theme.ACCENT
        standing = self._state.evaluations.standing(id)
        if standing is EvaluationStatus.PENDING or id in self._state.course.retries:
            return "queued", theme.DIM
        if standing is not EvaluationStatus.OK:
            return standing.word, theme.BAD
        fitness = brief(self._state.evaluations.measures(id)[2], 10)
        return fitness, theme.BEST if id == self._best else None

    def _error(self, which: int, row: int) -> Part:
        return brief(self._state.evaluations.measures(self._ids[row])[which], _NUMBER_WIDTH)

    def _gap_of(self, row: int) -> Part:
        gap = float(vector_text.gaps(self._state, [self._ids[row]])[0])
        return brief(None if np.isnan(gap) else gap, _NUMBER_WIDTH)

    def _origin(self, row: int) -> Part:
        origin = self._state.evaluations.origin(self._ids[row])
        return f" {origin}", theme.NOTE if origin in ("injected", "imported") else None

    def _took(self, row: int) -> Part:
        seconds = float(self._state.evaluations.seconds[self._ids[row]])
        return "-" if np.isnan(seconds) else took(seconds)

    def _gene(self, gene: int, width: int, row: int) -> Part:
        if self._values[0] != (id := int(self._ids[row])):
            self._values = id, self._state.evaluations.values(id)
        return brief(self._values[1][gene], width)
