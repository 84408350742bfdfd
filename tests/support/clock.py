"""A wall clock that a test can set, for itself and for a gatui that it starts."""

import sys
import time
from datetime import UTC, datetime
from pathlib import Path

_real_time = time.time


def _shifted(path):
    return lambda: _real_time() + float(path.read_text())


class Clock:
    def __init__(self, folder, monkeypatch, start):
        self._path = folder / "clock"
        self.set(start)
        monkeypatch.setattr(time, "time", _shifted(self._path))
        #: In place of `gatui`.
        self.command = (sys.executable, __file__, self._path)

    def set(self, iso_time):
        draft = self._path.with_suffix(".new")
        draft.write_text(str(datetime.fromisoformat(iso_time).timestamp() - _real_time()))
        draft.replace(self._path)

    def shift(self, seconds):
        self.set(datetime.fromtimestamp(time.time() + seconds, UTC).isoformat())

    def advance_to(self, iso_time):
        if datetime.fromisoformat(iso_time).timestamp() > time.time():
            self.set(iso_time)


if __name__ == "__main__":
    from gatui.cli import main

    time.time = _shifted(Path(sys.argv.pop(1)))
    main()
