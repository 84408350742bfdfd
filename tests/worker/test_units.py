"""A command's metric is kept in the unit that it was first printed in."""

import shlex
import sys

import pytest

from gatui.commands import Resume
from gatui.executors.runner.printed_reports import PrintedReports
from gatui.executors.runner.units import FirstUnits
from tests.executors.test_printed import read
from tests.support.project import work


@pytest.mark.parametrize(
    ("first", "later", "value"),
    [
        ("took: 950ms", "took: 1.2s", 1200),
        ("took 1.5 s, of which", "took 250 ms", 0.25),
        ("took=30 seconds", "took=2.5 min", 150),
        ("took: 2MB", "took: 1.5 GB", 1500),
        ("took: 2 KiB", "took: 1MiB", 1024),
        ("took: 5ms/step", "took: 2s/step", 2000),
        ("took: 2x", "took: 3x", 3),
        ("took: 0", "took: 3ms", 3),
        ("took: 3ms", "took: 0", 0),
        ("took: 3 min: 1", "took: 4", 4),
        ("it was (1.5 s)", "it was (250.0 ms)", 0.25),
        ("took: 3ms", "took: 3", None),
        ("took: 3", "took: 3ms", None),
        ("took: 3 it/s", "took: 2 s/it", None),
        ("took: 3s", "took: 3GB", None),
    ],
)
def test_a_value_is_converted_or_left_out(first, later, value):
    units = FirstUnits({})
    for output in (first, later):
        outcome = read(output, "took")
        kept = units.values_of(outcome.metrics or outcome.candidates, outcome.units)
    assert list(kept.values()) == ([] if value is None else [value])


@pytest.mark.parametrize(("known", "curve"), [({}, [1.5, 0.9]), ({"took": "ms"}, [1500, 900])])
def test_a_curve_has_one_unit(known, curve):
    found = []
    reports = PrintedReports(["took"], known, lambda step, metrics: found.append(metrics["took"]))
    reports.feed(b"took: 1.5s\ntook: 900ms\n", True)
    assert found == curve


SCRIPT = """
import os
printed = [("950ms", "2GB"), ("1.2s", "900MB"), ("2s", "1GB"), ("3", "1GB")]
took, size = printed[int(os.environ["GATUI_ID"])]
print(f"took: {took}, peak size: {size}")
"""


def test_950ms_beats_1_2s_and_a_unit_that_is_in_doubt_pauses_the_run(project):
    project.write("run.py", SCRIPT)
    session = project.session(
        objective={"command": f"{shlex.quote(sys.executable)} run.py"},
        fitness={"metrics": {"took": {"goal": "min", "at_most": 5000}}},
    )
    work(session)
    status = session.status()
    assert (status.state, status.evaluations, status.failed) == ("paused", 2, 0)
    assert "check that its limit or target is in ms" in status.reason

    work(session, Resume())
    status = session.status()
    assert (status.state, status.evaluations, status.failed) == ("paused", 4, 1)
    assert "took without a unit, where earlier results are in ms" in status.reason
    assert (status.best.id, status.best.fitness) == (0, 950)

    session.set({"fitness.metrics": {"size": {"goal": "min"}}})
    metrics = session.best.metrics
    assert metrics == {"took": 1200, "peak_size": 0.9, "size": 0.9}
