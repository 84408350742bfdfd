"""The tree of completed generations, in columns: row i is the generation with id i."""

from collections.abc import Iterator

import numpy as np

from gatui.records import Generation
from gatui.state.column import Column


class Generations:
    """Each has a parent, except at the start of a line."""

    #: -1 at the start of a line.
    parents: Column
    numbers: Column
    #: The number of its latest plan, or -1 if it was imported.
    plans: Column
    #: The calls spent, and the events that had happened: when it began, and when it was complete.
    spent: Column
    events: Column
    #: When it was complete. NaN if it was imported.
    times: Column
    #: All populations, end to end, and where each one ends.
    members: Column
    ends: Column

    def __init__(self) -> None:
        self.parents = Column(np.int32)
        self.numbers = Column(np.int32)
        self.plans = Column(np.int32)
        self.spent = Column(np.int32, 2)
        self.events = Column(np.int32, 2)
        self.times = Column(np.float64)
        self.members = Column(np.int32)
        self.ends = Column(np.int64)

    def __len__(self) -> int:
        return len(self.numbers)

    def add(
        self, generation: Generation, begun: tuple[int, int], ended: tuple[int, int], time: float
    ) -> None:
        """Both moments are (calls spent, events)."""
        self.parents.append(-1 if generation.parent is None else generation.parent)
        self.numbers.append(generation.number)
        self.plans.append(-1 if generation.plan is None else generation.plan)
        self.spent.append((begun[0], ended[0]))
        self.events.append((begun[1], ended[1]))
        self.times.append(np.nan if generation.plan is None else time)
        self.members.extend(generation.population)
        self.ends.append(len(self.members))

    def population(self, generation: int) -> list[int]:
        """As it was stored. `Ranking.ranked` puts it in today's order."""
        start = self.ends[generation - 1] if generation else 0
        return list(self.members.array[start : self.ends[generation]].tolist())

    def number(self, generation: int) -> int:
        return int(self.numbers[generation])

    def parent(self, generation: int) -> int | None:
        parent = int(self.parents[generation])
        return None if parent < 0 else parent

    def plan(self, generation: int) -> int | None:
        plan = int(self.plans[generation])
        return None if plan < 0 else plan

    def ancestry(self, generation: int | None) -> Iterator[int]:
        """`generation`, its parent, and so on back to the start of its line."""
        while generation is not None:
            yield generation
            generation = self.parent(generation)

    def line(self, generation: int | None) -> list[int]:
        """The ids of the line that ends at `generation`, by number."""
        return list(self.ancestry(generation))[::-1]
