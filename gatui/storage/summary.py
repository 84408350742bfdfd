"""A cache of the session's snapshot, so that `status` and `ls` need not open the history."""

import msgspec

from gatui.status import Snapshot
from gatui.storage.files import replacing
from gatui.storage.folder import Folder


class _Summary(msgspec.Struct):
    stamp: tuple[int, int]
    snapshot: Snapshot


def save(folder: Folder, snapshot: Snapshot) -> None:
    with replacing(folder.summary) as file:
        file.write(msgspec.json.encode(_Summary(_stamp(folder), snapshot)))


def load(folder: Folder, *, live: bool) -> Snapshot | None:
    """None unless it is up to date, or a `live` worker is about to make it so."""
    try:
        summary = msgspec.json.decode(folder.summary.read_bytes(), type=_Summary)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    if summary.stamp == _stamp(folder) or (live and not summary.snapshot.status.ended):
        return summary.snapshot
    return None


def _stamp(folder: Folder) -> tuple[int, int]:
    stat = folder.history.stat()
    return stat.st_size, stat.st_mtime_ns
