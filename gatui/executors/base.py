"""What the worker needs from a place where evaluations run."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from gatui.objectives.outcomes import Outcome, SubmitOutcome
from gatui.settings import Value


@dataclass(frozen=True)
class CallOrder:
    """One call of the objective, as the worker asks for it."""

    #: The call's number in the session.
    call: int
    values: list[Value]
    timeout: float | None
    #: The names in `[fitness.metrics]` right now. There may be none.
    metrics: tuple[str, ...] = ()


class Executor(Protocol):
    """Runs as many evaluations at a time as the worker starts. No method blocks for long."""

    def start(self, order: CallOrder) -> None:
        """Unless this raises or `close` comes first, `poll` gives the call's outcome once."""

    def poll(self, patience: float) -> list[tuple[int, Outcome]]:
        """The calls that have ended, by number. Waits that long at most for the first."""

    def shrink(self, workers: int) -> None:
        """Lets idle evaluators beyond this many go."""

    def close(self) -> None:
        """Ends every evaluation and all its descendants."""


@runtime_checkable
class Submitter(Protocol):
    """An executor whose objective is a server that takes submissions."""

    def submit(self, values: list[Value], timeout: float | None) -> "Future[SubmitOutcome]":
        """Sends the vector once. The future always ends with a receipt."""
