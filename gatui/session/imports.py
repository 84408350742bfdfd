"""Brings in evaluations that were paid for elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from gatui.commands import Import
from gatui.criteria import Criteria
from gatui.formats.logs import read_log
from gatui.formats.scores import SessionMetrics
from gatui.space import Space
from gatui.status import Status
from gatui.text import one_line, plain


@dataclass(frozen=True)
class ImportReport:
    """What an import did, or would do."""

    #: What the file was taken for.
    kind: str
    #: What the session took from it.
    summary: str
    #: For each reason, the places in the file that were left out.
    skipped: dict[str, list[int]]
    #: What those places count: lines or items.
    unit: str
    dry_run: bool

    def __str__(self) -> str:
        lines = [f"read {one_line(self.kind, 300)}", self.summary]
        for reason, places in self.skipped.items():
            where = one_line(", ".join(map(str, places[:20])), 60)
            unit = f"{self.unit}s" if len(places) > 1 else self.unit
            lines.append(f"skipped {len(places):,}, {reason}: {unit} {where}")
        if self.dry_run:
            lines.append("This was a dry run: nothing has changed.")
        return plain("\n".join(lines))


def import_log(
    status: Status,
    path: Path,
    dry_run: bool,
    progress: Callable[[float], None] | None,
    send: Callable[[Import], str],
) -> ImportReport:
    log = read_log(path, Space(status.settings.space), progress, _metrics_of(status))
    rows = msgspec.msgpack.encode([(row.values, row.scores) for row in log.rows])
    log.rows.clear()
    summary = send(Import(one_line(path.name), rows, log.population, dry_run))
    return ImportReport(log.kind, summary, log.skipped, log.unit, dry_run)


def _metrics_of(status: Status) -> SessionMetrics:
    fitness = status.settings.fitness
    seen = tuple(status.best.metrics) if status.best else ()
    criteria = Criteria.of(fitness, seen)
    maximize = criteria.goals[0].maximize if criteria.goals else fitness.maximize
    return SessionMetrics(criteria.names, tuple(dict.fromkeys([*seen, *fitness.metrics])), maximize)
