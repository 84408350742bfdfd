"""Commands on their way to the writer, and its replies: a file each."""

import os
import time
from collections.abc import Iterator

import msgspec

from gatui.commands import Command, Reply
from gatui.errors import BadInput
from gatui.storage.files import PRIVATE_FOLDER, replacing
from gatui.storage.folder import Folder

_COMMAND, _REPLY = ".command", ".reply"


class Inbox:
    def __init__(self, folder: Folder) -> None:
        self._path = folder.inbox
        self._path.mkdir(PRIVATE_FOLDER, exist_ok=True)

    def post(self, command: Command) -> str:
        """Returns the command's id. Ids sort in the order of posting."""
        ticket = f"{time.time_ns():x}{os.urandom(3).hex()}"
        self._write(ticket + _COMMAND, command)
        return ticket

    def reply_to(self, ticket: str) -> Reply | None:
        try:
            return msgspec.msgpack.decode((self._path / (ticket + _REPLY)).read_bytes(), type=Reply)
        except FileNotFoundError:
            return None

    def withdraw(self, ticket: str) -> None:
        for ending in (_COMMAND, _REPLY):
            (self._path / (ticket + ending)).unlink(missing_ok=True)

    def tickets(self) -> Iterator[str]:
        names = sorted(os.listdir(self._path))  # noqa: PTH208 - an idle worker's main cost
        return (name.removesuffix(_COMMAND) for name in names if name.endswith(_COMMAND))

    def command(self, ticket: str) -> Command | None:
        """None if it was withdrawn."""
        try:
            data = (self._path / (ticket + _COMMAND)).read_bytes()
            return msgspec.msgpack.decode(data, type=Command)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            raise BadInput(f"the command holds a value of the wrong kind: {error}") from None

    def answer(self, ticket: str, reply: Reply) -> None:
        self._write(ticket + _REPLY, reply)
        (self._path / (ticket + _COMMAND)).unlink(missing_ok=True)

    def _write(self, name: str, message: Command | Reply) -> None:
        try:
            data = msgspec.msgpack.encode(message, enc_hook=_from_numpy)
        except (TypeError, OverflowError, UnicodeError, RecursionError) as error:
            raise BadInput(f"gatui can't take one of these values: {error}") from None
        with replacing(self._path / name) as file:
            file.write(data)


def _from_numpy(value: object) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it is a {type(value).__name__}")
