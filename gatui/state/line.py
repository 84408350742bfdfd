"""The current line: its last generation, and the one under way."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from gatui.records import Generation, Plan


@dataclass
class Line:
    """A generation is one plan or, in an asynchronous search, the next results to arrive."""

    #: The id of the line's last generation.
    head: int | None = None
    #: The latest plan, while its generation is under way.
    plan: Plan | None = None
    #: How many events had happened when it was made.
    plan_events: int = 0
    #: The calls spent and the events seen when the generation under way began.
    begun: tuple[int, int] | None = None
    #: The results of asynchronous plans that no generation has taken in yet.
    arrived: list[int] = field(default_factory=list)
    #: Vectors that join the next plan: the user's on any line, and late results on this one.
    joining: dict[int, Literal["user", "late"]] = field(default_factory=dict)

    #: How many plans all lines have had.
    plans: int = 0
    #: The memos of earlier plans were made for another space, or in another format.
    first_usable_memo: int = 0

    @property
    def generational_plan(self) -> Plan | None:
        """The open plan, if nothing more is planned until all its members have a result."""
        return None if self.plan is None or self.plan.asynchronous else self.plan

    def open(self, plan: Plan, spent: int, events: int) -> None:
        self.plan = plan
        self.plan_events = events
        self.plans += 1
        if not plan.asynchronous:
            self.arrived = []
        if not plan.asynchronous or self.begun is None:
            self.begun = (spent, events)

    def receive(self, vector: int) -> None:
        """A vector of an asynchronous plan has its result."""
        self.arrived.append(vector)
        self.joining.pop(vector, None)

    def join_late(self, vectors: Iterable[int]) -> None:
        for vector in vectors:
            self.joining.setdefault(vector, "late")

    def close(self, generation: Generation, *, calls_owed: bool) -> None:
        if self.generational_plan and self.joining:
            for member in self.generational_plan.members:
                self.joining.pop(member, None)
        self.arrived = [vector for vector in self.arrived if vector not in generation.members]
        self.head = generation.id
        self.begun = None
        if not calls_owed:
            self.plan = None

    def drop_plan(self) -> None:
        self.plan = None
        self.begun = None

    def move_to(self, generation: int | None) -> None:
        self.drop_plan()
        self.head = generation
        self.arrived = []
        self.joining = {vector: why for vector, why in self.joining.items() if why == "user"}

    def forget_memos(self) -> None:
        self.first_usable_memo = self.plans
