"""The one place where a user's file becomes text."""

from pathlib import Path

import webencodings

from gatui.errors import BadInput
from gatui.text import one_line


def read_bytes(path: Path, limit: int) -> bytes:
    name = one_line(str(path))
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                # A pipe has no size, so its read is bounded instead.
                data = file.read(-1 if path.is_file() else limit + 1)
            if len(data) <= limit:
                return data
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise BadInput(f"{name}: no such file; check the path") from None
    except IsADirectoryError:
        raise BadInput(f"{name} is a folder; name a file in it") from None
    except PermissionError:
        raise BadInput(f"{name}: permission denied; make it readable, or use a copy") from None
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}") from None
    raise BadInput(
        f"{name} is larger than the limit of {limit / 2**20:,.4g} MiB; "
        "check that it is the right file, or split it"
    )


def read_text(path: Path, limit: int) -> str:
    """UTF-8, or the UTF-16 that a byte-order mark declares. Nothing else can be told for sure."""
    name = one_line(str(path))
    fix = 'save the file as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
    try:
        text: str = webencodings.decode(read_bytes(path, limit), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise BadInput(f"{name}, line {line}: byte {byte:#04x} is not UTF-8; {fix}") from None
    zero = text.find("\0")
    if zero >= 0:
        line = text.count("\n", 0, zero) + 1
        raise BadInput(f"{name}, line {line}: byte 0x00 is not text; {fix}")
    return text
