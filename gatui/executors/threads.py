"""Runs calls that block in threads of their own."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from gatui.boundary import Boundary
from gatui.executors.base import CallNews, CallOrder, Capacity
from gatui.objectives.outcomes import Fault, Outcome
from gatui.text import one_line

T = TypeVar("T")
#: Seconds for which a thread waits for another call.
_LINGER = 1.0


def in_thread(call: Callable[[], T], on_error: Callable[[str], T]) -> Future[T]:
    """Unlike a ThreadPoolExecutor's, this thread never queues and never holds up the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    threading.Thread(
        target=lambda: future.set_result(_guarded(call, on_error)), daemon=True
    ).start()
    return future


def _guarded(call: Callable[[], T], on_error: Callable[[str], T]) -> T:
    try:
        return call()
    except BaseException as error:  # asyncio's CancelledError too
        # An OSError's own words are safe. Any other message might quote the key.
        return on_error(one_line(getattr(error, "strerror", None) or type(error).__name__))


class QueuedNews:
    """An executor whose threads put the news of its calls in a queue."""

    def __init__(self) -> None:
        self._news: SimpleQueue[CallNews] = SimpleQueue()

    def poll(self, patience: float) -> list[CallNews]:
        news = []
        with contextlib.suppress(Empty):
            news.append(self._news.get(timeout=max(patience, 0)))
            while True:
                news.append(self._news.get_nowait())
        return news


class ThreadedExecutor(QueuedNews, ABC):
    """Gives each call a thread, which waits for the process or server that does it."""

    def __init__(self) -> None:
        super().__init__()
        #: The inboxes of the threads that have finished a call, and would take another.
        self._idle: list[SimpleQueue[CallOrder]] = []
        self._idle_lock = threading.Lock()

    @abstractmethod
    def evaluate(self, order: CallOrder) -> Outcome:
        """Blocks until the call has ended. Any number of threads may call it."""

    def start(self, order: CallOrder) -> None:
        with self._idle_lock:
            if self._idle:
                self._idle.pop().put(order)
                return
        threading.Thread(target=self._serve, args=(order,), daemon=True).start()

    def _serve(self, order: CallOrder) -> None:
        """Lingers for the next call, since a new thread costs more than a quick call does."""
        inbox: SimpleQueue[CallOrder] = SimpleQueue()
        while True:
            outcome = _guarded(partial(self.evaluate, order), _broken_off)
            with self._idle_lock:
                self._idle.append(inbox)
            self._news.put((order.call, outcome))
            try:
                order = inbox.get(timeout=_LINGER)
            except Empty:
                with self._idle_lock:
                    if inbox.empty():
                        self._idle.remove(inbox)
                        return
                order = inbox.get()

    def capacity(self, free: Sequence[int], wanted: int) -> Capacity:
        return Capacity(free[:wanted])

    def set_boundary(self, call: int, boundary: Boundary | None) -> None:
        """Only a call that reports has a use for one."""

    def kill(self, call: int) -> None:
        """By default, a call can only be awaited."""


def _broken_off(cause: str) -> Outcome:
    return Fault(f"the evaluation broke off: {cause}")
