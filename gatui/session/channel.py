"""Gets a command to the session's writer, and becomes the writer where there is none."""

import time

from gatui.commands import Command, Import, Reply, Submit
from gatui.errors import GatuiError
from gatui.storage.folder import Folder
from gatui.storage.inbox import Inbox

_POLL = 0.003
_PATIENCE = 120.0


def send(folder: Folder, command: Command, key: str | None) -> Reply:
    """Returns once the command is durably recorded, or raises the reason why it was refused."""
    try:
        return _exchange(folder, command, key).accepted()
    except OSError as error:
        raise GatuiError(f"can't write in {folder.path}: {error.strerror or error}") from error


def _exchange(folder: Folder, command: Command, key: str | None) -> Reply:
    inbox, lock = Inbox(folder), folder.writer_lock()
    deadline = time.monotonic() + _PATIENCE
    ticket = inbox.post(command)
    try:
        while (reply := inbox.reply_to(ticket)) is None:
            if lock.acquire():
                try:
                    from gatui.worker.handle_without_worker import (
                        handle_without_worker,  # with NumPy, slow to load
                    )

                    handle_without_worker(folder, ticket, key)
                finally:
                    lock.release()
                continue
            if time.monotonic() > deadline and not isinstance(command, Submit | Import):
                raise GatuiError(
                    f"the worker of {folder.name} has not answered for {_PATIENCE:.0f} s, "
                    "so the command is withdrawn"
                )
            time.sleep(_POLL)
    finally:
        inbox.withdraw(ticket)
    return reply
