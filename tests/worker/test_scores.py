"""Which number is the score, and what is asked where that is in doubt."""

import shlex
import sys

import pytest

import gatui
from gatui import limits
from gatui.commands import Resume
from gatui.errors import BadInput
from tests.support import faulty_server as faults
from tests.support.project import eventually, exported, reaches, work

SPACE = {"params": {"x": {"low": 0.1, "high": 0.9}}}


def printing(project, script, total=3, workers=1, **tables):
    """A session whose command runs `script`, with the parameter as $1."""
    project.write("train.sh", f"echo $1 >> runs\n{script}\n")
    objective = {"command": "sh train.sh {x}", "workers": workers}
    tables = {"space": SPACE, "search": {"strategy": "auto"}, "budget": {"total": total}} | tables
    return project.session(objective=objective, **tables)


def runs(project):
    return [float(line) for line in (project.path / "runs").read_text().split()]


@pytest.mark.parametrize(
    ("script", "shown", "choice"),
    [
        ("echo val_loss: $1; echo Total time: 35.2 s", "Total_time = 35.2", "val_loss.goal=min"),
        ("echo drag: $1; echo Finished at 10:11:12", "drag = 0.", "drag.goal=min"),
        ('echo "loss, accuracy: [$1, 0.91]"', "number_2 = 0.91", "number_1.goal=min"),
        ("echo accuracy: $1", "accuracy = 0.", "accuracy.goal=max"),
        ("echo train_acc=1 val_acc=$1", "train_acc = 1", "val_acc.goal=max"),
    ],
)
def test_doubt_pauses_at_the_first_result_and_the_command_shown_settles_it(
    project, script, shown, choice
):
    session = printing(project, script)
    status = work(session)
    assert (status.state, status.cause, status.best) == ("paused", "metrics", None)
    assert shown in status.reason
    command = status.reason.partition("as in: ")[2]
    assert command == f"gatui set a fitness.metrics.{choice}"

    project.gatui(*shlex.split(command)[1:])
    assert [session.best.fitness] == runs(project)
    best = work(session, Resume()).best
    assert len(set(runs(project))) == len(runs(project)) == 3
    assert best.fitness == (max if choice.endswith("max") else min)(runs(project))


@pytest.mark.parametrize(
    ("script", "names"),
    [("echo R2 = $1", ["score"]), ("echo train_acc=$1 val_acc=$1", ["train", "validation"])],
)
def test_maximize_leaves_no_doubt_about_an_accuracy(project, script, names):
    best = work(printing(project, script, fitness={"maximize": True})).best
    assert (best.values["x"], list(best.metrics)) == (max(runs(project)), names)


def test_maximize_is_an_answer_too(project):
    session = printing(project, "echo accuracy: $1")
    session.resume()
    reaches(session, "paused")
    session.set({"fitness.maximize": True})
    assert session.wait().best.fitness == max(runs(project))
    assert len(runs(project)) == 3


@pytest.mark.parametrize(("name", "state"), [("accuracy", "paused"), ("drag", "finished")])
def test_a_dict_with_one_key_is_minimized_unless_its_name_says_otherwise(project, name, state):
    model = f"def score(p): return {{{name!r}: p.x}}"
    assert work(project.session(model=model, space=SPACE, budget={"total": 2})).state == state


def test_a_name_that_only_the_output_gives_ranks_stored_and_running_results(project):
    script = """
    mkdir first 2>/dev/null || until [ -e go ]; do sleep 0.02; done
    echo ended with mean drag $1; echo seed=1 exit=0
    """
    search = {"strategy": "elitist", "population": 3}
    session = printing(project, script, workers=3, search=search)
    session.resume()
    eventually(lambda: session.status().cause == "metrics")
    assert session.status().evaluations == 1
    session.set({"fitness.metrics.drag.goal": "min"})
    assert session.best.id is not None
    project.write("go", "")
    assert session.wait().best.fitness == min(runs(project))
    ranked = [row["fitness"] for row in exported(session)["evaluations"]]
    assert sorted(ranked) == sorted(runs(project))


def test_a_generation_that_ends_before_the_answer_keeps_its_population(project):
    search = {"strategy": "elitist", "population": 3}
    session = printing(project, "echo a=$1 b=2", workers=3, search=search)
    assert work(session).evaluations == 3
    session.set({"fitness.metrics.a.goal": "min"})
    work(session, Resume())
    assert sorted(exported(session)["generations"][0]["population"]) == [0, 1, 2]


