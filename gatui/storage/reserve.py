"""Room that a worker sets aside, for the commits that a full disk keeps out of the history.

The file is written over in place, which needs no new room on most file systems. It holds frames:
a length, a CRC-32 and an `Overflow`, each with the bytes that follow those of the frame before.
"""

import errno
import os
import struct
import zlib
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from gatui.records import Phase
from gatui.storage.files import blocks_of, checksum_of, open_private, sync_file, write_at
from gatui.storage.folder import Folder

_BYTES = 1 << 18
_HEAD = struct.Struct("<II")
_END = _HEAD.pack(0, 0)


class Overflow(msgspec.Struct, frozen=True, array_like=True):
    """What the history lacks."""

    #: The length and the CRC-32 of the history that `commits` follow.
    size: int
    checksum: int
    commits: bytes
    #: For `status`: the run's state, the results among the commits, and what is still running.
    phase: Phase
    results: int
    running: dict[int, float]


class Reserve:
    """The worker's side of it."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._end = 0
        self._saved: Overflow | None = None

    def prepare(self) -> None:
        """Leaves it empty, and as large as the disk allows."""
        self._end = 0
        self._saved = None
        with suppress(OSError):
            self._folder.no_room.unlink(missing_ok=True)
            descriptor = open_private(self._folder.spare, os.O_WRONLY | os.O_CREAT)
            try:
                write_at(descriptor, _END + os.urandom(_BYTES), 0)  # zeros might take no room
            finally:
                os.close(descriptor)

    def save(self, overflow: Overflow) -> bool:
        """Whether it is on the disk."""
        if overflow == self._saved:
            return True
        known = len(self._saved.commits) if self._saved else 0
        body = msgspec.msgpack.encode(replace(overflow, commits=overflow.commits[known:]))
        frame = _HEAD.pack(len(body), zlib.crc32(body)) + body
        try:
            descriptor = open_private(self._folder.spare, os.O_WRONLY | os.O_CREAT)
            try:
                write_at(descriptor, frame + _END, self._end)
                sync_file(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            with suppress(OSError):
                if error.errno in (errno.ENOSPC, errno.EDQUOT) and not self._saved:
                    # A file system that copies on write. The room may do for the history itself.
                    self._folder.spare.unlink(missing_ok=True)
                os.close(open_private(self._folder.no_room, os.O_WRONLY | os.O_CREAT))
            return False
        self._end += len(frame)
        self._saved = overflow
        return True


def read(folder: Folder) -> Overflow | None:
    frames = []
    with suppress(OSError, struct.error, msgspec.DecodeError), folder.spare.open("rb") as file:
        while True:
            length, checksum = _HEAD.unpack(file.read(_HEAD.size))
            body = b"".join(blocks_of(file.fileno(), file.tell(), file.tell() + length))
            if not body or zlib.crc32(body) != checksum:
                break
            frames.append(msgspec.msgpack.decode(body, type=Overflow))
            file.seek(length, os.SEEK_CUR)
    if not frames:
        return None
    return replace(frames[-1], commits=b"".join(frame.commits for frame in frames))


def discard(folder: Folder) -> None:
    folder.spare.unlink(missing_ok=True)
    folder.no_room.unlink(missing_ok=True)


def move_to_history(folder: Folder) -> None:
    """For a new writer, before it reads the history. An error leaves the reserve as it is."""
    if overflow := read(folder):
        descriptor = open_private(folder.history, os.O_RDWR)
        try:
            end = overflow.size + len(overflow.commits)
            written = b"".join(blocks_of(descriptor, overflow.size, end))
            follows = checksum_of(blocks_of(descriptor, 0, overflow.size)) == overflow.checksum
            if follows and overflow.commits.startswith(written):
                write_at(descriptor, overflow.commits, overflow.size)
                sync_file(descriptor)
        finally:
            os.close(descriptor)
    discard(folder)
