"""Joins a session to its key's ledger, and brings in today's requests that the ledger lacks."""

from itertools import product
from urllib.parse import urlsplit

from gatui import quota_day
from gatui.records import Account
from gatui.state import State
from gatui.storage import ledger
from gatui.storage.store import Store

#: The first of each is the spelling that names a ledger.
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1", "0.0.0.0")
_DEFAULT_PORTS = (443, 80)


def join(store: Store, key: str | None, now: float) -> None:
    """From here on, the session counts in the ledger of its server and this key."""
    state = store.state
    url = state.settings.objective.url
    if not url:
        return
    spellings = _spellings(url)
    if ledger.team_link().is_symlink():
        # The user's own ledger is what leads to the team's count once they have left.
        ledger.make_own(ledger.name_for(spellings[0], key or "", ledger.own_folder()))
    places = product(ledger.folders(), spellings)
    name, *others = (ledger.name_for(server, key or "", folder) for folder, server in places)
    since = quota_day.bounds(state.settings.budget, now)[0]
    for other in filter(ledger.exists, others):
        _take_in_ledger(name, other, since, now)
    previous = state.control.ledger
    if previous and not any(ledger.same_owner(own, previous) for own in (name, *others)):
        _take_in_session(name, state, since, now)
    if name != previous:
        store.add(Account(name))


def _spellings(url: str) -> list[str]:
    """Of one server. The first names its ledger; 0.1.0 kept a ledger for each."""
    from gatui.objectives.transport import is_loopback  # with requests, slow to load

    parts = urlsplit(url)
    host = parts.hostname or ""
    port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    hosts = (*_LOOPBACK_HOSTS, host) if is_loopback(host) else (host.rstrip("."), host)
    ports = _DEFAULT_PORTS if port in _DEFAULT_PORTS else (port,)
    path = parts.path.rstrip("/")
    return list(dict.fromkeys(f"{host}:{port}{path}" for host, port in product(hosts, ports)))


def _take_in_ledger(name: str, other: str, since: float, now: float) -> None:
    # Locks are taken in this order alone, and `other` keeps its count for a worker of 0.1.0.
    with ledger.opened_itself(name) as count, ledger.opened_itself(other) as old:
        taken = count.notes.ledgers
        if taken.get(other) != old.total:
            new = min(old.requests_since(since), old.total - taken.get(other, 0))
            count.add(min(old.last_request, now), max(new, 0))
            count.note(ledgers=taken | {other: old.total})
        if old.notes.moved_to:
            _take_in_copy(count, name, old.notes.moved_to, since, now)
        if old.notes.moved_to != name:
            count.note(block=count.notes.block or old.notes.block)
            old.note(moved_to=name)


def _take_in_copy(count: ledger.Ledger, name: str, copied: str, since: float, now: float) -> None:
    """The requests that were counted in the copy of a team's ledger, after leaving that team."""
    if not ledger.has_copy(copied, besides=name):
        return
    with ledger.opened_own(copied) as copy:
        taken = copy.notes.ledgers
        new = min(copy.requests_since(since), copy.total - taken.get(name, 0))
        count.add(min(copy.last_request, now), max(new, 0))
        copy.note(ledgers=taken | {name: copy.total})


def _take_in_session(name: str, state: State, since: float, now: float) -> None:
    """Its requests since it, or a copy of it, was last on this machine."""
    calls = state.calls
    session = repr(state.control.header.created)
    departures = [mark for left, mark in calls.ledgers_left if ledger.same_owner(name, left)]
    with ledger.opened_itself(name) as own:
        if own.notes.moved_to == state.control.ledger:  # that of a team that the user has left
            return
    with ledger.opened(name) as count:
        taken = count.notes.sessions
        known = max([taken.get(session, (0, 0)), *departures])
        count.add(min(calls.last_request, now), calls.requests_since(since, after=known))
        count.note(sessions=taken | {session: max(known, calls.mark)})
