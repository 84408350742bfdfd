"""A cache of the state, so that opening a long history reads only its end.

It holds plain arrays and JSON, and counts only while the log still has the checksum that it had.
"""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np

from gatui.settings import Value
from gatui.state import State
from gatui.state.column import Column
from gatui.state.course import Course
from gatui.storage.files import replacing
from gatui.storage.log import Log

#: Raise this when the fold changes, or what `State` holds.
_LAYOUT = 2


class _Contents(msgspec.Struct):
    layout: int
    size: int
    checksum: int
    course: Course
    vocabulary: list[list[Value]]
    origin_words: list[str]


def save(path: Path, state: State, log: Log) -> None:
    evaluations = state.evaluations
    contents = _Contents(
        _LAYOUT,
        log.size,
        log.checksum,
        state.course,
        evaluations.genes.vocabulary,
        evaluations.origin_words,
    )
    arrays: dict[str, Any] = {name: column.array for name, column in _columns(state)}
    arrays |= {f"offsets.{table}": np.array(offsets) for table, offsets in log.offsets.items()}
    with replacing(path) as file:
        np.savez(file, contents=np.frombuffer(msgspec.json.encode(contents), np.uint8), **arrays)


def load(path: Path, log: Log) -> State | None:
    """The cached state, with `log` moved on to match. None if there is no sound one."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            contents = msgspec.json.decode(arrays["contents"].tobytes(), type=_Contents)
            if contents.layout != _LAYOUT or log.checksum_of(contents.size) != contents.checksum:
                return None
            state = State(contents.course.header)
            for name, column in _columns(state):
                column.array = arrays[name]
            offsets = {t: array("q", arrays[f"offsets.{t}"].tobytes()) for t in log.offsets}
    except (OSError, ValueError, KeyError, EOFError, BadZipFile, msgspec.DecodeError):
        return None
    state.evaluations.genes.vocabulary = contents.vocabulary
    state.evaluations.origin_words = contents.origin_words
    state.evaluations.genes.adopt(state.space)
    state.adopt(contents.course.settings)
    state.course = contents.course
    log.offsets, log.size, log.checksum = offsets, contents.size, contents.checksum
    return state


def _columns(state: State) -> Iterator[tuple[str, Column]]:
    for part in (state, state.evaluations, state.evaluations.genes, state.generations):
        for name, value in vars(part).items():
            if isinstance(value, Column) and not name.startswith("_"):
                yield f"{type(part).__name__}.{name}", value
