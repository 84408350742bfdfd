"""A new session, from a config or from settings."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import tzlocal

from gatui import records, strategies
from gatui.decisions.edits import check_fit
from gatui.errors import BadInput, BadSetting
from gatui.formats.config import read_config
from gatui.formats.vectors import read_vectors
from gatui.objectives.function_hash import version_of
from gatui.objectives.version import fingerprint
from gatui.session.session import Session
from gatui.settings import Settings
from gatui.settings.catalog import NOTIFY_URLS, PARAMS, setting
from gatui.settings.changes import Changes, flattened
from gatui.settings.rules import DERIVED, edited
from gatui.space import Space
from gatui.storage import folder as folders
from gatui.storage.store import begin_history
from gatui.worker.notify import service_for

__all__ = ["Resolved", "creating", "from_config", "name_for", "resolved", "version_of"]

#: Resolved settings, and the keys of those that follow others.
Resolved = tuple[Settings, list[str]]


def name_for(config: Path) -> str:
    return re.sub(r"[^\w.-]+", "-", config.stem).strip(".-")[:64] or "run"


def from_config(config: Path, overrides: Mapping[str, Any]) -> Resolved:
    changes = read_config(config)
    try:
        if urls := setting(NOTIFY_URLS).checked(changes.pop(NOTIFY_URLS, ())):
            service_for(urls)
            elsewhere = "objective.directory" in changes | dict(overrides)
            changes["notify.config"] = str(config.absolute()) if elsewhere else config.name
        return resolved(changes | dict(flattened(overrides)), config.absolute().parent)
    except BadSetting as error:
        source = "--set" if error.key in overrides else config
        raise BadSetting(error.key, f"{source}: {error}") from None


def resolved(given: Mapping[str, Any], directory: Path) -> Resolved:
    """Valid settings, with all that is left to chance or to the machine written down."""
    changes = dict(flattened(given))
    start = changes.pop("space.start", None)
    inside = setting("objective.directory").checked(changes.get("objective.directory")) or ""
    changes["objective.directory"] = os.path.abspath(directory / os.path.expanduser(inside))  # noqa: PTH100, PTH111
    changes.setdefault("search.strategy", _strategy_with_a_table(changes))
    defaults = {
        "search.seed": secrets.randbelow(1 << 31),
        "budget.timezone": _local_zone(),
    }
    changes |= {key: default for key, default in defaults.items() if changes.get(key) is None}
    if start is not None:
        changes |= _start(start, changes, directory)
    settings, _, _ = edited(Settings(), changes, DERIVED)
    check_fit(settings, new_start=True)
    return settings, [key for key in DERIVED if key not in changes]


@contextmanager
def creating(name: str, made_of: Resolved) -> Iterator[Session]:
    """A new session. If the block fails before a worker has held it, it is taken away again."""
    settings, derived = made_of
    directory = settings.objective.directory or "."
    if not Path(directory).is_dir():
        raise BadInput(f"objective.directory is {directory}, but that is no folder")
    version = fingerprint(settings.objective)
    folder = folders.make(name)
    try:
        relative = os.path.relpath(directory, folder.path)
        header = records.Header(records.FORMAT, time.time(), settings, derived, version, relative)
        begin_history(folder, header)
    except BaseException:
        shutil.rmtree(folder.path)
        raise
    size = folder.history.stat().st_size
    try:
        yield Session(folder)
    except BaseException:
        if folder.history.stat().st_size == size and not folder.has_worker():
            shutil.rmtree(folder.path)
        raise


def _strategy_with_a_table(changes: Changes) -> str:
    tables = [
        name
        for name in strategies.STRATEGIES
        if any(f"{key}.".startswith(f"search.{name}.") for key in changes)
    ]
    if len(tables) > 1 and "search.strategy" not in changes:
        raise BadSetting(
            "search.strategy", f"there are tables for {' and '.join(tables)}: set search.strategy"
        )
    return tables[0] if tables else Settings().search.strategy


def _start(start: object, changes: Changes, directory: Path) -> Changes:
    """The start vector as a list, and its length as the size where none is given."""
    described = {k: v for k, v in changes.items() if k.startswith("space.")}
    sized = "space.size" in described or any(key.startswith(PARAMS) for key in described)
    space = None
    if sized:
        space = Space(edited(Settings(), described | {"objective.demo": True}, DERIVED)[0].space)
    try:
        vectors = read_vectors(start, space, directory) if isinstance(start, str) else [start]
        if len(vectors) != 1:
            raise BadInput(f"it holds {len(vectors)} vectors; keep one, and inject the others")
        vector = vectors[0]
        if not isinstance(vector, list | tuple | dict):
            raise BadInput("it must be a list, or the name of a file")
        if space:
            return {"space.start": space.checked(vector)}
    except BadInput as error:
        raise BadSetting("space.start", f"space.start: {error}") from None
    return {"space.start": vector, "space.size": len(vector)}


def _local_zone() -> str | None:
    """Its name, so that the day is the same for every viewer, and on another machine."""
    try:
        return ZoneInfo(tzlocal.get_localzone_name() or "").key
    except (LookupError, ValueError):
        return None
