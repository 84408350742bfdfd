"""Commands on their way to the writer, and its replies: a file each.

A sender holds a lock while it waits. A command whose sender has gone is dropped, so that a submit
that was cancelled is never sent later.
"""

import os
import time
from collections.abc import Iterator

import msgspec

from gatui.commands import Command, Reply
from gatui.errors import BadInput
from gatui.storage.files import PRIVATE_FOLDER, Lock, replacing
from gatui.storage.folder import Folder

_COMMAND, _REPLY, _SENDER = ".command", ".reply", ".sender"


class Inbox:
    def __init__(self, folder: Folder) -> None:
        self._path = folder.inbox
        self._path.mkdir(PRIVATE_FOLDER, exist_ok=True)
        self._sending: dict[str, Lock] = {}

    def post(self, command: Command) -> str:
        """Returns the command's id. Ids sort in the order of posting."""
        ticket = f"{time.time_ns():x}{os.urandom(3).hex()}"
        self._sending[ticket] = self._sender_lock(ticket)
        try:
            self._sending[ticket].acquire()
            self._write(ticket + _COMMAND, command)
        except BaseException:
            self.withdraw(ticket)
            raise
        return ticket

    def reply_to(self, ticket: str) -> Reply | None:
        try:
            return msgspec.msgpack.decode((self._path / (ticket + _REPLY)).read_bytes(), type=Reply)
        except FileNotFoundError:
            return None

    def withdraw(self, ticket: str) -> None:
        for ending in (_COMMAND, _REPLY, _SENDER):
            (self._path / (ticket + ending)).unlink(missing_ok=True)
        if lock := self._sending.pop(ticket, None):
            lock.release()

    def tickets(self) -> Iterator[str]:
        names = sorted(os.listdir(self._path))  # noqa: PTH208 - an idle worker's main cost
        return (name.removesuffix(_COMMAND) for name in names if name.endswith(_COMMAND))

    def command(self, ticket: str) -> Command | None:
        """None if it was withdrawn, or its sender has gone."""
        if not self._sender_lock(ticket).is_held():
            self.withdraw(ticket)
            return None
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

    def _sender_lock(self, ticket: str) -> Lock:
        return Lock(self._path / (ticket + _SENDER))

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
