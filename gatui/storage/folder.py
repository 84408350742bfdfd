"""Where sessions live, and what is in one's folder."""

import os
import re
from difflib import get_close_matches
from pathlib import Path

from gatui.errors import BadInput
from gatui.storage.files import PRIVATE_FOLDER, Lock
from gatui.text import one_line

_NAME = re.compile(r"\w[\w.+=@-]{0,63}")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps the user's name
        self.name = self.path.name
        self.history = self.path / "history.jsonl"
        self.inbox = self.path / "inbox"
        self.summary = self.path / "summary.cache"
        self.checkpoint = self.path / "state.cache"
        #: A detached worker's standard error.
        self.worker_log = self.path / "worker.log"
        #: Why a worker ended, where it could not write that in the history.
        self.last_words = self.path / "last-words.txt"
        #: Room that a worker gives back when the disk fills, to save what it has paid for.
        self.spare = self.path / "spare"

    def writer_lock(self) -> Lock:
        """Held by the worker, or by a command that writes where there is none."""
        return Lock(self.path / "writer.lock")

    def worker_lock(self) -> Lock:
        return Lock(self.path / "worker.lock")

    def has_worker(self) -> bool:
        return self.worker_lock().is_held()

    def submission(self, number: int) -> Path:
        return self.path / f"submission-{number}.json"


def root() -> Path:
    return Path(os.environ.get("GATUI_SESSIONS") or "sessions").expanduser().absolute()


def all_folders() -> list[Folder]:
    # os.path.isfile, unlike Path's, is False for another user's private folder.
    folders = map(Folder, sorted(root().glob("*")))
    return [folder for folder in folders if os.path.isfile(folder.history)]  # noqa: PTH113


def named(name: str) -> Folder:
    """The folder for a session of this name, which need not exist."""
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{one_line(name, 70)!r} can't name a session: "
            "use up to 64 letters, digits, dots, dashes and underscores, with no dot or dash first"
        )
    return Folder(root() / name)


def find(name_or_path: str | Path) -> Folder:
    text = str(name_or_path)
    places = [named(text)] if _NAME.fullmatch(text) else []
    places.append(Folder(Path(os.path.expanduser(text))))  # noqa: PTH111 - never raises
    for folder in places:
        if os.path.isfile(folder.history):  # noqa: PTH113
            return folder
    nearest = get_close_matches(text, [folder.name for folder in all_folders()], 1)
    hint = f"did you mean {nearest[0]}?" if nearest else "'gatui ls' lists the sessions"
    where = " or ".join(str(folder.path) for folder in places)
    raise BadInput(one_line(f"session {text!r} not found in {where}; {hint}", 1000))


def unused_name(stem: str) -> str:
    name, copies = stem, 1
    while named(name).path.exists():
        copies += 1
        name = f"{stem}-{copies}"
    return name


def make(name: str) -> Folder:
    folder = named(name)
    folder.path.parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.path.mkdir(PRIVATE_FOLDER)
    except FileExistsError:
        raise BadInput(
            f"{folder.path} exists already: go on with 'gatui resume {name}', "
            "or choose another --name"
        ) from None
    return folder
