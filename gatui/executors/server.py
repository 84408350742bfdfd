"""Evaluations on a scoring server."""

from collections.abc import Sequence
from concurrent.futures import Future

from gatui.executors.threads import evaluation, in_thread
from gatui.objectives.outcomes import Outcome, Receipt
from gatui.objectives.service import Service
from gatui.settings import Objective, Value


class ServerExecutor:
    def __init__(
        self, objective: Objective, names: Sequence[str] | None, *, key: str | None, **_: object
    ) -> None:
        self._service = Service(objective, names, key)

    def start(self, values: list[Value], timeout: float | None) -> Future[Outcome]:
        return evaluation(lambda: self._service.score(values, timeout))

    def submit(self, values: list[Value], timeout: float | None) -> Future[Receipt]:
        return in_thread(
            lambda: self._service.submit(values, timeout),
            lambda cause: Receipt("unknown", f"the request broke off: {cause}"),
        )

    def shrink(self, workers: int) -> None:
        """Nothing is kept between requests."""

    def close(self) -> None:
        self._service.close()
