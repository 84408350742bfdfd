"""The session that the pages show, as of the last poll."""

import asyncio

from gatui.errors import GatuiError
from gatui.session import Session
from gatui.session.journal import Entry, Journal
from gatui.settings.rules import has_server
from gatui.tui.view import News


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
        self._seen = self._marks()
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

    def poll(self) -> News:
        self.refresh()
        before, self._seen = self._seen, self._marks()
        return News(before != self._seen, before[1:] != self._seen[1:])

    def _marks(self) -> tuple[object, ...]:
        events = len(self.state.course.events)
        return self.history.revision, self.status.state, events, self.trouble


def _echoes(entry: Entry, last: Entry) -> bool:
    if entry.kind == "running":
        return last.kind in ("resume", "step", "worker")
    return entry.kind in ("paused", "stopped") and entry.text == last.text
