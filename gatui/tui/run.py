"""The session that the pages show, as of the last poll."""

import asyncio
import time
from typing import NamedTuple

from gatui.errors import GatuiError
from gatui.session import Session
from gatui.session.journal import Entry, Journal
from gatui.settings.rules import has_server


class Version(NamedTuple):
    """Two are equal where a page would show the same."""

    results: object
    #: The run's state, and the commands that it has had.
    course: object


class Run:
    def __init__(self, session: Session, *, read_only: bool = False) -> None:
        self.session, self.read_only = session, read_only
        self.history = session.history
        self.state = self.history.state
        self.status = self.history.status()
        #: Why the history can't be followed, while it can't.
        self.trouble: str | None = None
        #: Held by the command under way, so that commands take effect in the order given.
        self.turn = asyncio.Lock()
        self._journal = Journal(self.history)
        self._entries: list[Entry] = []

    def entries(self) -> list[Entry]:
        """The journal, oldest first, less the states that only echo the command before them."""
        for entry in self._journal.new_entries():
            if not (self._entries and _echoes(entry, self._entries[-1])):
                self._entries.append(entry)
        return self._entries

    @property
    def unit(self) -> str:
        """What the budget counts."""
        return "request" if has_server(self.state.settings.objective) else "call"

    @property
    def going(self) -> bool:
        return not (self.status.ended or self.state.course.paused)

    def refresh(self) -> None:
        try:
            self.status, self.trouble = self.history.status(), None
        except (GatuiError, OSError) as error:
            self.trouble = str(error)

    @property
    def version(self) -> Version:
        # The time that each running evaluation has had is shown to the second.
        clock = int(time.time()) if self.status.running else 0
        steered = self.status.state, len(self.state.course.events), self.trouble
        return Version((self.history.revision, self.status.budget, clock), steered)


def _echoes(entry: Entry, last: Entry) -> bool:
    if entry.kind == "running":
        return last.kind in ("resume", "step", "worker")
    return entry.kind in ("paused", "stopped") and entry.text == last.text
