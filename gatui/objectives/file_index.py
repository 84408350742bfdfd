"""Digests of the user's files. A file is read again only when `stat` says that it may differ."""

import hashlib
import os
import stat
import time
from pathlib import Path

from gatui.errors import BadInput

#: Mode, inode, size, and the times of the last write and the last change in nanoseconds.
Signature = tuple[int, int, int, int, int]
#: By path, a file's digest and the signature that it had then.
KnownDigests = dict[str, tuple[Signature, str]]

_SECOND = 10**9
_CLOCK_TICK = _SECOND // 50
_UNTRUSTED: Signature = (0, 0, 0, 0, 0)


def signature(path: str | Path) -> Signature | None:
    try:
        found = os.stat(path)  # noqa: PTH116 - making a Path takes longer than the call
    except (OSError, ValueError):
        return None
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class FileIndex:
    """Remembers each path that a search has looked at, so as to tell when to search again."""

    def __init__(self, known: KnownDigests) -> None:
        self.known = known
        self._seen: dict[str, Signature | None] = {}

    def is_stale(self) -> bool:
        return any(signature(path) != seen for path, seen in self._seen.items())

    def look_at(self, path: str | Path) -> Signature | None:
        found = signature(path)
        self._seen.setdefault(str(path), _trusted(found))
        return found

    def is_file(self, path: str | Path) -> bool:
        found = self.look_at(path)
        return found is not None and stat.S_ISREG(found[0])

    def digest(self, path: str | Path) -> str | None:
        """None if there is no such file."""
        found = self.look_at(path)
        if found is None or not stat.S_ISREG(found[0]):
            return None
        known = self.known.get(str(path))
        if known and known[0] == found:
            return known[1]
        trusted = _trusted(found) or _UNTRUSTED
        try:
            with open(path, "rb") as file:  # noqa: PTH123
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}.") from None
        self.known[str(path)] = (trusted, digest)
        return digest


def _trusted(found: Signature | None) -> Signature | None:
    """A second write within one tick of the file system's clock could leave the same signature."""
    if found is None:
        return None
    changed = found[4]
    tick = _CLOCK_TICK if changed % _SECOND else 2 * _SECOND
    return _UNTRUSTED if abs(time.time_ns() - changed) < tick else found
