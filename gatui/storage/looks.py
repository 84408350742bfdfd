"""When this user last looked at each session. That is no part of a history, nor in its folder."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
import platformdirs

from gatui.status import Totals
from gatui.storage.files import make_private_folder, replacing
from gatui.storage.folder import Folder

#: What the user looked with.
Viewer = Literal["screen", "status"]


def load(folder: Folder, viewer: Viewer, created: float) -> Totals | None:
    """None if there is no look at the session that was made at `created`."""
    try:
        return msgspec.json.decode(_path(folder, viewer, created).read_bytes(), type=Totals)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def save(folder: Folder, viewer: Viewer, created: float, totals: Totals) -> None:
    """Where that can't be done, the next summary just reaches further back."""
    path = _path(folder, viewer, created)
    with suppress(OSError):
        make_private_folder(path.parent, parents=True)
        with replacing(path) as file:
            file.write(msgspec.json.encode(totals))


def _path(folder: Folder, viewer: Viewer, created: float) -> Path:
    session = hashlib.sha256(os.fsencode(f"{created} {os.path.realpath(folder.path)}"))
    name = f"{session.hexdigest()[:24]}.{viewer}"
    return platformdirs.user_state_path("gatui") / "looks" / name
