"""Keeps a writer's history and locks in place, whatever a sync tool or a user does to the files."""

import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NoReturn

from gatui.errors import GatuiError
from gatui.storage.backup import Backup
from gatui.storage.files import (
    PRIVATE_FOLDER,
    checksum_of,
    is_same_file,
    replacing,
    stamp_at,
    sync_file,
    sync_folder,
)
from gatui.storage.folder import Folder
from gatui.storage.locks import Lock
from gatui.storage.log import Log

#: Seconds between looks at the locks, and at a history that is not being written.
_INTERVAL = 0.1
#: Whoever is changing the history is taken to have finished after this many seconds of quiet.
_QUIET = 0.05
_LONGEST_WAIT = 2.0


class Guard:
    """Puts the writer's history back at its name. Another one that is found there is kept."""

    def __init__(self, folder: Folder, log: Log, locks: Sequence[Lock]) -> None:
        self._folder = folder
        self._log = log
        self._locks = list(locks)
        self._due = 0.0
        self._on_displaced: Callable[[str], None] | None = None
        #: What the user should be told, until the store has recorded it.
        self.notices: list[str] = []
        folder.hold()

    def protect(self, lock: Lock, on_displaced: Callable[[str], None]) -> None:
        """For a worker, whose history must outlast its file.

        If another writer takes the folder, the history goes to a new one, and the worker is told.
        """
        self._locks.append(lock)
        self._on_displaced = on_displaced
        self.back_up()

    def back_up(self) -> None:
        """Gives a worker's history its copy and its second name. Once more if the file is new."""
        if not self._on_displaced:
            return
        if self._log.backup:
            self._log.backup.close()
            self._log.backup = None
        with suppress(OSError):
            self._log.backup = Backup(self._folder.path, self._log.descriptor, self._log.size)
        if self._log.is_unchanged():
            self._link(self._folder.history)
            self._log.restamp(self._log.stamp.size)

    def finish(self) -> None:
        """A worker reads every byte: a change in the instant of a commit leaves no other trace."""
        self.check(now=True)
        if self._on_displaced:
            self._recover()
            self._folder.history_link.unlink(missing_ok=True)
            self._log.restamp(self._log.stamp.size)

    def check(self, *, now: bool) -> None:
        """Unless `now`, it does so only every so often."""
        is_due = time.monotonic() >= self._due
        if not (now or is_due):
            return
        if not self._log.is_unchanged():
            self._await_quiet()
            self._recover()
        elif is_due and not self._renew_locks():
            self._step_aside()
        if is_due:
            self._due = time.monotonic() + _INTERVAL

    def _await_quiet(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT
        while time.monotonic() < deadline:
            before = stamp_at(self._folder.history)
            time.sleep(_QUIET)
            if stamp_at(self._folder.history) == before:
                return

    def _renew_locks(self) -> bool:
        return all(lock.acquire(patience=1.0) for lock in self._locks)

    def _recover(self) -> None:
        folder = self._folder
        folder.follow()
        folder.path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        folder.hold()
        self._log.path = folder.history
        had_leases = all(lock.has_lease() for lock in self._locks)
        if not self._renew_locks():
            self._step_aside()
        elif self._log.is_sound() and is_same_file(folder.history, self._log.descriptor):
            self._log.restamp(self._log.stamp.size)
        elif _is_prefix(folder.history, chain(self._own_bytes(), [self._log.unwritten()])):
            self._put_back(keep_other=False)
        elif had_leases and self._on_displaced:
            self._put_back(keep_other=True)
        else:
            self._step_aside()  # another writer has been here, and may have spent the budget

    def _own_bytes(self) -> Iterator[bytes]:
        log = self._log
        if log.checksum_of(log.size) == log.checksum:
            return log.blocks(0, log.size)
        if log.backup and checksum_of(log.backup.blocks()) == log.checksum:
            return log.backup.blocks()
        raise GatuiError(f"another program overwrote {log.path} while gatui was writing it")

    def _put_back(self, *, keep_other: bool) -> None:
        folder = self._folder
        log = self._log
        draft = folder.path / ".history.restored"
        draft.unlink(missing_ok=True)
        has_link = is_same_file(folder.history_link, log.descriptor)
        # A file that has a third name may be another session's history by now.
        if has_link and os.fstat(log.descriptor).st_nlink == 1 and log.is_sound():
            os.link(folder.history_link, draft)  # which needs no room
        else:
            with replacing(draft) as file:
                file.writelines(self._own_bytes())
                file.flush()
                sync_file(file.fileno())
            log.adopt_copy(draft)
            self._link(draft)
        if keep_other:
            kept = _keep_beside(folder, folder.history).name
            self.notices.append(f"another program changed the history; its version is in {kept}")
        draft.replace(folder.history)
        log.restamp(log.stamp.size)
        sync_folder(folder.path)

    def _step_aside(self) -> NoReturn:
        """It raises, since the calls of the commit under way must not be made."""
        folder = self._folder
        taken = folder.path
        if not self._on_displaced:
            raise GatuiError(f"another writer has taken {taken}; try again")
        for lock in self._locks:
            lock.release()
        place = _unused(taken.with_name(f"{taken.name[:50]}-displaced-{n}") for n in count(1))
        place.mkdir(PRIVATE_FOLDER)
        folder.move_to(place)
        folder.hold()
        self._log.path = folder.history
        self._on_displaced(f"another writer took {taken.name}, so this history is in {place.name}")
        self._renew_locks()
        self._put_back(keep_other=False)
        raise OSError(errno.ESTALE, "another writer has taken it", str(taken))

    def _link(self, history: Path) -> None:
        """A second name, by which the next writer finds the history if this one is killed."""
        if self._on_displaced:
            with suppress(OSError):  # not every file system has links
                self._folder.history_link.unlink(missing_ok=True)
                os.link(history, self._folder.history_link)


def restore_from_link(folder: Folder) -> None:
    """For a new writer: the last one may have been killed before it could put its history back."""
    link = folder.history_link
    if link.is_file() and not link.is_symlink() and not link.samefile(folder.history):
        if _is_prefix(folder.history, _blocks_in(link)):
            link.replace(folder.history)
            sync_folder(folder.path)
        elif not _is_prefix(link, _blocks_in(folder.history)):
            _keep_beside(folder, link)
    link.unlink(missing_ok=True)


def _blocks_in(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def _is_prefix(path: Path, blocks: Iterable[bytes]) -> bool:
    """Whether the file holds nothing that `blocks` don't."""
    try:
        with path.open("rb") as file:
            for block in blocks:
                if not block.startswith(file.read(len(block))):
                    return False
            return not file.read(1)
    except FileNotFoundError:
        return True


def _keep_beside(folder: Folder, history: Path) -> Path:
    return history.rename(_unused(folder.path / f"history-diverged-{n}.jsonl" for n in count(1)))


def _unused(paths: Iterable[Path]) -> Path:
    return next(path for path in paths if not os.path.lexists(path))
