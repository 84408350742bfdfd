"""The tree of generations, laid out in lanes as `git log --graph` does, the newest on top."""

from dataclasses import dataclass

import numpy as np

from gatui.state.generations import Generations


@dataclass(frozen=True)
class _Branch:
    tip: int
    first: int
    #: The generation that it grew from, or -1.
    fork: int
    lane: int

    @property
    def bottom(self) -> int:
        return self.first if self.fork < 0 else self.fork


class Branches:
    """The work grows with the number of rollbacks, hardly with the number of generations."""

    def __init__(self, generations: Generations, head: int | None) -> None:
        self._parents, self._head = generations.parents.array.copy(), head
        ids = np.arange(len(self._parents))
        #: Where each stretch of generations that follow one another begins.
        self._starts = np.flatnonzero((self._parents != ids - 1) | (ids == 0))
        self._branch_of = np.full(len(ids), -1)
        self._branches: list[_Branch] = []
        ends = [*(self._starts[1:] - 1), len(ids) - 1] if len(ids) else []
        for tip in ([] if head is None else [head]) + ends[::-1]:
            if self._branch_of[tip] < 0:
                self._grow(int(tip))
        self.width = 2 * max((branch.lane for branch in self._branches), default=0) + 1

    def on_current_line(self, generation: int) -> bool:
        return self._head is not None and bool(self._branch_of[generation] == 0)

    def drawing(self, generation: int) -> str:
        own = self._branches[self._branch_of[generation]]
        cells = [" "] * self.width
        for branch in self._branches:
            if branch.bottom < generation < branch.tip:
                cells[2 * branch.lane] = "│"
        for branch in self._branches:
            if branch.fork == generation:
                near, far = sorted((2 * own.lane, 2 * branch.lane))
                for place in range(near + 1, far):
                    cells[place] = {"│": "┼", "╯": "┴", " ": "─"}.get(cells[place], cells[place])
                corner = "╯" if branch.lane > own.lane else "╰"
                cells[2 * branch.lane] = corner if cells[2 * branch.lane] == " " else "┴"
        current = "◉" if generation == self._head else "●"
        cells[2 * own.lane] = current if self.on_current_line(generation) else "○"
        return "".join(cells)

    def _grow(self, tip: int) -> None:
        """Claims `tip` and its ancestors, down to one that another branch has."""
        first = generation = tip
        while generation >= 0 and self._branch_of[generation] < 0:
            start = self._starts[np.searchsorted(self._starts, generation, "right") - 1]
            first = int(start + np.count_nonzero(self._branch_of[start:generation] >= 0))
            self._branch_of[first : generation + 1] = len(self._branches)
            generation = int(self._parents[first])
        bottom = first if generation < 0 else generation
        taken = {b.lane for b in self._branches if b.bottom <= tip and bottom <= b.tip}
        lane = min(set(range(len(taken) + 1)) - taken)
        self._branches.append(_Branch(tip, first, generation, lane))