def test_other_printed_numbers_rank_again_with_no_call_and_junk_trips_no_limit(project):
    script = "echo gain=$1 memory: $1; for n in $(seq 60); do echo f_$$_$n: 1; done; echo loss=1"
    session = printing(project, script, total=5, fitness={"metrics": {"gain": "max"}})
    assert work(session).state == "finished"
    assert len(session.history.state.results.names) == limits.PRINTED_METRICS
    assert session.best.metrics["loss"] == 1

    median = sorted(runs(project))[2]
    session.set({"fitness.metrics.memory.at_most": median})
    assert session.best.fitness == median
    with pytest.raises(BadInput, match=r"no result has memroy.*gain, loss"):
        session.set({"fitness.metrics.memroy.at_most": 1})
    assert len(runs(project)) == 5


def test_a_limit_can_be_added_to_a_run_of_bare_scores(project):
    session = printing(project, "echo memory: $1; echo -$1")
    assert list(work(session).best.metrics) == ["score"]
    session.set({"fitness.metrics.memory.at_most": 0.5, "budget.total": 6})
    status = work(session, Resume())
    assert status.state == "finished"
    assert status.best.fitness == -max(x for x in runs(project) if x <= 0.5)


def test_a_first_run_that_diverges_is_an_ordinary_failure(project):
    script = "mkdir first 2>/dev/null && echo loss: nan || echo loss: $1; echo time: 3"
    status = work(printing(project, script))
    assert (status.failed, status.cause) == (1, "metrics") and "loss = 0." in status.reason


def test_a_servers_object_of_numbers_is_ranked_and_its_error_object_is_not(project, server):
    bodies = iter(['{"error": 42}', '{"loss": 2, "size": 1}', '{"loss": 1, "size": 9}'])
    server.default = lambda call: faults.reply(next(bodies))(call)
    metrics = {"loss": "min", "size": {"at_most": 5}}
    tables = {"fitness": {"metrics": metrics}, "budget": {"total": 3}}
    status = work(project.session(objective={"url": server.url}, **tables))
    assert (status.evaluations, status.best.metrics) == (2, {"loss": 2, "size": 1})


@pytest.mark.parametrize("wrong", ["None", "'0.3'", "1, 2, 3"])
def test_a_wrong_type_pauses_at_once_and_its_vector_is_run_again_after_the_fix(project, wrong):
    model = "def score(p):\n    called(p)\n    return "
    session = project.session(model=model + wrong, space=SPACE, budget={"total": 3})
    status = work(session)
    assert (status.state, status.cause, len(project.calls)) == ("paused", "wrong_type", 1)
    assert wrong in status.reason

    source = (project.path / "model.py").read_text()
    project.write("model.py", source.replace(f"return {wrong}", "return p.x"))
    status = work(session, Resume())
    assert (status.state, status.failed) == ("finished", 0)
    assert project.calls[1] == project.calls[0]


def test_a_resume_says_that_none_is_meant_as_a_failure(project):
    model = "def score(p):\n    return None if called(p) % 2 == 0 else p.x"
    session = project.session(model=model, space=SPACE, budget={"total": 6})
    assert (work(session).cause, len(project.calls)) == ("wrong_type", 2)
    status = work(session, Resume())
    assert (status.state, status.failed) == ("finished", 3)


def test_minimize_and_a_headless_run_end_at_a_wrong_type(project):
    with pytest.raises(BadInput, match="returned None"):
        gatui.minimize(lambda p: None, SPACE, name="m", progress=False)
    assert project.open("m").status().budget.used_total == 1
    printing(project, "echo done")
    assert "last line is: done" in project.gatui("resume", "a", expect=1).stderr
    assert len(runs(project)) == 1


def test_a_command_that_has_given_scores_may_print_none_for_some_vectors(project):
    status = work(printing(project, "mkdir first 2>/dev/null && echo $1 || echo invalid"))
    assert (status.state, status.failed) == ("finished", 2)


def test_argparse_gets_small_negative_values_and_optional_flags(project):
    script = """
    import argparse
    parser = argparse.ArgumentParser()
    parser.add_argument("--x", type=float)
    parser.add_argument("--aug", action="store_true")
    arguments = parser.parse_args()
    print(arguments.x + arguments.aug)
    """
    project.write("f.py", script)
    objective = {"command": f"{sys.executable} f.py --x {{x}} {{aug}}"}
    space = {"params": {"x": [-3e-05, 0.5], "aug": ["--aug", ""]}}
    status = work(project.session(objective=objective, space=space, search={"strategy": "auto"}))
    assert (status.evaluations, status.failed, status.best.fitness) == (4, 0, -3e-05)
