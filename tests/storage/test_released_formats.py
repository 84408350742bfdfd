"""A session of each released format opens whole, and goes on. Never rewrite these fixtures."""

import json
import shutil
from pathlib import Path

import pytest

from gatui import records
from gatui.commands import Resume
from gatui.session import Session
from tests.support.project import exported, work

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))


def assert_holds(found, expected):
    """A later version may say more, but nothing less and nothing else."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected


def test_there_is_a_fixture_for_the_present_format():
    assert FIXTURES[-1].name == f"format-{records.FORMAT}"


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_it_opens_whole_and_goes_on(project, fixture):
    session = Session.open(shutil.copytree(fixture, project.path / "copy"))
    assert_holds(exported(session), json.loads((fixture / "export.json").read_bytes()))
    assert_holds(exported(session, "trace"), json.loads((fixture / "trace.json").read_bytes()))
    before = session.status()
    session.set({"budget.total": before.budget.used_total + 5})
    assert work(session, Resume()).evaluations == before.evaluations + 5
