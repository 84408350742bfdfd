"""Where sessions live, and what is in one's folder."""

import os
import re
import time
import weakref
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from gatui.errors import BadInput, GatuiError
from gatui.storage.files import PRIVATE_FOLDER, is_same_file, path_of
from gatui.storage.locks import Lock
from gatui.text import one_line

_NAME = re.compile(r"\w[\w.+=@-]{0,63}")
_RESTORE_SECONDS = 2.0


class Folder:
    """A session's folder. One that is held is followed when it is renamed."""

    def __init__(self, path: Path) -> None:
        self._descriptor: int | None = None
        self.move_to(path)

    def move_to(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps the user's name
        self.name = os.fsencode(self.path.name).decode(errors="replace")
        self.history = self.path / "history.jsonl"
        #: A hard link to the history, from a worker's start to its end.
        self.history_link = self.path / "history.link"
        self.inbox = self.path / "inbox"
        self.summary = self.path / "summary.cache"
        self.checkpoint = self.path / "state.cache"
        self.digests = self.path / "digests.cache"
        #: A detached worker's standard error.
        self.worker_log = self.path / "worker.log"
        #: Room that a worker sets aside, for the results that a full disk keeps waiting.
        self.spare = self.path / "spare"
        #: An empty file, which says that even `spare` can't be written.
        self.no_room = self.path / "no-room"
        #: A folder for each evaluation that leaves something in it.
        self.trials = self.path / "trials"

    def hold(self) -> None:
        """Keeps hold of the folder that has the name now."""
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        if self._descriptor is None:
            self._descriptor = descriptor
            weakref.finalize(self, os.close, descriptor)
        else:
            os.dup2(descriptor, self._descriptor, inheritable=False)
            os.close(descriptor)

    def follow(self) -> None:
        if self._descriptor is None or is_same_file(self.path, self._descriptor):
            return
        if path := path_of(self._descriptor):
            self.move_to(path)
        else:
            with suppress(OSError):  # its worker makes it again
                self.hold()

    def has_history(self) -> bool:
        """One that was removed just as its worker was killed is given its name back."""
        # os.path.isfile, unlike Path's, is False for another user's private folder.
        if not os.path.isfile(self.history) and os.path.isfile(self.history_link):  # noqa: PTH113
            time.sleep(0.3)  # a live worker does this better
            with suppress(OSError):
                os.link(self.history_link, self.history)
        return os.path.isfile(self.history)  # noqa: PTH113

    def await_history(self) -> None:
        """A worker needs a moment to put back a history, or a whole folder, that was removed."""
        deadline = time.monotonic() + _RESTORE_SECONDS
        self.follow()
        while not self.has_history():
            if time.monotonic() > deadline:
                raise GatuiError(f"{self.name} has been removed or moved from {self.path}")
            time.sleep(0.02)
            self.follow()

    def writer_lock(self) -> Lock:
        """Held by the worker, or by a command that writes where there is none."""
        return Lock(self, "writer.lock")

    def worker_lock(self) -> Lock:
        return Lock(self, "worker.lock")

    def has_worker(self) -> bool:
        self.follow()
        return self.worker_lock().is_held()

    def output_log(self, name: str) -> Path:
        return self.path / "output" / f"{name}.log"

    def trial_folder(self, stored: str | None) -> str | None:
        """From a result's `folder`."""
        return str(self.trials / stored) if stored and ":" not in stored else stored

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
        if folder.has_history():
            return folder
    nearest = get_close_matches(text, [folder.name for folder in all_folders()], 1)
    hint = f"did you mean {nearest[0]}?" if nearest else "'gatui ls' lists the sessions"
    where = " or ".join(str(folder.path) for folder in places)
    raise BadInput(one_line(f"session {text!r} not found in {where}; {hint}", 1000))


def unused_name(stem: str) -> str:
    name = stem
    copies = 1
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
            f"{folder.path} exists already: go on with 'gatui resume {name}', which offers to "
            "apply your edits of the config, or choose another --name"
        ) from None
    return folder
