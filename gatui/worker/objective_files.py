"""The objective's files as they are on the disk, and how they differ from the recorded ones."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gatui.objectives.file_index import FileIndex, KnownDigests, digest_of, signature
from gatui.objectives.own_code import OwnCode, entry_files, find_own_code
from gatui.objectives.version import identity
from gatui.objectives.watched import Watched, find_watched, is_excluded
from gatui.records import ObjectiveFiles
from gatui.settings import Objective
from gatui.storage.files import replacing
from gatui.storage.folder import Folder
from gatui.text import one_line

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_NAMED_FILES = 4
#: Files that were written within this many seconds are taken to be of one copy or checkout.
_COPY_SECONDS = 10


@dataclass(frozen=True)
class Scan:
    """The files at one moment. The index tells when they may have changed."""

    files: ObjectiveFiles
    code: OwnCode
    index: FileIndex


class FileScanner:
    """Keeps the digests of watched files in the session's folder, since they may be large."""

    def __init__(self, folder: Folder, modules: Sequence[str] = ()) -> None:
        self._cache = folder.digests
        self._modules = modules
        self._known: KnownDigests = {}
        with suppress(OSError, msgspec.DecodeError):
            self._known = msgspec.json.decode(self._cache.read_bytes(), type=KnownDigests)
        self._saved = dict(self._known)

    def scan(self, objective: Objective, recorded: ObjectiveFiles) -> Scan:
        index = FileIndex(self._known)
        code = find_own_code(
            objective,
            index,
            modules=self._modules,
            loaded=recorded.loaded,
            is_left_out=lambda name: is_left_out(name, objective, recorded),
        )
        files = replace(
            recorded,
            identity=identity(objective),
            code={name: digest_of(source) for name, source in code.sources.items()},
            watched=self._watched(objective, recorded, index),
        )
        return Scan(files, code, index)

    def scan_watched(self, objective: Objective, recorded: ObjectiveFiles) -> Scan:
        index = FileIndex(self._known)
        files = replace(recorded, watched=self._watched(objective, recorded, index))
        return Scan(files, OwnCode(), index)

    def save(self) -> None:
        if self._known != self._saved:
            self._saved = dict(self._known)
            known = {path: entry for path, entry in self._known.items() if path.isprintable()}
            with suppress(OSError), replacing(self._cache) as file:
                file.write(msgspec.json.encode(known))

    def _watched(self, objective: Objective, recorded: ObjectiveFiles, index: FileIndex) -> Watched:
        return find_watched(
            objective.directory or ".",
            objective.watch,
            index,
            lambda name: is_left_out(name, objective, recorded),
        )


def is_left_out(name: str, objective: Objective, recorded: ObjectiveFiles) -> bool:
    if is_excluded(name, objective.watch):
        return True
    return bool(recorded.outputs) and output_name(name, recorded) in recorded.outputs


def output_name(name: str, recorded: ObjectiveFiles) -> str:
    """One name for the new files that differ only in their numbers, as out-7.csv and out-8.csv."""
    is_recorded = name in recorded.code or any(name in each for each in recorded.watched.values())
    return name if is_recorded or name in recorded.outputs else _NUMBER.sub("*", name)


def changed_files(old: ObjectiveFiles, new: ObjectiveFiles, watch: Sequence[str]) -> list[str]:
    """Those that were edited, added or removed. An edit of `objective.watch` alone changes none."""
    old_digests = _all_digests(old)
    new_digests = _all_digests(new)
    changed = {name for name, was in old_digests.items() if new_digests.get(name, was) != was}
    for entry in old.watched.keys() & new.watched.keys():
        changed |= old.watched[entry].keys() ^ new.watched[entry].keys()
    if old.identity is not None:
        changed |= _gone(old.code, new.code) | _gone(new.code, old.code)
    either = [*old.watched, *watch]
    return sorted(name for name in changed if not is_excluded(name, either))


def with_new_entries(old: ObjectiveFiles, new: ObjectiveFiles, next_call: int) -> ObjectiveFiles:
    """`old` under the entries of `objective.watch` that `new` has. Common ones stay as they are."""
    exclusions = [entry for entry in old.watched if entry.startswith("!")]
    watched = {}
    for entry, digests in new.watched.items():
        let_in = {name: digests[name] for name in digests if is_excluded(name, exclusions)}
        watched[entry] = old.watched.get(entry, digests) | let_in
    code = {name: new.code[name] for name in new.code if is_excluded(name, exclusions)}
    return replace(old, watched=watched, code=old.code | code, first_call=next_call)


def modified_since(started: float, objective: Objective, scan: Scan, folder: Folder) -> list[str]:
    """For format 1, which has no digest of them: the modules that were saved after that time."""
    entries = entry_files(objective)
    # These are known to be unchanged, so a later time is that of a copy.
    copied = max(map(_modified, [*entries, folder.path / "writer.lock"]))
    since = started if copied <= started else copied + _COPY_SECONDS
    directory = Path(objective.directory or ".")
    return [name for name in scan.files.code if _modified(directory / name) > since]


def in_words(names: Sequence[str]) -> str:
    shown = [one_line(name, 60) for name in names[:_NAMED_FILES]]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _modified(path: Path) -> float:
    found = signature(path)
    return found[3] / 1e9 if found else 0.0


def _all_digests(files: ObjectiveFiles) -> dict[str, str]:
    digests: dict[str, str] = {}
    for matches in files.watched.values():
        digests |= matches
    return digests | files.code


def _gone(old: dict[str, str], new: dict[str, str]) -> set[str]:
    """A module outside the project has another path once the project has moved."""
    found = {(Path(name).name, digest) for name, digest in new.items() if name not in old}
    return {name for name in old.keys() - new.keys() if (Path(name).name, old[name]) not in found}
