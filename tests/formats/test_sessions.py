"""Imports and exports through real sessions. The files in optuna/ were written by Optuna 5.1."""

import csv
from pathlib import Path

import pytest

from gatui.errors import BadInput
from tests.support.project import exported, work

OPTUNA = Path(__file__).parent / "optuna"
PARAMS = {
    "lr": {"low": 1e-4, "high": 0.5, "log": True},
    "depth": {"low": 1, "high": 12, "int": True},
}
MODEL = """
def score(p):
    if p.depth == 3:
        raise ValueError("unlucky")
    accuracy = p.depth / 13 - p.lr
    return {"accuracy": accuracy, "latency": 3.0 * p.depth, "memory": p.depth / 2, "id": 1}
"""
GOALS = {"accuracy": {"goal": "max"}, "latency": {"goal": "min"}, "memory": {"at_most": 4}}


@pytest.fixture
def tuning(project):
    def tuning(name="a", **tables):
        tables["search.strategy"] = "elitist"
        return project.session(name, MODEL, space={"params": PARAMS}, **tables)

    return tuning


@pytest.mark.parametrize("name", ["constraints.csv", "set-constraint.csv"])
def test_an_infeasible_trial_is_never_best(tuning, name):
    session = tuning()
    report = session.import_log(OPTUNA / name)
    assert report.skipped == {"the trial breaks a constraint": [2, 5, 6, 7]}
    assert session.status().best.values["depth"] == 4  # Optuna's best_trial


@pytest.mark.parametrize(
    "change", [{"fitness.maximize": True}, {"fitness.metrics.accuracy.goal": "max"}]
)
def test_an_accuracy_is_not_minimized_unasked(tuning, change):
    session = tuning()
    with pytest.raises(BadInput, match="'value_accuracy' would be minimized"):
        session.import_log(OPTUNA / "accuracy.csv")
    session.set(change)
    session.import_log(OPTUNA / "accuracy.csv")
    assert session.status().best.fitness == 0.8965121974846806  # Optuna's best_value


def test_named_objectives_and_user_attributes_are_the_sessions_metrics(tuning):
    session = tuning(fitness={"metrics": GOALS})
    session.import_log(OPTUNA / "two-objectives.csv")
    export = exported(session)
    assert export["front"] == [4, 3, 1, 2]
    assert [row["feasible"] for row in export["evaluations"]] == [False, *[True] * 4, False]
    assert session.status().best.metrics == {
        "accuracy": 0.8720648453689187,
        "latency": 21,
        "memory": 3.5,
    }
    assert exported(session, top=2)["front"] == [4, 3]


def test_a_loss_beside_an_accuracy_is_kept_and_it_asks_which_counts(project, tuning):
    session = tuning()
    project.write("log.csv", "lr,depth,train_loss,val_accuracy\n0.01,4,0.2,0.95\n0.4,2,0.6,0.3\n")
    assert "which of train_loss, val_accuracy counts" in str(session.import_log("log.csv"))
    assert session.status().best is None
    session.set({"fitness.metrics.val_accuracy.goal": "max"})
    assert session.status().best.metrics == {"train_loss": 0.2, "val_accuracy": 0.95}


@pytest.mark.parametrize("format", ["json", "csv", "tinydb"])
def test_a_session_with_named_metrics_comes_back_whole(project, tuning, format):
    def results(session):
        export = exported(session)
        rows = {row["id"]: row for row in export["evaluations"] if row["status"] == "ok"}
        kept = [[row[key] for key in ("values", "metrics", "feasible")] for row in rows.values()]
        return kept, [rows[member]["values"] for member in export["front"]]

    source = tuning(fitness={"metrics": GOALS}, **{"search.generations": 3})
    work(source)
    source.export("log", format)
    copy = tuning("b", fitness={"metrics": GOALS})
    copy.import_log("log")
    assert results(copy) == results(source)
    assert {feasible for *_, feasible in results(copy)[0]} == {True, False}


def test_rows_in_bulk_are_the_rows_one_by_one(project, tuning):
    session = tuning(fitness={"metrics": GOALS}, **{"search.generations": 3})
    work(session)
    project.write(
        "log.csv", "lr,depth,accuracy,latency,memory,metrics_id\n9,4,1,1,1,1\n8,4,1,1,1,\n"
    )
    session.import_log("log.csv")
    session.strike(0)
    history = session.history
    history.refresh()
    rows = list(history.evaluations())
    assert rows == list(map(history.evaluation, history.settled()))
    assert {row.in_space for row in rows} == {row.feasible for row in rows} == {True, False}


def test_export_takes_a_path_and_its_suffix_chooses_the_format(project):
    session = project.session(**{"search.generations": 1})
    best = work(session).best
    session.export(project.path / "x.csv", top=1)
    with (project.path / "x.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert " ".join(row) == "id w0 w1 w2 fitness status origin generation seconds"
    assert float(row["fitness"]) == best.fitness
    with pytest.raises(BadInput, match="there is no folder"):
        session.export("absent/x.csv", "csv")
    with (project.path / "x.csv").open("w") as file, pytest.raises(BadInput, match="'wb'"):
        session.export(file)
