"""Evaluations in processes on this machine."""

import os
from collections.abc import Sequence

from gatui.boundary import Boundary
from gatui.executors.base import CallOrder
from gatui.executors.jobs import PreparedJob, boundary_control
from gatui.executors.runner.messages import CallControl, RunnerProgress
from gatui.executors.runner.pool import Pool, PoolCall
from gatui.executors.threads import ThreadedExecutor
from gatui.objectives.outcomes import Outcome
from gatui.objectives.own_code import OwnCode
from gatui.settings import Objective


class LocalExecutor(ThreadedExecutor):
    """Runs a function or a command in a pool of processes."""

    def __init__(
        self,
        objective: Objective,
        names: Sequence[str] | None,
        *,
        function: bytes | None,
        code: OwnCode | None = None,
        **_: object,
    ) -> None:
        super().__init__()
        self._prepared = PreparedJob(objective, names, function, code)
        self._pool = Pool(self._prepared.job, _cores(), objective.workers)
        self._calls: dict[int, PoolCall] = {}
        try:
            self._prepared.require_ready(self._pool.prepare())
        except BaseException:
            self.close()
            raise

    def start(self, order: CallOrder) -> None:
        def pass_on(progress: RunnerProgress) -> None:
            self._news.put((order.call, self._prepared.progress(progress)))

        self._calls[order.call] = PoolCall(self._prepared.request(order), pass_on)
        super().start(order)

    def evaluate(self, order: CallOrder) -> Outcome:
        try:
            reply = self._pool.evaluate(self._calls[order.call])
        finally:
            del self._calls[order.call]
        if progress := self._prepared.last_progress(reply, order):
            self._news.put((order.call, progress))
        return self._prepared.outcome(reply)

    def set_boundary(self, call: int, boundary: Boundary | None) -> None:
        self._tell(call, boundary_control(boundary))

    def kill(self, call: int) -> None:
        self._tell(call, CallControl(kind="kill"))

    def _tell(self, call: int, control: CallControl) -> None:
        if running := self._calls.get(call):
            running.tell(control)

    def shrink(self, workers: int) -> None:
        self._pool.shrink(workers)

    def close(self) -> None:
        self._pool.close()


def _cores() -> int:
    """Those that Slurm or taskset allow, where the system can say."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
