"""The vectors that the user wants scored now."""

from dataclasses import dataclass, field

from gatui.records import Event, Miss, Result


@dataclass
class Tries:
    """Each gets one call, ahead of the queue, and also while the run is paused or finished."""

    #: Until their call has ended, in the order given.
    open: list[int] = field(default_factory=list)
    #: Why the last try of a vector gave no result.
    missed: dict[int, str] = field(default_factory=dict)

    def apply(self, event: Event) -> None:
        if event.kind == "try":
            self.open = list(dict.fromkeys([*self.open, *event.ids]))
            self.missed = {v: why for v, why in self.missed.items() if v not in event.ids}
        elif event.kind == "untried":
            self.open = [vector for vector in self.open if vector not in event.ids]
            self.missed.update(dict.fromkeys(event.ids, event.summary))

    def end(self, record: Result | Miss) -> bool:
        """Says whether its vector was being tried."""
        if record.id not in self.open:
            return False
        self.open.remove(record.id)
        if isinstance(record, Miss):
            self.missed[record.id] = record.reason
        return True
