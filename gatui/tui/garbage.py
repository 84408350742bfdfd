"""Python's garbage collection, moved to the pauses between keys.

Left alone it runs while a page opens, since that allocates most, and it waits for a dozen closed
pages to pile up. That holds up one key in twenty by 50 ms.
"""

import asyncio
import gc

#: By then a key's answer is sent, and the next key has seldom come.
_PAUSE_SECONDS = 0.05
#: The new objects that are worth a collection, and those at which Python begins one in any case.
_WORTHWHILE = 2_000
_MOST = 200_000


class GarbageCollector:
    """Collects soon after the screen has done something, unless it has more to do by then."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def take_over(self) -> None:
        """Once the first page shows. What exists by then lives on, and is never swept again."""
        gc.freeze()
        gc.set_threshold(_MOST)

    def collect_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._collect)

    def _collect(self) -> None:
        if gc.get_threshold()[0] == _MOST and gc.get_count()[0] > _WORTHWHILE:
            gc.collect()
