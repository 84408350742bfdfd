"""What a config says, kept as digests: enough to tell later which of its values were edited."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatui import limits
from gatui.errors import BadInput, BadSetting
from gatui.formats.files import read_bytes
from gatui.records import ConfigDigests
from gatui.settings import Settings
from gatui.settings.catalog import NOTIFY_URLS
from gatui.settings.changes import Changes, checked_changes, with_changes
from gatui.worker.implied_settings import strategies_with_a_table


def said_in(config: Path, given: Mapping[str, Any]) -> Changes:
    """The config's values, each in one form however it was spelled. Invalid ones stay as given."""
    said: Changes = {}
    settings = Settings()
    for key, value in given.items():
        if key == NOTIFY_URLS:
            continue
        try:
            checked = checked_changes(settings, {key: value})
        except BadSetting:
            said[key] = value
        else:
            settings = with_changes(settings, checked)
            said |= checked
    if given.get(NOTIFY_URLS):
        said["notify.config"] = config.name
    if len(tables := strategies_with_a_table(given)) == 1:
        said.setdefault("search.strategy", tables[0])
    return said


def digests_of(config: Path, said: Changes) -> ConfigDigests:
    return ConfigDigests(digested(said), _start_file(config, said.get("space.start")))


def digested(value: Any, depth: int = 0) -> Any:
    """A table stays a table, so that an edit of one of its values leaves the others alone."""
    if isinstance(value, Mapping) and depth < limits.NESTING:
        return {name: digested(member, depth + 1) for name, member in value.items()}
    return _digest(ascii(value).encode())


def _start_file(config: Path, start: object) -> str | None:
    if isinstance(start, str):
        with suppress(BadInput):
            path = config.parent / os.path.expanduser(start.strip())  # noqa: PTH111
            return _digest(read_bytes(path, limits.VECTOR_FILE_BYTES))
    return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
