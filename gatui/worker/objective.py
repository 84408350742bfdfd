"""A session's objective, opened; and whether it is still the one that gave the scores."""

import os
import time
from pathlib import Path

from msgspec.structs import replace

from gatui.errors import BadInput, GatuiError, ObjectiveChanged
from gatui.executors import open_executor
from gatui.executors.base import Executor
from gatui.objectives.key import find_key, needs_key
from gatui.objectives.version import describe, fingerprint
from gatui.records import Event
from gatui.settings import Objective
from gatui.state import EvaluationStatus
from gatui.storage.store import Store
from gatui.text import counted


class OpenObjective:
    """Holds the executor, which is opened at its first use."""

    def __init__(self, store: Store, typed_key: str | None, function: bytes | None = None) -> None:
        self._store = store
        self._function = function
        objective = self.settings
        if objective.function and not function:
            raise BadInput(
                f"{store.folder.name} runs a function that was given to gatui.minimize: "
                "call that again with the same name"
            )
        self.key = (typed_key or find_key(objective)) if needs_key(objective) else None
        self._executor: Executor | None = None

    @property
    def settings(self) -> Objective:
        """With a directory that exists on this machine."""
        objective = self._store.state.settings.objective
        folder = self._store.folder
        relative = self._store.state.control.header.relative_directory
        places = [objective.directory, os.path.normpath(folder.path / relative)]
        if not (objective.python or objective.command):
            places.append(str(folder.path))  # it needs no files
        for place in places:
            if place and Path(place).is_dir():
                return replace(objective, directory=str(Path(place).absolute()))
        raise BadInput(
            f"the objective's folder, {objective.directory}, is not on this machine: "
            f"run 'gatui set {folder.name} objective.directory=FOLDER'"
        )

    @property
    def executor(self) -> Executor:
        if self._executor is None:
            self._executor = self._open()
        return self._executor

    def check(self) -> None:
        """Raises whatever can be found wrong without an evaluation."""
        self._executor = self.executor

    def close(self) -> None:
        if self._executor:
            self._executor.close()
            self._executor = None

    def script_has_changed(self) -> bool:
        """A function's source is read once, but a command's script by every evaluation."""
        if not self._store.state.settings.objective.command:
            return False
        try:
            return fingerprint(self.settings) != self._store.state.control.fingerprint
        except BadInput:
            return True

    def take_up_changes(self, keep_scores: bool | None) -> Event | None:
        """If the objective has changed, opens it anew and returns the event to record."""
        state = self._store.state
        objective = self.settings
        present = fingerprint(objective)
        if present == state.control.fingerprint:
            return None
        if self._executor and state.calls.running:
            running = counted(len(state.calls.running), "running evaluation")
            raise GatuiError(f"{describe(objective)} has changed: wait for {running}, or stop")
        scores = len(state.results.having(EvaluationStatus.OK))
        if scores and keep_scores is None:
            raise ObjectiveChanged(
                f"{describe(objective)} has changed since it gave this session's {scores:,} scores."
                "\nSay whether they still count: --keep-scores or --discard-scores."
            )
        renewed = self._open()
        self.close()
        self._executor = renewed
        disown = bool(scores) and not keep_scores
        verdict = "no longer count" if disown else "still count"
        summary = f"the objective changed; its {scores:,} earlier scores {verdict}"
        return Event("objective", time.time(), summary, fingerprint=present, disown=disown)

    def _open(self) -> Executor:
        space = self._store.state.space
        names = space.names if space.named else None
        return open_executor(self.settings, names, key=self.key, function=self._function)
