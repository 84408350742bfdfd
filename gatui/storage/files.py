"""Private files, written whole or not at all, and what tells one file from another."""

import fcntl
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gatui.text import one_line

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
_BLOCK = 1 << 20


class Stamp(NamedTuple):
    """Changes whenever a file is written or replaced, even by a program that keeps its times."""

    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, stat: os.stat_result) -> "Stamp":
        return cls(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def open_private(path: str | Path, flags: int) -> int:
    """Also serves as an `opener`. A link is not followed: the session may come from anyone."""
    return os.open(path, flags | os.O_NOFOLLOW, PRIVATE_FILE)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place once it is complete. It is not synced."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(draft, "wb", opener=open_private) as file:
            yield file
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)


def failed_write(error: OSError) -> str:
    """A long path loses its start, so that the cause still fits on a line of the screen."""
    name = "/".join(Path(error.filename).parts[-2:]) if error.filename else "a file"
    return one_line(f"can't write {name}: {error.strerror or error}")


def stamp_at(path: Path) -> Stamp | None:
    try:
        return Stamp.of(path.stat())
    except FileNotFoundError:
        return None


def is_same_file(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def path_of(descriptor: int) -> Path | None:
    """Where an open file or folder is now, if it still has a name."""
    try:
        if sys.platform == "darwin":
            found = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
            path = Path(os.fsdecode(found.rstrip(b"\0")))
        else:
            path = Path(f"/proc/self/fd/{descriptor}").readlink()
    except OSError:
        return None
    return path if is_same_file(path, descriptor) else None


def blocks_of(descriptor: int, start: int, end: int) -> Iterator[bytes]:
    for place in range(start, end, _BLOCK):
        yield os.pread(descriptor, min(_BLOCK, end - place), place)


def checksum_of(blocks: Iterable[bytes]) -> int:
    checksum = 0
    for block in blocks:
        checksum = zlib.crc32(block, checksum)
    return checksum


def write_at(descriptor: int, data: bytes | bytearray, place: int) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], place + written)


def sync_file(descriptor: int) -> None:
    """macOS's fsync leaves the data in the drive's cache, where a power cut loses it."""
    if sys.platform == "darwin":
        with suppress(OSError):  # a network file system has only fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
