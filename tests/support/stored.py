"""The stored sessions of tests/fixtures, and what their versions said of them."""

import csv
import io
import json
import shutil
from pathlib import Path

from gatui.session import Session
from tests.support.project import exported

#: Where the stored answers say that their session lay. No machine has it.
NEUTRAL_SESSION = b"/nonexistent/session"
FORMATS = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))
FIXTURES = [fixture for folder in FORMATS for fixture in sorted(folder.iterdir())]
FORMAT_1 = [fixture for fixture in FIXTURES if fixture.parent.name == "format-1"]


def label(fixture):
    return f"{fixture.parent.name}/{fixture.name}"


def opened_copy(fixture, destination):
    shutil.copytree(fixture, destination)
    return Session.open(destination / "session")


def stored_records(history):
    lines = map(json.loads, history.read_bytes().splitlines())
    return [line for line in lines if isinstance(line, dict)]


def answer(fixture, name, copy=None):
    return json.loads(_said(fixture, name, copy))


def _said(fixture, name, copy):
    """With the paths that the session `copy` has, if that is given."""
    said = (fixture / name).read_bytes()
    return said.replace(NEUTRAL_SESSION, bytes(copy.folder.path)) if copy else said


def assert_holds(found, expected, place=""):
    """A later version may say more, but nothing less and nothing else."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for index, value in enumerate(expected):
            assert_holds(found[index], value, f"{place}[{index}]")
    else:
        assert found == expected, place


def assert_same_exports(session, fixture, later_events=0):
    export = exported(session)
    del export["events"][len(export["events"]) - later_events :]
    assert_holds(export, answer(fixture, "export.json", session))
    assert_holds(exported(session, "trace"), answer(fixture, "trace.json"))
    table = io.BytesIO()
    session.export(table, "csv")
    assert_holds(_rows(table.getvalue()), _rows(_said(fixture, "export.csv", session)))


def _rows(table):
    return list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
