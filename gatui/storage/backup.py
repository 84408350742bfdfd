"""A worker's own copy of its history, for when the file is overwritten in place."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gatui.storage.files import blocks_of, write_at

#: A history up to this size is kept in memory alone.
_MEMORY = 1 << 22


class Backup:
    """The latest bytes are in memory, and the rest in a file with no name. Nothing is synced."""

    def __init__(self, folder: Path, history: int, size: int) -> None:
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._stored = size if size > _MEMORY else 0
        self._latest = bytearray().join(blocks_of(history, self._stored, size))
        self._spill_at = _MEMORY
        self._closed = False
        self._copying = threading.Thread(
            target=self._copy, args=(os.dup(history), self._stored), daemon=True
        )
        self._copying.start()

    def add(self, data: bytes | bytearray) -> None:
        self._latest += data
        if len(self._latest) > self._spill_at:
            with suppress(OSError):  # then it stays in memory
                write_at(self._file.fileno(), self._latest, self._stored)
                self._stored += len(self._latest)
                self._latest.clear()
            self._spill_at = len(self._latest) + _MEMORY

    def blocks(self) -> Iterator[bytes]:
        """Check them against the log's checksum: the first copy may have failed."""
        self._copying.join()
        yield from blocks_of(self._file.fileno(), 0, self._stored)
        yield bytes(self._latest)

    def close(self) -> None:
        self._closed = True
        self._copying.join()
        self._file.close()

    def _copy(self, history: int, size: int) -> None:
        place = 0
        with suppress(OSError):
            for block in blocks_of(history, 0, size):
                if self._closed:
                    break
                write_at(self._file.fileno(), block, place)
                place += len(block)
        os.close(history)
