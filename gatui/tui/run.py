"""The session that the pages show, as of the last poll."""

import asyncio
import time
from typing import NamedTuple

from gatui.errors import GatuiError, KeyNeeded
from gatui.objectives.key import find_key, needs_key
from gatui.session import Session
from gatui.session.journal import Entry, Journal
from gatui.settings.rules import has_server
from gatui.state import EvaluationStatus


class Version(NamedTuple):
    """Two are equal where a page would show the same."""

    results: object
    #: The run's state, and the commands that it has had.
    control: object


class Run:
    def __init__(self, session: Session, *, read_only: bool = False) -> None:
        self.session, self.read_only = session, read_only
        self.history = session.history
        self.state = self.history.state
        self.status = self.history.status()
        #: Why the history can't be followed, while it can't.
        self.error: str | None = None
        #: Held by the command under way, so that commands take effect in the order given.
        self.command_lock = asyncio.Lock()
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
    def is_going(self) -> bool:
        return not (self.status.ended or self.state.course.paused)

    @property
    def key_must_be_typed(self) -> bool:
        objective = self.state.settings.objective
        try:
            if needs_key(objective) and not objective.key_file:
                find_key(objective)
        except GatuiError as error:
            return isinstance(error, KeyNeeded)
        return False

    @property
    def refused(self) -> bool:
        reason = self.status.reason or ""
        return self.status.state == "waiting" and reason.startswith("the server refused")

    @property
    def key_is_doubtful(self) -> bool:
        """The server refuses a worker that it has never served."""
        course = self.state.course
        if not (self.refused and course.worker and needs_key(course.settings.objective)):
            return False
        began, calls = course.worker.at, self.history.database.table("calls")
        for place in reversed(range(len(calls))):
            call = calls.get(doc_id=place)
            if call is None or call["at"] < began:
                break
            if self.state.evaluations.standing(call["id"]) in (
                EvaluationStatus.OK,
                EvaluationStatus.STRUCK,
            ):
                return False
        return not any(
            each.status == "accepted" and each.submission.at >= began for each in course.submissions
        )

    def refresh(self) -> None:
        folder = self.session.folder
        try:
            if not folder.history.exists():
                raise GatuiError(f"it has been removed or moved from {folder.path}")
            self.status, self.error = self.history.status(), None
        except (GatuiError, OSError) as error:
            self.error = str(error)
        if self.refused:
            self.session.key = None  # it may be mistyped, so the next start asks again

    @property
    def version(self) -> Version:
        # The time that each running evaluation has had is shown to the second.
        clock = int(time.time()) if self.status.running else 0
        steered = self.status.state, len(self.state.course.events), self.error
        return Version((self.history.revision, self.status.budget, clock), steered)


def _echoes(entry: Entry, last: Entry) -> bool:
    if entry.kind == "running":
        return last.kind in ("resume", "step", "worker")
    return entry.kind in ("paused", "stopped") and entry.text == last.text
