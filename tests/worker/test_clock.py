"""A clock that is wrong, or is set, neither overspends a day nor stops the quota's resets."""

import time

import pytest

from tests.support import faulty_server as faulty
from tests.support.clock import Clock
from tests.support.project import eventually, reaches, work

DAY = 24 * 3600
MONTH = 30 * DAY + 5 * 3600


@pytest.fixture
def clock(project, monkeypatch):
    return Clock(project.path, monkeypatch, "2027-01-05T12:00:00+00:00")


@pytest.fixture(params=["in a ledger", "in the history"])
def session(request, project, server, clock):
    """It may make nine calls a day."""
    objective = {"url": server.url} if request.param == "in a ledger" else {}
    budget = {"per_day": 10, "reserve": 1, "timezone": "UTC"}
    return project.session(objective=objective, budget=budget)


def spend(session, calls):
    session.set({"budget.total": session.status().budget.used_total + calls})
    assert work(session).state == "finished"


def start(project, session, clock):
    session.set({"budget.total": 1000})
    project.start(*clock.command, "resume", "a", "--headless")


def spent_by_the_wait_for(session, day):
    """The calls in all, once it waits for that day to begin."""

    def waits():
        status = session.status()
        return status.cause == "quota" and status.until.startswith(day) and status

    return eventually(waits).budget.used_total


@pytest.mark.parametrize("early", [1, 6])
def test_requests_made_with_a_fast_clock_count_today_and_only_today(project, session, clock, early):
    spend(session, 3)
    clock.shift(MONTH)
    spend(session, early)
    clock.shift(-MONTH)
    start(project, session, clock)
    assert spent_by_the_wait_for(session, "2027-01-06") == 9
    clock.set("2027-01-06T00:01:00+00:00")
    assert spent_by_the_wait_for(session, "2027-01-07") == 18


def test_requests_made_with_a_slow_clock_count_today_too(project, session, clock):
    spend(session, 3)
    clock.shift(-MONTH)
    spend(session, 4)
    clock.shift(MONTH)
    start(project, session, clock)
    assert spent_by_the_wait_for(session, "2027-01-06") == 9


def test_a_waiting_run_gets_no_new_day_from_a_leap_either_way(project, session, clock):
    start(project, session, clock)
    assert spent_by_the_wait_for(session, "2027-01-06") == 9
    clock.shift(MONTH)
    assert spent_by_the_wait_for(session, "2027-02-05") == 9
    clock.shift(-2 * MONTH)
    assert spent_by_the_wait_for(session, "2026-12-07") == 9
    clock.shift(MONTH)
    assert spent_by_the_wait_for(session, "2027-01-06") == 9
    clock.set("2027-01-06T00:01:00+00:00")
    assert spent_by_the_wait_for(session, "2027-01-07") == 18


def test_a_clock_that_goes_back_over_the_reset_gives_no_second_day(project, session, clock):
    clock.set("2027-01-05T00:30:00+00:00")
    spend(session, 5)
    clock.shift(-3600)
    start(project, session, clock)
    assert spent_by_the_wait_for(session, "2027-01-05") == 9
    clock.set("2027-01-05T00:01:00+00:00")
    assert spent_by_the_wait_for(session, "2027-01-06") == 9


def test_the_day_that_a_fast_clock_showed_is_whole_when_it_comes(session, clock):
    clock.shift(MONTH)
    spend(session, 5)
    clock.shift(-MONTH)
    for days in (0, 3, 27):
        clock.shift(days * DAY)
        spend(session, 2)
    assert session.status().budget.used_today == 2


@pytest.mark.parametrize("step", [3600, MONTH])
def test_min_interval_holds_after_the_clock_goes_back(project, server, clock, step):
    session = project.session(objective={"url": server.url, "min_interval": 0.2})
    spend(session, 1)
    clock.shift(-step)
    began = time.monotonic()
    spend(session, 4)
    assert server.calls[-1].at - began >= 0.8


def test_a_wait_is_no_longer_for_a_clock_that_went_back(project, server, clock):
    clock.shift(MONTH)
    server.script.extend([faulty.too_many(600), faulty.refusal])
    session = project.session(objective={"url": server.url}, budget={"timezone": "UTC"})
    start(project, session, clock)
    eventually(lambda: session.status().state == "waiting")
    clock.shift(-MONTH)
    eventually(lambda: session.status().until.startswith("2027-01-05T12:1"))
    session.resume()
    eventually(lambda: session.status().cause == "refusal")
    clock.shift(-MONTH)
    eventually(lambda: session.status().until.startswith("2026-12-07"))
    assert reaches(session, "waiting").budget.used_total == 2
