"""Evaluations in processes on this machine."""

import os
from collections.abc import Sequence

from gatui.executors.base import CallOrder
from gatui.executors.jobs import PreparedJob
from gatui.executors.runner.pool import Pool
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
        try:
            self._prepared.require_ready(self._pool.check())
        except BaseException:
            self.close()
            raise

    def evaluate(self, order: CallOrder) -> Outcome:
        return self._prepared.outcome(self._pool.evaluate(self._prepared.request(order)))

    def shrink(self, workers: int) -> None:
        self._pool.shrink(workers)

    def close(self) -> None:
        self._pool.close()


def _cores() -> int:
    """Those that Slurm or taskset allow, where the system can say."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
