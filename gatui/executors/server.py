"""Evaluations on a scoring server."""

from collections.abc import Sequence
from concurrent.futures import Future

from gatui.executors.base import CallOrder
from gatui.executors.threads import ThreadedExecutor, in_thread
from gatui.objectives.client import ServerClient
from gatui.objectives.outcomes import Outcome, SubmitOutcome
from gatui.settings import Objective, Value


class ServerExecutor(ThreadedExecutor):
    """Makes one request for each call or submit."""

    def __init__(
        self, objective: Objective, names: Sequence[str] | None, *, key: str | None, **_: object
    ) -> None:
        super().__init__()
        self._client = ServerClient(objective, names, key)

    def evaluate(self, order: CallOrder) -> Outcome:
        return self._client.score(order.values, order.timeout, order.metrics)

    def submit(self, values: list[Value], timeout: float | None) -> Future[SubmitOutcome]:
        return in_thread(
            lambda: self._client.submit(values, timeout),
            lambda cause: SubmitOutcome("unknown", f"the request broke off: {cause}"),
        )

    def shrink(self, workers: int) -> None:
        """Nothing is kept between requests."""

    def close(self) -> None:
        self._client.close()
