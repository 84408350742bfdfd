"""The daily count of one key at one server, shared by all of a user's sessions.

A ledger is an append-only file of fixed-size entries: a time and the running total. Its name is a
salted hash, and the salt never leaves the user's state folder.
"""

import fcntl
import hashlib
import os
import re
import struct
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from gatui.storage.files import PRIVATE_FOLDER, open_private

_ENTRY = struct.Struct("<dq")
_SALT_BYTES = 32


def _folder() -> Path:
    return platformdirs.user_state_path("gatui") / "ledgers"


@contextmanager
def _locked(name: str) -> Iterator[int]:
    _folder().mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    descriptor = open_private(_folder() / name, os.O_RDWR | os.O_CREAT)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def name_for(url: str, key: str) -> str:
    """Two hashes: the first says whose state folder it is, the second which server and key."""
    with _locked("salt") as descriptor:
        if len(salt := os.pread(descriptor, _SALT_BYTES, 0)) < _SALT_BYTES:
            os.pwrite(descriptor, salt := os.urandom(_SALT_BYTES), 0)
            os.fsync(descriptor)
    parts = urlsplit(url)
    port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    account = f"{parts.hostname}:{port}{parts.path.rstrip('/')}\n{key}".encode()
    owner = hashlib.blake2b(key=salt, digest_size=4).hexdigest()
    return f"{owner}-{hashlib.blake2b(account, key=salt, digest_size=12).hexdigest()}"


def same_owner(name: str, other: str) -> bool:
    return name.partition("-")[0] == other.partition("-")[0]


def is_sound(name: str) -> bool:
    """The name comes from a history, which may come from anyone."""
    return bool(re.fullmatch("[0-9a-f]{8}-[0-9a-f]{24}", name))


def exists(name: str) -> bool:
    return is_sound(name) and (_folder() / name).is_file()


class Ledger:
    """Open, and locked against every other process."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._entries = os.fstat(descriptor).st_size // _ENTRY.size  # a torn one is written over

    def _entry(self, place: int) -> tuple[float, int]:
        if place < 0:
            return 0.0, 0
        return _ENTRY.unpack(os.pread(self._descriptor, _ENTRY.size, place * _ENTRY.size))

    @property
    def last_time(self) -> float:
        return self._entry(self._entries - 1)[0]

    def used_since(self, time: float) -> int:
        first = bisect_left(range(self._entries), time, key=lambda place: self._entry(place)[0])
        return max(0, self._entry(self._entries - 1)[1] - self._entry(first - 1)[1])

    def add(self, time: float, change: int, *, sync: bool = True) -> None:
        last_time, total = self._entry(self._entries - 1)
        entry = _ENTRY.pack(max(time, last_time), total + change)
        end = self._entries * _ENTRY.size
        while entry:
            written = os.pwrite(self._descriptor, entry, end)
            entry, end = entry[written:], end + written
        self._entries += 1
        if sync:
            os.fsync(self._descriptor)


@contextmanager
def opened(name: str) -> Iterator[Ledger]:
    with _locked(name) as descriptor:
        yield Ledger(descriptor)
