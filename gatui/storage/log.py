"""The history's file: an append-only log of JSON lines, in checksummed commits.

A commit is one or more records, a line each, and then a line with their CRC-32 as a JSON string.
Whatever follows the last such line was never acknowledged, and the next writer cuts it off.
"""

import os
import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import msgspec

from gatui import records
from gatui.errors import BadInput, Damaged
from gatui.storage.files import open_private, replacing, sync_folder

_decode = msgspec.json.Decoder(records.Record).decode
_TABLES = {kind: records.table_of(kind) for kind in get_args(records.Record)}
_BLOCK = 1 << 20
SEAL_START = b'"'


class _Format(msgspec.Struct):
    """The part of a header that every format has."""

    format: int


def seal(commit: bytes | bytearray) -> bytes:
    return b'"%08x"\n' % zlib.crc32(commit)


def decoded(line: bytes) -> records.Record | None:
    try:
        return _decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def looks_like_ours(path: Path) -> bool:
    start = b'{"t":"session",'
    with path.open("rb") as file:
        return file.read(len(start)) == start


def check_format(path: Path) -> None:
    with path.open("rb") as file:
        first_line = file.readline()
    try:
        found = msgspec.json.decode(first_line, type=_Format).format
    except (msgspec.DecodeError, UnicodeDecodeError):
        return  # reading it reports the damage
    if found > records.FORMAT:
        raise BadInput(
            f"{path} has format {found}, and this gatui reads up to {records.FORMAT}: upgrade gatui"
        )


def _commit_of(record: records.Record) -> bytes:
    line = msgspec.json.encode(record) + b"\n"
    return line + seal(line)


class Log:
    """An open history, which is read from the start and appended to at the end."""

    def __init__(self, path: Path, writable: bool = False) -> None:
        self.path = path
        self.writable = writable
        self._descriptor = -1
        self.reopen()

    def _open(self) -> None:
        descriptor = open_private(self.path, os.O_RDWR if self.writable else os.O_RDONLY)
        self.close()
        self._descriptor = descriptor

    def reopen(self) -> None:
        """Begins again, with the file that has the name now."""
        self._open()
        #: Where each record of each table starts.
        self.offsets = {table: array("q") for table in _TABLES.values()}
        #: The length and the CRC-32 of all that has been committed and read.
        self.size = 0
        self.checksum = 0
        self._uncommitted = bytearray()
        self._trimmed = False

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def __del__(self) -> None:
        self.close()

    def was_replaced(self) -> bool:
        """Whether another file has taken its name, as after an upgrade."""
        try:
            return not os.path.samestat(self.path.stat(), os.fstat(self._descriptor))
        except FileNotFoundError:
            return False

    def rewrite(self, header: records.Header, last: records.Record) -> None:
        """Atomically gives the file another first record. `last` is added, and is left unread."""
        with open(self._descriptor, "rb", closefd=False) as file:
            file.seek(0)
            old_length = len(file.readline()) + len(file.readline())  # the header and its seal
        first = _commit_of(header)
        checksum = zlib.crc32(first)
        with replacing(self.path) as draft:
            os.fchmod(draft.fileno(), os.fstat(self._descriptor).st_mode & 0o777)
            draft.write(first)
            for block in self._blocks(old_length, self.size):
                draft.write(block)
                checksum = zlib.crc32(block, checksum)
            draft.write(_commit_of(last))
            draft.flush()
            os.fsync(draft.fileno())
        sync_folder(self.path.parent)
        self._open()
        growth = len(first) - old_length
        self.size += growth
        self.checksum = checksum
        for table, offsets in self.offsets.items():
            self.offsets[table] = array("q", [at + growth if at else 0 for at in offsets])

    def _blocks(self, start: int, end: int) -> Iterator[bytes]:
        for place in range(start, end, _BLOCK):
            yield os.pread(self._descriptor, min(_BLOCK, end - place), place)

    def checksum_of(self, size: int) -> int:
        checksum = 0
        for block in self._blocks(0, size):
            checksum = zlib.crc32(block, checksum)
        return checksum

    def read_new(self) -> Iterator[records.Record]:
        """The records that were committed since the last call."""
        if os.fstat(self._descriptor).st_size == self.size:
            return
        with open(self._descriptor, "rb", closefd=False) as file:
            file.seek(self.size)
            lines: list[bytes] = []
            for line in file:
                if not line.endswith(b"\n"):
                    break
                if line.startswith(SEAL_START):
                    yield from self._read_commit(lines, line)
                    lines = []
                else:
                    lines.append(line)
        # A write that was cut short leaves whole records and a part of one. Other text is damage.
        self._check_lines(lines)

    def _read_commit(self, lines: list[bytes], last_line: bytes) -> Iterator[records.Record]:
        commit = b"".join(lines)
        if last_line != seal(commit):
            self._check_lines(lines)
            raise self.damaged(self.size, f"the checksum of {len(lines)} records is wrong")
        offset = self.size
        for line in lines:
            record = decoded(line)
            if record is None:
                raise self.damaged(offset, "this is no record")
            self.offsets[_TABLES[type(record)]].append(offset)
            offset += len(line)
            yield record
        self.size = offset + len(last_line)
        self.checksum = zlib.crc32(last_line, zlib.crc32(commit, self.checksum))

    def _check_lines(self, lines: list[bytes]) -> None:
        offset = self.size
        for line in lines:
            if decoded(line) is None:
                raise self.damaged(offset, "this is no record")
            offset += len(line)

    def damaged(self, offset: int, why: str) -> Damaged:
        line = 1 + sum(block.count(b"\n") for block in self._blocks(0, offset))
        return Damaged(
            f"{self.path} is damaged at line {line} (byte {offset}): {why}.\n"
            f"'gatui repair {self.path.parent.name}' copies all that can be read to a new session."
        )

    def read(self, table: str, place: int) -> records.Record:
        offset = self.offsets[table][place]
        length = 1024
        while True:
            if offset >= self.size:
                block = bytes(self._uncommitted[offset - self.size : offset - self.size + length])
            else:
                block = os.pread(self._descriptor, length, offset)
            line, ended, _ = block.partition(b"\n")
            if ended or len(block) < length:
                break
            length *= 8
        record = decoded(line)
        if record is None:
            raise self.damaged(offset, "this is no record")
        return record

    def append(self, table: str, document: object) -> int:
        """Adds a record to the next commit, and returns its place in its table."""
        line = msgspec.json.encode(document)
        self.offsets[table].append(self.size + len(self._uncommitted))
        self._uncommitted += line + b"\n"
        return len(self.offsets[table]) - 1

    def commit(self) -> None:
        """Puts all that was appended on the disk. After an error it can be tried again."""
        if not self._uncommitted:
            return
        if not self._trimmed:
            os.ftruncate(self._descriptor, self.size)
        self._trimmed = False
        last_line = seal(self._uncommitted)
        with open(self._descriptor, "wb", closefd=False) as file:
            file.seek(self.size)
            file.write(self._uncommitted)
            file.write(last_line)
        os.fsync(self._descriptor)
        self._trimmed = True
        self.size += len(self._uncommitted) + len(last_line)
        self.checksum = zlib.crc32(last_line, zlib.crc32(self._uncommitted, self.checksum))
        self._uncommitted.clear()
