"""Evaluations on a Dask cluster. Each Dask worker runs the same pool as a local run does."""

import contextlib
import queue
import secrets
import threading
from collections.abc import Sequence
from importlib import resources
from typing import Any

import cloudpickle

from gatui.errors import BadInput, MissingExtra
from gatui.executors.base import CallOrder
from gatui.executors.jobs import Program
from gatui.executors.runner.messages import Job, Report
from gatui.executors.threads import ThreadedExecutor
from gatui.objectives.outcomes import Fault, Outcome
from gatui.settings import Objective, Value
from gatui.text import one_line

try:
    from distributed import Client

    from gatui.executors import plugins
except ImportError:
    raise MissingExtra("objective.scheduler", "dask") from None

cloudpickle.register_pickle_by_value(plugins)

CONNECT_SECONDS = 10.0


class ClusterExecutor(ThreadedExecutor):
    def __init__(
        self,
        objective: Objective,
        names: Sequence[str] | None,
        *,
        function: bytes | None,
        **_: object,
    ) -> None:
        super().__init__()
        self._address = str(objective.scheduler)
        self._program = Program(objective, names, function)
        self._lock = threading.Lock()
        self._closed = False
        try:
            self._link = _Link(self._address, self._program.job)
        except Exception as error:
            cause = one_line(str(error) or type(error).__name__, 150)
            raise BadInput(
                f"objective.scheduler: cannot use a Dask scheduler at {self._address}: {cause}. "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None
        try:
            for worker, report in self._link.check().items():
                self._program.require_ready(report, f" on the Dask worker {worker}")
        except BaseException:
            self.close()
            raise

    def shrink(self, workers: int) -> None:
        """A Dask worker keeps no more evaluators than it has threads."""

    def close(self) -> None:
        self._closed = True
        self._link.close()

    def evaluate(self, order: CallOrder) -> Outcome:
        link = self._link
        if not link.is_sound():
            with self._lock:
                # Calls that waited here share the attempt that the first of them made.
                if link is self._link and not self._closed:
                    self._reconnect()
                link = self._link
            if self._closed or not link.is_sound():
                return Fault(f"no connection to the Dask scheduler {self._address}", reached=False)
        argument = list(self._program.argument(order.values))
        return self._program.outcome(link.evaluate(argument, order.timeout))

    def _reconnect(self) -> None:
        self._link.close()
        with contextlib.suppress(Exception):
            self._link = _Link(self._address, self._program.job)
        if self._closed:
            self._link.close()


class _Link:
    """One connection. When it drops, the scheduler ends everything that was started through it."""

    def __init__(self, address: str, job: Job) -> None:
        self._name = f"gatui_{secrets.token_hex(8)}"
        self._waiting: dict[str, queue.SimpleQueue[Report | None]] = {}
        connect: Any = Client
        self._client = connect(address, timeout=CONNECT_SECONDS, set_as_default=False, name="gatui")
        self._stream = self._client.scheduler_comm
        runner = {
            file.name: file.read_bytes()
            for file in resources.files("gatui.executors.runner").iterdir()
            if file.name.endswith(".py")
        }
        try:
            self._client.subscribe_topic(self._name, self._on_worker_lost)
            self._client.register_plugin(plugins.Guard(self._name, self._client.id))
            self._client.register_plugin(plugins.Evaluators(self._name, runner, job))
        except BaseException:
            self._client.close()
            raise

    def is_sound(self) -> bool:
        # Dask reconnects by itself on a new stream, but by then our plugins are gone.
        return self._client.status == "running" and self._client.scheduler_comm is self._stream

    def check(self) -> dict[str, Report]:
        """Loads the objective on one worker. A cluster that scales on demand may have none yet."""
        first = list(self._client.nthreads())[:1]
        if not first:
            return {}
        reports = self._client.run(plugins.check, self._name, workers=first, on_error="ignore")
        return dict(reports)

    def evaluate(self, argument: list[Value], timeout: float | None) -> Report:
        key = f"gatui-{secrets.token_hex(16)}"
        news = self._waiting[key] = queue.SimpleQueue()
        task = plugins.task(self._name, key, argument, timeout)
        try:
            future = self._client.submit(task, key=key, retries=0)
            try:
                future.add_done_callback(lambda _: news.put(None))
                report: Report = news.get() or future.result()
                return report
            finally:
                future.release()
        except Exception as error:
            return {"kind": "lost", "reason": f"Dask says: {str(error) or type(error).__name__}"}
        finally:
            del self._waiting[key]

    def close(self) -> None:
        if self.is_sound():
            # The guard would do this too, but only after we have returned.
            with contextlib.suppress(Exception):
                self._client.sync(
                    self._client.scheduler.unregister_worker_plugin,
                    name=self._name,
                    callback_timeout=CONNECT_SECONDS,
                )
        with contextlib.suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)
        for news in list(self._waiting.values()):
            news.put({"kind": "lost", "reason": "the connection to the Dask scheduler ended"})

    def _on_worker_lost(self, event: tuple[float, dict[str, str]]) -> None:
        _, loss = event
        if news := self._waiting.get(loss["key"]):
            news.put({"kind": "lost", "reason": f"the Dask worker {loss['worker']} is gone"})
