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
from gatui.executors.jobs import PreparedJob
from gatui.executors.runner.messages import Job, RunnerReply, RunnerRequest
from gatui.executors.threads import ThreadedExecutor
from gatui.objectives.outcomes import Fault, Outcome
from gatui.objectives.own_code import OwnCode
from gatui.settings import Objective
from gatui.text import one_line

try:
    from distributed import Client

    from gatui.executors import plugins
except ImportError:
    raise MissingExtra("objective.scheduler", "dask") from None

cloudpickle.register_pickle_by_value(plugins)

CONNECT_SECONDS = 10.0


class ClusterExecutor(ThreadedExecutor):
    """Sends calls to a Dask scheduler, and connects again when the connection drops."""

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
        self._address = str(objective.scheduler)
        self._prepared = PreparedJob(objective, names, function, code)
        self._lock = threading.Lock()
        self._closed = False
        try:
            self._connection = _Connection(self._address, self._prepared.job)
        except Exception as error:
            cause = one_line(str(error) or type(error).__name__, 150)
            raise BadInput(
                f"objective.scheduler: cannot use a Dask scheduler at {self._address}: {cause}. "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None
        try:
            for worker, reply in self._connection.check().items():
                self._prepared.require_ready(reply, f" on the Dask worker {worker}")
        except BaseException:
            self.close()
            raise

    def shrink(self, workers: int) -> None:
        """A Dask worker keeps no more evaluators than it has threads."""

    def close(self) -> None:
        self._closed = True
        self._connection.close()

    def evaluate(self, order: CallOrder) -> Outcome:
        connection = self._connection
        if not connection.is_open():
            with self._lock:
                # Calls that waited here share the attempt that the first of them made.
                if connection is self._connection and not self._closed:
                    self._reconnect()
                connection = self._connection
            if self._closed or not connection.is_open():
                return Fault(f"no connection to the Dask scheduler {self._address}", reached=False)
        return self._prepared.outcome(connection.evaluate(self._prepared.request(order)))

    def _reconnect(self) -> None:
        self._connection.close()
        with contextlib.suppress(Exception):
            self._connection = _Connection(self._address, self._prepared.job)
        if self._closed:
            self._connection.close()


class _Connection:
    """One connection. When it drops, the scheduler ends everything that was started through it."""

    def __init__(self, address: str, job: Job) -> None:
        self._name = f"gatui_{secrets.token_hex(8)}"
        self._waiting: dict[str, queue.SimpleQueue[RunnerReply | None]] = {}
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
            self._client.register_plugin(plugins.RunOncePlugin(self._name, self._client.id))
            self._client.register_plugin(plugins.PoolPlugin(self._name, runner, job))
        except BaseException:
            self._client.close()
            raise

    def is_open(self) -> bool:
        # Dask reconnects by itself on a new stream, but by then our plugins are gone.
        return self._client.status == "running" and self._client.scheduler_comm is self._stream

    def check(self) -> dict[str, RunnerReply]:
        """Loads the objective on one worker. A cluster that scales on demand may have none yet."""
        first = list(self._client.nthreads())[:1]
        if not first:
            return {}
        replies = self._client.run(plugins.check, self._name, workers=first, on_error="ignore")
        return dict(replies)

    def evaluate(self, request: RunnerRequest) -> RunnerReply:
        key = f"gatui-{secrets.token_hex(16)}"
        replies: queue.SimpleQueue[RunnerReply | None] = queue.SimpleQueue()
        self._waiting[key] = replies
        task = plugins.task(self._name, key, request)
        try:
            future = self._client.submit(task, key=key, retries=0)
            try:
                future.add_done_callback(lambda _: replies.put(None))
                reply: RunnerReply = replies.get() or future.result()
                return reply
            finally:
                future.release()
        except Exception as error:
            return {"kind": "lost", "reason": f"Dask says: {str(error) or type(error).__name__}"}
        finally:
            del self._waiting[key]

    def close(self) -> None:
        if self.is_open():
            # The scheduler plugin would do this too, but only after we have returned.
            with contextlib.suppress(Exception):
                self._client.sync(
                    self._client.scheduler.unregister_worker_plugin,
                    name=self._name,
                    callback_timeout=CONNECT_SECONDS,
                )
        with contextlib.suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)
        for replies in list(self._waiting.values()):
            replies.put({"kind": "lost", "reason": "the connection to the Dask scheduler ended"})

    def _on_worker_lost(self, event: tuple[float, dict[str, str]]) -> None:
        _, loss = event
        replies = self._waiting.get(loss["key"])
        if replies:
            replies.put({"kind": "lost", "reason": f"the Dask worker {loss['worker']} is gone"})
