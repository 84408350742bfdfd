"""A session's status now: its snapshot, with the clock, the worker's lock and the shared ledger."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from gatui import quota_day
from gatui.status import Snapshot, Spending, Status
from gatui.storage import ledger, summary
from gatui.storage.folder import Folder
from gatui.text import one_line


def stored_status(folder: Folder) -> Status:
    """From the summary, where that is up to date."""

    def take_snapshot() -> Snapshot:
        if cached := summary.load(folder, live=folder.has_worker()):
            return cached
        from gatui.storage.store import Store  # with NumPy, slow to load

        return Store(folder).snapshot()

    return status_now(folder, take_snapshot)


def status_now(folder: Folder, take_snapshot: Callable[[], Snapshot]) -> Status:
    # A worker may end or start between the two reads, so the lock is probed on both sides.
    was_alive = folder.has_worker()
    snapshot = take_snapshot()
    status = replace(snapshot.status, name=folder.name, budget=_spending(snapshot))
    if status.ended or was_alive or folder.has_worker():
        return status
    lost = replace(status, pid=None, host=None, until=None, running={}, cause=None)
    if folder.last_words.exists() and (words := folder.last_words.read_text(errors="replace")):
        return replace(lost, state="failed", cause="storage", reason=one_line(words))
    worker = f"pid {status.pid} on {one_line(status.host or '?')}"
    return replace(lost, state="dead", reason=f"the worker ({worker}) vanished; resume to go on")


def _spending(snapshot: Snapshot) -> Spending:
    spending = snapshot.status.budget
    budget = snapshot.status.settings.budget
    since, reset = quota_day.bounds(budget, time.time())
    if snapshot.ledger and ledger.exists(snapshot.ledger):
        with ledger.opened(snapshot.ledger) as shared:
            used = shared.used_since(since)
    else:
        used = spending.used_today if snapshot.taken >= since else 0
    resets_at = quota_day.local_time(budget, reset).isoformat() if budget.per_day else None
    return replace(spending, used_today=used, resets_at=resets_at)
