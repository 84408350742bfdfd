"""The one place where a user's file becomes text."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import webencodings

from gatui.errors import BadInput
from gatui.text import one_line

_BLOCK = 1 << 20
_ADVICE = {
    FileNotFoundError: ": no such file; check the path",
    NotADirectoryError: ": no such file; check the path",
    ValueError: ": no such file; check the path",
    IsADirectoryError: " is a folder; name a file in it",
    PermissionError: ": permission denied; make it readable, or use a copy",
}


def _blocks(path: Path, limit: int) -> Iterator[bytes]:
    name = one_line(str(path))
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            read = 0
            while max(size, read) <= limit:  # a pipe has no size
                block = file.read(_BLOCK)
                if not block:
                    return
                read += len(block)
                yield block
    except (OSError, ValueError) as error:
        why = _ADVICE.get(type(error), f" cannot be read: {getattr(error, 'strerror', error)}")
        raise BadInput(name + why) from None
    raise BadInput(
        f"{name} is larger than the limit of {limit / 2**20:,.4g} MiB; "
        "check that it is the right file, or split it"
    )


def read_bytes(path: Path, limit: int) -> bytes:
    return b"".join(_blocks(path, limit))


def read_text(path: Path, limit: int) -> str:
    return "".join(TextFile(path, limit))


class TextFile:
    """Blocks of text, as often as needed: UTF-8, or the UTF-16 that a byte-order mark declares."""

    def __init__(
        self, path: Path, limit: int, progress: Callable[[float], None] | None = None
    ) -> None:
        self.name = one_line(str(path))
        self._path = path
        self._limit = limit
        self._progress = progress
        self._most_blocks_read = 0
        # A pipe can be read only once.
        self._held = None if os.path.isfile(path) else list(_blocks(path, limit))  # noqa: PTH113
        self._size = 0 if self._held is not None else path.stat().st_size

    def _counted_blocks(self) -> Iterator[bytes]:
        for count, block in enumerate(_blocks(self._path, self._limit), 1):
            if self._progress and count > self._most_blocks_read:
                self._most_blocks_read = count
                self._progress(min(1.0, count * _BLOCK / max(1, self._size)))
            yield block

    def __iter__(self) -> Iterator[str]:
        blocks = self._counted_blocks() if self._held is None else self._held
        line = 1
        try:
            for text in webencodings.iter_decode(blocks, "utf-8", errors="strict")[0]:
                if "\0" in text:
                    line += text.count("\n", 0, text.index("\0"))
                    raise self._not_text(line, "byte 0x00 is not text")
                line += text.count("\n")
                yield text
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            byte = error.object[error.start]
            raise self._not_text(line, f"byte {byte:#04x} is not UTF-8") from None

    def _not_text(self, line: int, why: str) -> BadInput:
        fix = 'save the file as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
        return BadInput(f"{self.name}, line {line}: {why}; {fix}")
