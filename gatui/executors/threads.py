"""Turns a call that blocks into a future."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from gatui.objectives.outcomes import Fault, Outcome
from gatui.text import one_line

Result = TypeVar("Result")


def in_thread(call: Callable[[], Result], on_error: Callable[[str], Result]) -> Future[Result]:
    """Unlike a ThreadPoolExecutor's, this thread never queues and never holds up the exit."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result = call()
        except BaseException as error:  # asyncio's CancelledError too
            # An OSError's own words are safe. Any other message might quote the key.
            result = on_error(one_line(getattr(error, "strerror", None) or type(error).__name__))
        future.set_result(result)

    threading.Thread(target=run, daemon=True).start()
    return future


def evaluation(call: Callable[[], Outcome]) -> Future[Outcome]:
    return in_thread(call, lambda cause: Fault(f"the evaluation broke off: {cause}"))
