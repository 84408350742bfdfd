"""A session's database, and the state that its records fold into."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeVar

import msgspec

from gatui import records
from gatui.curves import Curve
from gatui.state import State
from gatui.state.snapshot import snapshot
from gatui.status import Snapshot
from gatui.storage import checkpoint, summary, upgrade
from gatui.storage.database import Database
from gatui.storage.files import open_private, sync_folder
from gatui.storage.folder import Folder
from gatui.storage.log import Log, check_format

R = TypeVar("R", bound=records.Record)

#: Less of the log than this replays too quickly to be worth a checkpoint.
_LEAST_TAIL = 1 << 19
#: A checkpoint's cost grows with the history, so one waits until the log has grown by this share.
_TAIL_SHARE = 0.05


def begin_history(folder: Folder, header: records.Header) -> None:
    os.close(open_private(folder.history, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
    with Database(Log(folder.history, writable=True)) as database:
        database.table(records.table_of(records.Header)).insert(msgspec.to_builtins(header))
        database.commit()
    sync_folder(folder.path)
    sync_folder(folder.path.parent)


class Store:
    """Only the holder of the writer's lock may open one that is `writable`."""

    def __init__(self, folder: Folder, writable: bool = False) -> None:
        check_format(folder.history)
        self.folder = folder
        self._log = Log(folder.history, writable)
        self.database = Database(self._log)
        self._published = -1
        self.state = self._read_state()

    @property
    def size(self) -> int:
        """Of all that has been committed. It changes whenever the state has."""
        return self._log.size

    def refresh(self) -> bool:
        """Catches up with the writer, and says whether there was anything new."""
        if self._log.was_replaced():
            check_format(self.folder.history)
            self._log.reopen()
            self.state.become(self._read_state())
            return True
        before = self._log.size
        self._fold(self.state, self._log.read_new())
        return self._log.size != before

    def _read_state(self) -> State:
        state = checkpoint.load(self.folder.checkpoint, self._log)
        self._checkpointed = self._log.size
        unread = self._log.read_new()
        if state is None:
            header = next(unread, None)
            if not isinstance(header, records.Header):
                raise self._log.damaged(0, "it does not begin with a session's header")
            state = State(upgrade.as_meant(header))
        self._fold(state, unread)
        return state

    def _fold(self, state: State, unread: Iterable[records.Record]) -> None:
        try:
            for record in unread:
                state.apply(record)
        except (IndexError, KeyError, ValueError) as error:
            why = "a record here does not fit those before it"
            raise self._log.damaged(self._log.size, why) from error

    def get(self, kind: type[R], place: int) -> R:
        return msgspec.convert(self.database.table(records.table_of(kind)).get(doc_id=place), kind)

    def curve(self, vector: int) -> Curve:
        table = records.table_of(records.Reports)
        batches = (self._log.read(table, place) for place in self.state.reports.places(vector))
        return Curve.of(batch for batch in batches if isinstance(batch, records.Reports))

    def snapshot(self) -> Snapshot:
        return snapshot(self.state, self.folder.name, time.time())

    def add(self, *new: records.Record) -> None:
        """The state shows them at once. Nothing may act on them before `commit`."""
        if self.state.control.header.format < records.FORMAT:
            self._upgrade()
        for record in new:
            self.database.table(records.table_of(type(record))).insert(msgspec.to_builtins(record))
            self.state.apply(record)

    def _upgrade(self) -> None:
        header, marker = upgrade.upgraded(self.state.control.header)
        self._log.rewrite(header, marker)
        self.state.control.header = header
        self._fold(self.state, self._log.read_new())
        self._checkpointed = 0

    def commit(self) -> None:
        self.database.commit()

    @property
    def unpublished(self) -> bool:
        return self._published != self._log.size

    def publish(self, *, last: bool = False) -> None:
        """Commits, and brings the caches up to date. A cache that can't be written is dropped."""
        self.commit()
        size = self._log.size
        self._published = size
        try:
            summary.save(self.folder, self.snapshot())
        except OSError:
            self.folder.summary.unlink(missing_ok=True)
        if size - self._checkpointed > max(_LEAST_TAIL, 0 if last else _TAIL_SHARE * size):
            self._checkpointed = size
            with suppress(OSError):
                checkpoint.save(self.folder.checkpoint, self.state, self._log)

    def close(self) -> None:
        self.database.close()
