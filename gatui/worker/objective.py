"""Opens a session's objective, and notices when it is no longer the one that gave the scores."""

import os
import time
from pathlib import Path

from msgspec.structs import replace

from gatui.errors import BadInput, ObjectiveChanged
from gatui.executors import open_executor
from gatui.executors.base import Executor
from gatui.objectives.key import find_key, needs_key
from gatui.objectives.version import describe, fingerprint
from gatui.records import Event
from gatui.settings import Objective
from gatui.state import Standing
from gatui.storage.store import Store


def located(store: Store) -> Objective:
    """The objective's settings, with a directory that exists on this machine."""
    objective, folder = store.state.settings.objective, store.folder
    moved_along = os.path.normpath(folder.path / store.state.course.header.relative_directory)
    needs_no_files = objective.url or objective.demo or objective.function
    for place in (objective.directory, moved_along, str(folder.path) if needs_no_files else None):
        if place and Path(place).is_dir():
            return replace(objective, directory=str(Path(place).absolute()))
    raise BadInput(
        f"the objective's folder, {objective.directory}, is not on this machine: "
        f"run 'gatui set {folder.name} objective.directory=FOLDER'"
    )


def key_for(objective: Objective, typed: str | None) -> str | None:
    return (typed or find_key(objective)) if needs_key(objective) else None


def open_for(
    store: Store, objective: Objective, key: str | None, function: bytes | None
) -> Executor:
    space = store.state.space
    return open_executor(
        objective, space.names if space.named else None, key=key, function=function
    )


def version_change(store: Store, objective: Objective, keep_scores: bool | None) -> Event | None:
    """The event to record if the objective has changed."""
    if (present := fingerprint(objective)) == store.state.course.fingerprint:
        return None
    scores = len(store.state.evaluations.having(Standing.OK))
    if scores and keep_scores is None:
        raise ObjectiveChanged(
            f"{describe(objective)} has changed since it gave this session's {scores:,} scores.\n"
            "Say whether they still count: --keep-scores or --discard-scores."
        )
    disown = bool(scores) and not keep_scores
    verdict = "no longer count" if disown else "still count"
    summary = f"the objective changed; its {scores:,} earlier scores {verdict}"
    return Event("objective", time.time(), summary, fingerprint=present, disown=disown)
