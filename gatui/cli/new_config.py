"""Writes a config file that does not exist yet."""

import os
from pathlib import Path

from gatui.errors import BadInput


def check_is_new(file: Path) -> None:
    """Before the user has spent time on its contents."""
    if os.path.lexists(file):
        raise _refusal(file, "File exists")
    if not file.parent.is_dir():
        raise _refusal(file, "No such file or directory")
    if not os.access(file.parent, os.W_OK):
        raise _refusal(file, "Permission denied")


def write_new_config(file: Path, text: str) -> None:
    """The file is whole or absent, and nothing is overwritten."""
    try:
        config = file.open("x", encoding="utf-8")
    except (FileExistsError, FileNotFoundError, NotADirectoryError) as error:
        raise _refusal(file, str(error.strerror)) from None
    try:
        with config:
            config.write(text)
    except BaseException:
        file.unlink()
        raise


def _refusal(file: Path, cause: str) -> BadInput:
    return BadInput(f"can't write {file}: {cause}. Give another name")
