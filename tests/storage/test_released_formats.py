"""A session of each released format opens whole, and goes on. Never rewrite these fixtures."""

import json

import pytest

from gatui import records
from gatui.commands import Resume
from gatui.objectives.version import fingerprint
from tests.support.project import exported, work
from tests.support.stored import (
    FIXTURES,
    FORMAT_1,
    FORMATS,
    answer,
    assert_holds,
    assert_same_exports,
    label,
    opened_copy,
    stored_records,
)

MORE_CALLS = 12

#: By table, the fields that a format-1 record leaves out where they have their default.
OPTIONAL_FIELDS = {
    "session": "",
    "vectors": "origin",
    "plans": "lineage kept note memo",
    "calls": "",
    "results": "scores status reason seconds output version",
    "misses": "free",
    "generations": "",
    "submissions": "sent",
    "receipts": "",
    "events": "command ids count generation changes derived replan fingerprint disown",
    "workers": "",
    "phases": "reason until ended",
    "accounts": "",
}
KINDS = {
    ("events", "kind"): "pause resume step stop set rollback restart inject retry strike unstrike "
    "import submit recount objective",
    ("results", "status"): "failed unanswered",
    ("receipts", "status"): "accepted refused rejected unknown unsent",
    ("plans", "strategy"): "auto sbx elitist cma",
}

each_fixture = pytest.mark.parametrize("fixture", FIXTURES, ids=label)


def test_there_is_a_fixture_for_the_present_format():
    assert FORMATS[-1].name == f"format-{records.FORMAT}"


def test_the_fixtures_hold_every_kind_of_record_of_format_1():
    tables = {}
    for fixture in FORMAT_1:
        for record in stored_records(fixture / "session/history.jsonl"):
            tables.setdefault(record["t"], []).append(record)
    assert tables.keys() == OPTIONAL_FIELDS.keys()
    for table, fields in OPTIONAL_FIELDS.items():
        assert set().union(*tables[table]) >= set(fields.split()), table
    for (table, field), kinds in KINDS.items():
        found = {record[field] for record in tables[table] if field in record}
        assert found == set(kinds.split())


@each_fixture
def test_it_opens_whole_and_reading_changes_nothing(project, fixture):
    session = opened_copy(fixture, project.path / "copy")
    expected = answer(fixture, "status.json")
    # These two depend on the day on which one asks.
    del expected["budget"]["used_today"]
    del expected["budget"]["resets_at"]
    # These are judgements of the stored results, which a later version may make better.
    for field in ("advice", "gain", "importance", "importance_note", "away"):
        expected.pop(field, None)
    assert_holds(json.loads(project.gatui("status", "copy/session", "--json").stdout), expected)
    assert_same_exports(session, fixture)

    stored = fixture / "session/history.jsonl"
    for table in OPTIONAL_FIELDS:
        count = sum(record["t"] == table for record in stored_records(stored))
        assert len(session.db.table(table)) == count, table
    assert session.folder.history.read_bytes() == stored.read_bytes()


@each_fixture
def test_it_goes_on_without_paying_for_a_result_again(project, server, fixture):
    session = opened_copy(fixture, project.path / "copy")
    before = session.status()
    objective = before.settings.objective
    session.set({"budget.total": before.budget.used_total + MORE_CALLS, "search.generations": None})
    keep_scores = None
    if objective.url:
        # The address is part of the fingerprint, and this server has another.
        assert fingerprint(objective) == session.db.table("session").all()[0]["fingerprint"]
        session.set({"objective.url": server.url})
        keep_scores = True

    after = work(session, Resume(keep_scores=keep_scores))
    assert (after.state, after.budget.used_total) == ("finished", after.budget.total)

    earlier = answer(fixture, "export.json")["evaluations"]
    paid = {row["id"]: row for row in earlier if row["status"] in ("ok", "struck")}
    rows = {row["id"]: row for row in exported(session)["evaluations"]}
    for id, row in paid.items():
        for field in ("values", "train", "validation", "fitness", "status", "seconds"):
            assert rows[id][field] == row[field]

    if objective.demo:
        assert after.evaluations == before.evaluations + MORE_CALLS
        return
    if objective.url:
        calls = [call.vector for call in server.calls]
    else:
        calls = map(json.loads, (project.path / "copy/calls.txt").read_text().splitlines())
    called = [tuple(values) for values in calls]
    assert len(called) == len(set(called)) == MORE_CALLS
    assert not set(called) & {values_of(row) for row in paid.values()}
    assert set(called) <= {values_of(row) for row in rows.values()}


def values_of(row):
    values = row["values"]
    return tuple(values.values() if isinstance(values, dict) else values)
