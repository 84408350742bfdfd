"""The tree of completed generations, in columns: row i is the generation with id i."""

from collections.abc import Iterator

import numpy as np

from gatui.records import Generation
from gatui.state.column import Column


class Generations:
    def __init__(self) -> None:
        #: -1 at the start of a line.
        self.parents = Column(np.int32)
        self.numbers = Column(np.int32)
        #: The number of its plan, or -1 if it was imported.
        self.plans = Column(np.int32)
        #: The calls that the session had made when it was planned, and when it was complete.
        self.spent = Column(np.int32, 2)
        #: How many events had happened when it was planned.
        self.events = Column(np.int32)
        #: All populations, end to end, and where each one ends.
        self.members = Column(np.int32)
        self.ends = Column(np.int64)

    def __len__(self) -> int:
        return len(self.numbers)

    def add(self, generation: Generation, spent: tuple[int, int], events: int) -> None:
        self.parents.append(-1 if generation.parent is None else generation.parent)
        self.numbers.append(generation.number)
        self.plans.append(-1 if generation.plan is None else generation.plan)
        self.spent.append(spent)
        self.events.append(events)
        self.members.extend(generation.population)
        self.ends.append(len(self.members))

    def population(self, generation: int) -> list[int]:
        """As it was stored. `Evaluations.ranked` puts it in today's order."""
        start = self.ends[generation - 1] if generation else 0
        return list(self.members.array[start : self.ends[generation]].tolist())

    def number(self, generation: int) -> int:
        return int(self.numbers[generation])

    def parent(self, generation: int) -> int | None:
        return None if (parent := int(self.parents[generation])) < 0 else parent

    def plan(self, generation: int) -> int | None:
        return None if (plan := int(self.plans[generation])) < 0 else plan

    def ancestry(self, generation: int | None) -> Iterator[int]:
        """`generation`, its parent, and so on back to the start of its line."""
        while generation is not None:
            yield generation
            generation = self.parent(generation)

    def line(self, generation: int | None) -> list[int]:
        """The ids of the line that ends at `generation`, by number."""
        return list(self.ancestry(generation))[::-1]
