"""What the worker needs from a place where evaluations run."""

from concurrent.futures import Future
from typing import Protocol, runtime_checkable

from gatui.objectives.outcomes import Outcome, Receipt
from gatui.settings import Value


class Executor(Protocol):
    """Runs as many evaluations at a time as the worker starts. No method blocks for long."""

    def start(self, values: list[Value], timeout: float | None) -> "Future[Outcome]":
        """The future ends with an outcome, never an exception, unless `close` comes first."""

    def shrink(self, workers: int) -> None:
        """Lets idle evaluators beyond this many go."""

    def close(self) -> None:
        """Ends every evaluation and all its descendants."""


@runtime_checkable
class Submitter(Protocol):
    """An executor whose objective is a server that takes submissions."""

    def submit(self, values: list[Value], timeout: float | None) -> "Future[Receipt]":
        """Sends the vector once. The future always ends with a receipt."""
