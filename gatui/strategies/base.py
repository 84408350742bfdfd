"""What a strategy is given, and what it answers. It keeps nothing between calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from gatui.settings import Fitness, Search
from gatui.space import Floats, Ids, Mask, Space

#: A little JSON, with no NaN or infinity. It is stored with every plan.
Memo = dict[str, Any]


@dataclass(frozen=True)
class History:
    """All that the session knows. In each array, row i is evaluation i. Read only."""

    space: Space
    fitness: Fitness
    #: Some may lie outside the space, after an import or an edit of the bounds.
    genomes: Floats
    #: (train, validation), or (score, NaN). Meaningful only where `valid`.
    scores: Floats
    #: The fitness, turned so that lower is better; infinite where not `valid`.
    loss: Floats
    #: Has a result that counts. Other rows have failed, were struck out or were never sent.
    valid: Mask
    failed: Mask
    #: The valid members of the parent generation, best first. Empty at the start of a line.
    population: Ids
    #: The id of the evaluation that has a result for this genome, good or failed, if any.
    find: Callable[[Floats], int | None]


@dataclass(frozen=True)
class Child:
    #: Inside the space, with whole numbers for discrete genes.
    genome: Floats
    #: A short word for the population table.
    origin: str
    parents: tuple[int, ...] = ()
    #: The genome after crossover and before mutation, for a child that was bred.
    crossed: Floats | None = None


@dataclass(frozen=True)
class Proposal:
    """The next generation's candidates. With none the run is finished, and `note` says why."""

    children: Sequence[Child]
    #: What the strategy is doing, in a line: "probing scales, 14 of 22".
    note: str = ""
    #: Members that survive whatever the children score; the best children fill the other places.
    #: With None, the next population is the best of the whole session.
    kept: Sequence[int] | None = None
    memo: Memo = field(default_factory=dict)


class Strategy(Protocol):
    """A module with these two functions."""

    def refusal(self, space: Space, search: Search) -> str | None:
        """Why the strategy can't run on this space, if it can't."""

    def propose(
        self, history: History, memo: Memo, search: Search, rng: np.random.Generator
    ) -> Proposal:
        """`memo` is the parent generation's, or empty if another strategy or space made that."""
