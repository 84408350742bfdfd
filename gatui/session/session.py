"""A handle on one session. It is cheap to make: the history is opened only when it is read."""

from __future__ import annotations

import io
import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from gatui import commands
from gatui.errors import BadInput, GatuiError, NoWorker, SecondWorker
from gatui.objectives.outcomes import SubmitOutcome
from gatui.session import channel
from gatui.session.live_status import stored_status
from gatui.settings.addresses import ADDRESS_KEYS
from gatui.settings.changes import checked_changes, flattened, with_changes
from gatui.settings.rules import has_server
from gatui.status import Best, Status
from gatui.storage import folder as folders
from gatui.storage import lookup
from gatui.storage.files import replacing
from gatui.storage.log import check_format, looks_like_ours
from gatui.worker.launch import Launch, launch

if TYPE_CHECKING:
    from tinydb import TinyDB

    from gatui.imported import ImportSource
    from gatui.objectives.pickling import PickledFunction
    from gatui.records import Phase
    from gatui.session.history import History
    from gatui.session.imports import ImportReport
    from gatui.session.lineage import GenerationNumbers

#: An evaluation that has run for this many seconds is not killed without asking.
LONG_EVALUATION = 30.0
_POLL = 0.05
#: A worker whose lock files were removed has made new ones after this many seconds.
_RELOCK = 0.5


def all_sessions() -> list[Session]:
    """All of the user's sessions, whatever the current folder. The nearest come first."""
    return [Session(folder) for folder in lookup.all_folders()]


