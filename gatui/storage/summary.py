"""A cache of the session's snapshot, so that `status` and `ls` need not open the history."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from gatui.status import Snapshot
from gatui.storage.files import Stamp, make_private_folder, replacing, stamp_at
from gatui.storage.folder import Folder


class _Summary(msgspec.Struct):
    """A snapshot, and the history that it was taken of."""

    stamp: Stamp
    snapshot: Snapshot


def save(folder: Folder, snapshot: Snapshot, stamp: Stamp) -> None:
    """`stamp` is of the file as the writer left it, so that a change by another shows."""
    _write(folder.summary, _Summary(stamp, snapshot))


def save_own(folder: Folder, snapshot: Snapshot, stamp: Stamp) -> None:
    """For a reader, who writes nothing in a session, where no writer has left a summary."""
    path = _own_path(folder)
    with suppress(OSError):
        make_private_folder(path.parent, parents=True)
        _write(path, _Summary(stamp, snapshot))


def load_own(folder: Folder) -> Snapshot | None:
    """None unless it is up to date."""
    summary = _read(_own_path(folder))
    return summary.snapshot if summary and summary.stamp == stamp_at(folder.history) else None


def forget_own(folder: Folder) -> None:
    with suppress(OSError):
        _own_path(folder).unlink()


def load(folder: Folder, *, live: bool) -> Snapshot | None:
    """None unless it is up to date, or a `live` worker is about to make it so."""
    summary = _read(folder.summary)
    if summary is None:
        return None
    if summary.stamp == stamp_at(folder.history) or (live and not summary.snapshot.status.ended):
        return summary.snapshot
    return None


def latest(folder: Folder) -> Snapshot | None:
    """Of any age."""
    summary = _read(folder.summary)
    return summary.snapshot if summary else None


def _own_path(folder: Folder) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(folder.path))).hexdigest()[:24]
    return platformdirs.user_state_path("gatui") / "summaries" / name


def _write(path: Path, summary: _Summary) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.encode(summary))


def _read(path: Path) -> _Summary | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Summary)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
