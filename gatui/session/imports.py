"""Brings in evaluations that were paid for elsewhere."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import msgspec
import numpy as np

from gatui.commands import Import
from gatui.errors import BadInput
from gatui.formats.columns import Naming
from gatui.formats.logs import read_log
from gatui.imported import ImportedRow, ImportSource, RowBatch
from gatui.session import channel
from gatui.storage.folder import Folder
from gatui.storage.store import Store
from gatui.text import one_line, plain

#: A batch of rows holds about this many numbers. Larger ones slow the garbage collector.
_BATCH = 4_000
_encode = msgspec.msgpack.Encoder().encode


@dataclass(frozen=True)
class ImportReport:
    """What an import did, or would do."""

    #: What the source was taken for.
    kind: str
    #: What the session took from it.
    summary: str
    #: For each reason, the places in the source that were left out.
    skipped: dict[str, list[int]]
    #: What those places count, such as lines.
    unit: str
    dry_run: bool

    def __str__(self) -> str:
        lines = [f"read {one_line(self.kind, 1_500)}", self.summary]
        for reason, places in self.skipped.items():
            where = one_line(", ".join(map(str, places[:20])), 60)
            unit = f"{self.unit}s" if len(places) > 1 else self.unit
            lines.append(f"skipped {len(places):,}, {reason}: {unit} {where}")
        if self.dry_run:
            lines.append("This was a dry run: nothing has changed.")
        return plain("\n".join(lines))


def import_rows(folder: Folder, source: ImportSource, dry_run: bool) -> ImportReport:
    command = Import(one_line(source.name), dry_run, source.has_repeats)
    summary = channel.send(folder, command, None, batches_of(source)).message
    return ImportReport(source.kind, summary, source.skipped, source.unit, dry_run)


def batches_of(source: ImportSource) -> Iterator[RowBatch]:
    """Its rows, without those that lack a result or only repeat another."""
    vectors = _VectorKeys(source)
    batch = RowBatch()
    numbers = 0
    for row in source.rows:
        if not _keep_finite(row):
            source.skip("no finite score", row.place)
        elif vectors.add(row, batch):
            numbers += 1 + len(row.values) + len(row.metrics) + len(row.steps) * len(row.curves)
        if numbers > _BATCH:
            yield batch
            batch = RowBatch()
            numbers = 0
    batch.population = vectors.at(source.population)
    yield batch


class _VectorKeys:
    """Numbers the different vectors of a source. It holds digests, since the rows may not fit."""

    def __init__(self, source: ImportSource) -> None:
        self._source = source
        self._key_by_digest: dict[bytes, int] = {}
        #: By key: a hash of its first result, or 0 while it has none.
        self._results = array("q")
        self._copies: Counter[tuple[int, int]] = Counter()
        #: By row.
        self._places = array("q")
        self._keys = array("q")

    def add(self, row: ImportedRow, batch: RowBatch) -> bool:
        """Whether it went into the batch."""
        digest = blake2b(_encode(row.values), digest_size=12).digest()
        key = self._key_by_digest.setdefault(digest, len(self._results))
        result = hash(_encode((row.scores, row.metrics))) if row.status == "ok" else 0
        self._places.append(row.place)
        self._keys.append(key)
        copies = 0
        if key == len(self._results):
            self._results.append(result)
        elif result and not self._results[key]:
            self._results[key] = result
        elif result and self._source.has_repeats:
            copies = self._copies[key, result] + (result == self._results[key])
            self._copies[key, result] += 1
        else:
            is_same = not result or result == self._results[key]
            repeated = "row" if is_same else "vector, with another score"
            self._source.skip(f"repeats an earlier {repeated}", row.place)
            return False
        batch.rows.append(row)
        batch.keys.append(key)
        batch.copies.append(copies)
        return True

    def at(self, places: list[int]) -> list[int]:
        keys = np.array(self._keys)[np.isin(self._places, places)]
        return list(dict.fromkeys(keys.tolist()))


def _keep_finite(row: ImportedRow) -> bool:
    """Drops what the history can't hold. Returns whether the row is still of use."""
    if row.status != "ok":
        row.scores = ()
        row.metrics = {}
    elif row.metrics and not all(map(math.isfinite, row.metrics.values())):
        row.metrics = {name: value for name, value in row.metrics.items() if math.isfinite(value)}
    if row.steps and not all(map(math.isfinite, row.steps)):
        row.steps = []
    has_result = bool(row.scores or row.metrics) and all(map(math.isfinite, row.scores))
    return has_result or row.status != "ok"


def log_source(
    folder: Folder,
    path: Path,
    columns: Mapping[str, str],
    progress: Callable[[float], None] | None,
) -> ImportSource:
    if not all(isinstance(text, str) and text for pair in columns.items() for text in pair):
        raise BadInput("columns takes a column's title for each name, as in {'score': 'val_loss'}")
    folder.await_history()
    with closing(Store(folder)) as store:
        state = store.state
        criteria = state.criteria
        fitness = state.settings.fitness
        naming = Naming(
            goals=tuple(goal.name for goal in criteria.goals),
            limited=tuple(dict.fromkeys(limit.name for limit in criteria.limits)),
            known=tuple(dict.fromkeys([*fitness.metrics, *state.results.names])),
            maximize=criteria.goals[0].maximize if criteria.goals else fitness.maximize,
            columns=columns,
        )
        return read_log(path.expanduser(), state.space, naming, progress)
