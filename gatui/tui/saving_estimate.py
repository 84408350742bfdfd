"""What early stopping would have saved. That is slow to work out, so a thread does it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from gatui.analysis.advice import stopping
from gatui.errors import GatuiError
from gatui.session.history import History
from gatui.tui.run import Run

#: It is worked out again once the results have grown by this factor, but not more often than this.
_GROWTH = 1.1
_LEAST_SECONDS = 10.0


class SavingEstimate:
    """The latest estimate for one run."""

    def __init__(self, run: Run, on_change: Callable[[], None]) -> None:
        """`on_change` is called in the thread."""
        self._run = run
        self._on_change = on_change
        #: Of the evaluations' time. None where it would not have paid, or is not known yet.
        self.share: float | None = None
        self._thread: threading.Thread | None = None
        self._next_at_results = 1.0
        self._next_at = 0.0
        #: The thread's own, since the screen's changes meanwhile.
        self._history: History | None = None

    def keep_up(self) -> None:
        state = self._run.state
        is_due = state.results.count >= self._next_at_results and time.monotonic() >= self._next_at
        is_busy = self._thread is not None and self._thread.is_alive()
        if is_due and not is_busy and stopping.may_apply(state):
            self._next_at_results = _GROWTH * state.results.count
            self._next_at = time.monotonic() + _LEAST_SECONDS
            self._thread = threading.Thread(target=self._estimate, daemon=True)
            self._thread.start()

    def _estimate(self) -> None:
        # The page itself says why a history can't be read.
        with suppress(GatuiError, OSError):
            self._history = self._history or History(self._run.session.folder)
            self._history.refresh()
            self.share = self._history.stopping_would_save()
            self._on_change()
