"""Writes what the running calls print. No trouble with a log ever concerns the run."""

from contextlib import suppress
from pathlib import Path

from gatui import limits
from gatui.objectives.outcomes import CallProgress
from gatui.storage import output_log
from gatui.storage.store import Store

_RESTARTED = b"\n[gatui: the evaluation was interrupted, and starts again]\n"


class OutputLogs:
    """A log is kept only where it says more than the result's own `output`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        #: By each call that has printed: the bytes that could not be written since the last write.
        self._unwritten: dict[int, int] = {}
        #: The logs that their results make needless, once those are on the disk.
        self._needless: list[str] = []
        #: Of all logs. It is measured when the first long one ends.
        self._total: int | None = None

    def write(self, call: int, progress: CallProgress) -> None:
        data = progress.output
        if not data:
            return
        path = self._path(call)
        if call not in self._unwritten:
            if path.exists():
                data = _RESTARTED + data
            elif progress.is_last and len(data) < limits.OUTPUT_CHARACTERS:
                return
        skipped = self._unwritten.get(call, 0) + progress.skipped
        try:
            output_log.append(path, data, skipped)
            self._unwritten[call] = 0
        except OSError:
            self._unwritten[call] = skipped + len(data)

    def close(self, call: int, stored_output: str | None) -> None:
        """`stored_output` is what its result holds, if it gets one."""
        if self._unwritten.pop(call, None) is None:
            return
        path = self._path(call)
        with suppress(OSError):
            size = path.stat().st_size
            if size > limits.OUTPUT_CHARACTERS:
                self._keep_within_limit(path, size)
            elif stored_output is not None and path.read_bytes().rstrip() == stored_output.encode():
                self._needless.append(path.stem)

    def remove_needless(self) -> None:
        if self._store.unwritten_results:
            return
        while self._needless:
            with suppress(OSError):
                self._store.folder.output_log(self._needless.pop()).unlink()

    def _keep_within_limit(self, path: Path, size: int) -> None:
        if self._total is None:
            self._total = output_log.total_size(path.parent)
        else:
            self._total += size
        if self._total > limits.ALL_LOGS_BYTES:
            output_log.shorten(path)

    def _path(self, call: int) -> Path:
        state = self._store.state
        running = state.calls.running[call]
        return self._store.folder.output_log(state.trials.name(running.id, running.repeat))
