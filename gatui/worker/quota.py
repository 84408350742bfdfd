"""Whether a request may be sent now: the daily limit, and the least interval between requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from gatui import quota_day
from gatui.records import Account
from gatui.settings import Budget
from gatui.state import State
from gatui.storage import ledger
from gatui.storage.store import Store

#: Seconds between looks at a spent quota, which another session may correct.
_RECHECK = 0.5


@dataclass(frozen=True)
class Denial:
    """A request may not be sent before `until`."""

    until: float
    #: The requests used, where it is the day's quota that is spent.
    used: int | None = None


class _Count(Protocol):
    """Where requests are counted."""

    @property
    def last_time(self) -> float: ...
    def used_since(self, time: float) -> int: ...
    def add(self, time: float, change: int, *, sync: bool = True) -> None: ...


class _OwnCount:
    """For a session that shares no key. Its history is its count."""

    def __init__(self, state: State) -> None:
        self.used_since = state.calls.requests_since
        self.last_time = state.calls.last_request

    def add(self, time: float, change: int, *, sync: bool = True) -> None:
        pass


class Quota:
    """Counts requests, in the key's ledger if the session has one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._state = store.state
        #: The last time that the quota was found spent, and under which budget.
        self._spent: tuple[float, Budget, Denial] | None = None

    def join(self, key: str | None, now: float) -> None:
        """From here on, counts in the ledger of this server and key."""
        url = self._state.settings.objective.url
        if not url:
            return
        name = ledger.name_for(url, key or "")
        previous = self._state.control.ledger
        if previous and not ledger.same_owner(name, previous):
            # The session comes from another machine, and so does today's count.
            since = quota_day.trusted_bounds(self._state.settings.budget, now)[0]
            with ledger.opened(name) as count:
                count.add(now, self._state.calls.requests_since(since))
        if name != previous:
            self._store.add(Account(name))

    def take(self, now: float, *, submit: bool = False) -> Denial | None:
        """Debits one request, unless it is denied. The caller must then record it."""
        settings = self._state.settings
        per_day = settings.budget.per_day
        interval = settings.objective.min_interval
        if self._spent and not submit:
            found, budget, denial = self._spent
            if budget == settings.budget and found <= now < min(found + _RECHECK, denial.until):
                return denial
        with self._count() as count:
            if per_day is not None:
                since, reset = quota_day.trusted_bounds(settings.budget, now)
                used = count.used_since(since)
                if used >= per_day - (0 if submit else settings.budget.reserve or 0):
                    self._spent = now, settings.budget, Denial(reset, used)
                    return Denial(reset, used)
            # A clock that was set back must not hold the run up for as long.
            if interval and abs(now - count.last_time) < interval:
                return Denial(count.last_time + interval)
            count.add(now, 1, sync=per_day is not None)
        return None

    def refund(self, taken: float, now: float) -> None:
        """For a request that never left. One from before the reset is nothing to the new day."""
        self._spent = None
        if taken >= quota_day.bounds(self._state.settings.budget, now)[0]:
            with self._count() as count:
                count.add(now, -1, sync=False)

    def recount(self, used_today: int, now: float) -> int:
        """Makes today's count `used_today`, and returns the change to the session's own count."""
        self._spent = None
        since = quota_day.bounds(self._state.settings.budget, now)[0]
        with self._count() as count:
            count.add(now, used_today - count.used_since(since))
        return used_today - self._state.calls.requests_since(since)

    @contextmanager
    def _count(self) -> Iterator[_Count]:
        name = self._state.control.ledger
        if self._state.settings.objective.url and name and ledger.is_sound(name):
            with ledger.opened(name) as shared:
                yield shared
        else:
            yield _OwnCount(self._state)