class Session:
    """Each steering method returns once it is durably recorded, with a line that says what it did.

    They work with or without a live worker, may be called from any thread, and raise `BadInput`
    or `GatuiError` having changed nothing.
    """

    def __init__(self, folder: folders.Folder) -> None:
        self.folder = folder
        self.name = folder.name
        #: The server's key, where it is neither in the environment nor in a file.
        self.key: str | None = None
        #: It was opened by a bare name, which was found only in another project.
        self.is_from_elsewhere = False
        self._history: History | None = None

    @classmethod
    def open(cls, name_or_path: str | Path) -> Session:
        session = cls.find(name_or_path)
        check_format(session.folder.history)
        return session

    @classmethod
    def find(cls, name_or_path: str | Path) -> Session:
        """As `open`, but it does not look whether the history can be read."""
        session = cls(lookup.find(name_or_path))
        session.is_from_elsewhere = lookup.is_elsewhere(session.folder, str(name_or_path))
        return session

    @staticmethod
    def exists(name: str) -> bool:
        """Where a new session of that name would go. Those of other projects don't count."""
        return folders.named(name).history.exists()

    @property
    def is_here(self) -> bool:
        """Whether it lies where new sessions go."""
        return self.folder.path.parent == folders.root()

    @property
    def address(self) -> str:
        """What `open` is sure to find it by from here: its name, or else its folder."""
        return self.name if self.is_here else str(self.folder.path)

    def has_namesake(self) -> bool:
        """Whether another project has a session of the same name."""
        others = lookup.namesakes(self.name)
        return any(not folder.path.samefile(self.folder.path) for folder in others)

    def __repr__(self) -> str:
        return f"<gatui session {self.folder.path}>"

    def _repr_html_(self) -> str | None:
        """None, for the plain repr, where it can't be read."""
        try:
            return self.status()._repr_html_()
        except (GatuiError, OSError):
            return None

    # Reading

    def status(self) -> Status:
        return stored_status(self.folder)

    @property
    def best(self) -> Best | None:
        return self.status().best

    @property
    def history(self) -> History:
        """Everything that is stored, up to now. For one thread at a time."""
        if self._history is None:
            from gatui.session.history import History

            self._history = History(self.folder)
        self._history.refresh()
        return self._history

    @property
    def db(self) -> TinyDB:
        """The history as a read-only TinyDB database."""
        return self.history.database

    def dataframe(self) -> Any:
        """Every evaluation, as a pandas DataFrame."""
        from gatui.session.dataframe import dataframe_of

        return dataframe_of(self.history)

    def export(
        self,
        binary_file: BinaryIO | str | Path,
        format: str | None = None,
        *,
        top: int | None = None,
        generations: GenerationNumbers | None = None,
        line: int | str | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """To a binary file or a path. The format is json, unless the path ends in .csv."""
        from gatui.session.exports import exporter, usual_format
        from gatui.session.output import write_file

        path = Path(binary_file).expanduser() if isinstance(binary_file, str | Path) else None
        format = format or usual_format(path)
        write = exporter(
            self.history, format, top=top, generations=generations, line=line, progress=progress
        )
        if path is not None:
            write_file(write, path)
        elif isinstance(binary_file, io.TextIOBase):
            raise BadInput("export takes a path, or a file that was opened with 'wb'")
        else:
            write(cast(BinaryIO, binary_file))

    def save_vector(self, id: int, text: str, folder: Path | None = None) -> Path:
        """Writes `vector-ID.json`, by default in the session's folder."""
        path = (folder or self.folder.path) / f"vector-{id}.json"
        with replacing(path) as file:
            file.write(f"{text}\n".encode())
        return path

    def wait(
        self, timeout: float | None = None, until: Callable[[Status], bool] | None = None
    ) -> Status:
        """Returns the status once the worker has ended, `until` holds, or the time is up."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        self.folder.await_history()
        self.folder.hold()
        while True:
            status = self.status()
            if status.state == "dead":
                time.sleep(_RELOCK)
                status = self.status()
            over = status.ended and not self.folder.has_worker()
            if over or (until and until(status)) or time.monotonic() >= deadline:
                return status
            time.sleep(_POLL)

    # Running

    def resume(
        self,
        *,
        keep_scores: bool | None = None,
        apply_config: bool | None = None,
        config: str | Path | None = None,
    ) -> str:
        """Goes on, in a detached worker if none is alive.

        If the objective has changed, `keep_scores` must say whether its earlier scores still count.
        If the config file has been edited, `apply_config` must say whether to apply that.
        `config` is the session's config file from now on.
        """
        path = None if config is None else str(Path(config).absolute())
        return self._go_on(commands.Resume(None, keep_scores, apply_config, path))

    def launch(
        self,
        first: commands.Pause | commands.Resume | None = None,
        function: PickledFunction | None = None,
    ) -> str:
        """Starts a detached worker. `function` is the objective of `gatui.minimize`."""
        if function is None:
            return launch(self.folder, Launch(first, self.key))
        return launch(self.folder, Launch(first, self.key, function.content, function.modules))

    def work(
        self, first: commands.Pause | commands.Resume | None, on_start: Callable[[str], None]
    ) -> Phase:
        """Makes this process the worker, and returns how the run has ended."""
        from gatui.worker.process import run_worker

        return run_worker(self.folder, Launch(first, self.key), on_start)

    def step(
        self, n: int = 1, *, keep_scores: bool | None = None, apply_config: bool | None = None
    ) -> str:
        """Has `n` generations run, and then pauses. It does not wait for them."""
        return self._go_on(commands.Resume(n, keep_scores, apply_config))

    def pause(self) -> str:
        return self._send(commands.Pause())

    def stop(self, *, kill: bool | None = None) -> str:
        """Has the worker end. By default it waits for requests, and if an evaluation is long."""
        if kill is None:
            status = self.status()
            kill = not (has_server(status.settings.objective) or runs_long(status))
        return self._send(commands.Stop(kill))

    # Steering

    def set(self, changes: Mapping[str, Any], *, replan: bool = False) -> str:
        """Takes dotted keys. With `replan`, the open plan is dropped so that they hold at once."""
        if isinstance(start := changes.get("space.start"), str | Mapping):
            changes = {**changes, "space.start": self._one_vector(start)}
        if isinstance(directory := changes.get("objective.directory"), str):
            # The worker may have been started from elsewhere.
            absolute = os.path.abspath(os.path.expanduser(directory))  # noqa: PTH100, PTH111
            changes = {**changes, "objective.directory": absolute}
        self._check_for_a_key(dict(flattened(changes)))
        return self._send(commands.Set(dict(changes), replan))

    def rollback(
        self, number: int | None = None, *, id: int | None = None, with_settings: bool = False
    ) -> str:
        """Goes back to a generation of the current line, or with `id` of any branch, and pauses."""
        if (number is None) == (id is None):
            raise BadInput("give the generation to go back to: either its number or its id")
        return self._send(commands.Rollback(number, id, with_settings))

    def undo_rollback(self) -> str:
        """Goes to where the run was before the last rollback or restart."""
        return self._send(commands.Rollback())

    def restart(self) -> str:
        return self._send(commands.Restart())

    def inject(self, vectors: object) -> str:
        """Takes one vector or several: as values, as typed text, or as a file."""
        return self._send(commands.Inject(self.read_vectors(vectors)))

    def retry(self, id: int | None = None) -> str:
        """Queues a failed evaluation, or all of them, for another try."""
        return self._send(commands.Retry(id))

    def repeat(self, id: int | None = None, *, top: int | None = None, times: int = 1) -> str:
        """Queues more evaluations of one vector, or of each of the `top` best."""
        return self._send(commands.Repeat(id, top, times))

    def kill(self, id: int) -> str:
        """Ends one running evaluation. It counts against the budget, and is not run again."""
        return self._send(commands.Kill(id))

    def strike(self, id: int, *, undo: bool = False) -> str:
        return self._send(commands.Strike(id, undo))

    def recount(self, used: int) -> str:
        """Corrects today's count, for requests that were made elsewhere."""
        return self._send(commands.Recount(used))

    def submit(self, id: int | None = None, *, vector: object = None) -> SubmitOutcome:
        """Sends an evaluation's vector, or `vector`, or with neither the best. It does not ask."""
        reply = channel.send(self.folder, self.submission(id, vector), self.key)
        assert reply.submitted is not None
        return SubmitOutcome(reply.submitted, reply.message)

    def import_log(
        self,
        path: str | Path,
        *,
        columns: Mapping[str, str] | None = None,
        study: str | None = None,
        keep_scores: bool = False,
        dry_run: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> ImportReport:
        """From a file, an Optuna storage, or another session by its name or path.

        `columns` gives a column's title for a parameter, a metric or `score`. `study` chooses among
        a storage's studies. With `keep_scores`, a session of another objective is taken too.
        """
        from gatui.session.imports import log_source
        from gatui.session.sources import other_source

        source = other_source(self.folder, path, columns or {}, study, keep_scores, progress)
        source = source or log_source(self.folder, Path(path), columns or {}, progress)
        return self.import_rows(source, dry_run=dry_run)

    def import_rows(self, source: ImportSource, *, dry_run: bool = False) -> ImportReport:
        """Takes what the session lacks of a source that is already parsed: all of it, or none."""
        from gatui.session.imports import import_rows

        return import_rows(self.folder, source, dry_run)

    def remove(self) -> None:
        """Deletes the session. Nothing is refunded."""
        if self.is_from_elsewhere:
            raise BadInput(
                f"{self.name} is another project's session, so it is left alone. "
                f"To delete it, give its path: {self.folder.path}"
            )
        if not looks_like_ours(self.folder.history):
            raise BadInput(f"{self.folder.path} does not look like a session, so it is left alone")
        lock = self.folder.writer_lock()
        if not lock.acquire(patience=1.0):
            raise GatuiError(f"{self.name} is live: run 'gatui stop {self.name}' first")
        try:
            shutil.rmtree(os.path.realpath(self.folder.path))
            with suppress(FileNotFoundError):
                self.folder.path.unlink()  # it was a link
        finally:
            lock.release()

    # Checking, before anything is sent

    def read_vectors(self, given: object) -> list[commands.Given]:
        from gatui.session.vectors import vectors_from

        return vectors_from(given, self.status().settings.space)

    def submission(self, id: int | None, vector: object) -> commands.Submit:
        if vector is None:
            return commands.Submit(id)
        if id is not None:
            raise BadInput("give either an id or a vector to submit, not both")
        return commands.Submit(vector=self._one_vector(vector))

    def _check_for_a_key(self, changes: Mapping[str, Any]) -> None:
        """Here, since a command is a file before the writer can refuse it."""
        if changes.keys().isdisjoint(ADDRESS_KEYS):
            return
        from gatui.objectives.key import check_addresses

        settings = self.status().settings
        objective = with_changes(settings, checked_changes(settings, changes)).objective
        check_addresses(objective, changes, self.key)

    def _one_vector(self, given: object) -> commands.Given:
        if len(vectors := self.read_vectors(given)) != 1:
            raise BadInput(f"there are {len(vectors)} vectors here, where one is needed")
        return vectors[0]

    def _send(self, command: commands.Command) -> str:
        return channel.send(self.folder, command, self.key).message

    def _go_on(self, command: commands.Resume) -> str:
        if command.steps is not None and command.steps < 1:
            raise BadInput(f"can't step {command.steps} generations: give 1 or more")
        if self.folder.has_worker():
            with suppress(NoWorker):
                return self._send(command)
        try:
            return self.launch(command)
        except SecondWorker:  # someone else was quicker
            return self._send(command)


def longest_running(status: Status) -> float:
    """How many seconds the oldest running evaluation has had."""
    return time.time() - min(status.running.values(), default=time.time())


def runs_long(status: Status) -> bool:
    return longest_running(status) >= LONG_EVALUATION
