"""What has happened since the user last looked: the session's totals now, less those then."""

import time
from datetime import datetime

from gatui.status import Absence, Status, Totals
from gatui.storage import looks
from gatui.storage.folder import Folder


def note_look(folder: Folder, viewer: looks.Viewer, status: Status) -> None:
    looks.save(folder, viewer, status.created, totals_now(status))


def since_last_look(folder: Folder, status: Status, *viewers: looks.Viewer) -> Absence | None:
    """None if this user has never looked with one of those."""
    found = filter(None, (looks.load(folder, viewer, status.created) for viewer in viewers))
    last = max(found, key=lambda totals: totals.at, default=None)
    return between(last, totals_now(status)) if last else None


def totals_now(status: Status) -> Totals:
    best = status.best
    return Totals(
        at=time.time(),
        calls=status.budget.used_total,
        evaluations=status.evaluations,
        failed=status.failed,
        best=best.id if best else None,
        fitness=best.fitness if best else None,
        criteria=status.settings.fitness,
    )


def between(first: Totals, last: Totals) -> Absence:
    is_comparable = first.criteria == last.criteria
    return Absence(
        since=datetime.fromtimestamp(first.at).astimezone().isoformat(timespec="seconds"),
        calls=max(0, last.calls - first.calls),
        evaluations=max(0, last.evaluations - first.evaluations),
        failed=max(0, last.failed - first.failed),
        id_before=first.best if is_comparable else None,
        before=first.fitness if is_comparable else None,
        id_after=last.best,
        after=last.fitness,
    )
