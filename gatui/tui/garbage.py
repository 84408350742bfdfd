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
        self._is_in_charge = False

    def take_over(self) -> None:
        """Until then, as in an app that another program runs, this does nothing."""
        self._is_in_charge = True
        gc.set_threshold(_MOST)

    def leave_out_what_exists(self) -> None:
        """The imports, the session and the first page live on, so sweeping them is wasted."""
        if self._is_in_charge:
            gc.freeze()

    def collect_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._collect)

    def _collect(self) -> None:
        if self._is_in_charge and gc.get_count()[0] > _WORTHWHILE:
            gc.collect()
