"""The budget's day, which runs from one reset to the next, and which requests count in it."""

from datetime import UTC, datetime, time, timedelta
from typing import Protocol
from zoneinfo import ZoneInfo

from gatui.records import ClockJump
from gatui.settings import Budget

#: Seconds past a reset before it is trusted, in case the server's clock is behind ours.
CLOCK_MARGIN = 60
#: A clock that goes back by no more seconds than this has not been set.
CLOCK_JITTER = 1.0
DAY = 24 * 3600
#: A clock that has been in use for this long since it was set is taken to be right.
_DOUBT = 2 * DAY


class RequestCount(Protocol):
    """A session's own requests, or those of its key."""

    @property
    def jump(self) -> ClockJump | None: ...
    @property
    def last_request(self) -> float: ...
    def requests_since(self, time: float) -> int: ...


def bounds(budget: Budget, now: float) -> tuple[float, float]:
    """The last reset at or before `now`, and the next one."""
    zone = _zone(budget)
    hour, minute = map(int, budget.resets_at.split(":"))
    today = datetime.fromtimestamp(now, zone).date()
    # Where the clocks go back, the time comes twice. Only the later one is safe to rely on.
    resets = [
        max(
            datetime.combine(
                today + timedelta(days), time(hour, minute, fold=fold), zone
            ).timestamp()
            for fold in (0, 1)
        )
        for days in range(-2, 3)
    ]
    return max(r for r in resets if r <= now), min(r for r in resets if r > now)


def trusted_bounds(budget: Budget, now: float) -> tuple[float, float]:
    """Since when requests count against the limit, and when that count may start again."""
    start, end = bounds(budget, now - CLOCK_MARGIN)
    return start, end + CLOCK_MARGIN


def used_in(day: tuple[float, float], count: RequestCount) -> int:
    return count.requests_since(_counted_from(day, count))


def jump_back(budget: Budget, count: RequestCount, now: float) -> ClockJump | None:
    """Where requests lie in the future. Those of the last day that the clock showed count today."""
    latest = count.last_request
    if latest <= now + CLOCK_JITTER:
        return None
    tomorrow = bounds(budget, now)[1]
    last_day = _counted_from(bounds(budget, latest), count)
    skipped = max(0, count.requests_since(tomorrow) - count.requests_since(last_day))
    return ClockJump(now, count.requests_since(now) - skipped, latest, min(now, last_day))


def jump_ahead(budget: Budget, count: RequestCount, expected: float, now: float) -> ClockJump:
    """The clock says `now`, where it should say `expected`. The day's count goes with it."""
    today = bounds(budget, now)
    since = _counted_from(today, count)
    if since == today[0]:  # it is not coming back to where it was
        since = _counted_from(bounds(budget, expected), count)
    return ClockJump(now, count.requests_since(now), now, since)


def _counted_from(day: tuple[float, float], count: RequestCount) -> float:
    start, end = day
    jump = count.jump
    if jump is None or not start <= jump.far < end:
        return start
    has_settled = count.requests_since(jump.since + _DOUBT) > count.requests_since(start)
    return start if has_settled else min(start, jump.since)


def local_time(budget: Budget, moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone(_zone(budget))


def _zone(budget: Budget) -> ZoneInfo | None:
    return ZoneInfo(budget.timezone) if budget.timezone else None
