import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest

from gatui.analysis.axes import Scale
from gatui.report import write_report
from gatui.report.figures import Axis
from gatui.report.iterations import iterations
from gatui.report.privacy import redactor
from gatui.settings import Objective, Settings
from gatui.text import number
from tests.support.big import big_session
from tests.support.project import exported, work

PAIR = """
def score(x):
    return float(((x - 1) ** 2).sum()), float(((x + 1) ** 2).sum())
"""
MARKUP = '<script>alert("&")</script><img src=x>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.texts, self._open = html, [], [], []
        self.feed(html)
        assert not self._open
        assert not {tag for tag, _ in self.tags} & {"script", "link", "img", "iframe"}
        assert not any({"src", "href"} & attributes.keys() for _, attributes in self.tags)
        assert not re.search(r"\b(nan|inf)\b|url\(|@import", html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag != "meta":
            self._open.append((tag, dict(attributes).get("class")))

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        if data.strip():
            self.texts.append((*self._open[-1], data))

    def within(self, tag, style=None):
        return [text for t, s, text in self.texts if t == tag and style in (None, s)]

    @property
    def sections(self):
        return [attributes["id"] for tag, attributes in self.tags if tag == "section"]


def report(session, name="a"):
    out = io.BytesIO()
    write_report(session.history, name, out)
    return Page(out.getvalue().decode())


def test_a_steered_run_through_the_command(project):
    session = project.session(model=PAIR, **{"search.generations": 4})
    work(session)
    project.gatui("set", "a", "fitness.train_factor=1")
    project.gatui("rollback", "a", 2)
    project.gatui("submit", "a", "--best", "--yes")
    project.gatui("report", "a", "--output", "out.html")
    page = Page((project.path / "out.html").read_text())

    assert " ".join(page.sections) == (
        "convergence tradeoff best steering submissions iterations settings space"
    )
    vectors = [json.loads(text) for text in page.within("code", "vector")]
    assert vectors[0] == vectors[-1] == session.status().best.values
    assert "fitness.train_factor = 1.0 (was 0.7)" in page.within("td")
    assert any("rolled back to generation 2" in title for title in page.within("title"))
    assert str(project.path) not in page.html


def test_the_diagram_marks_exactly_the_genes_that_mutated(project):
    session = project.session(
        **{"search.generations": 1, "search.population": 4, "search.sbx.mutation_rate": 0.6}
    )
    work(session)
    changed = [
        after
        for birth in session.history.births(1)
        for before, after in zip(birth.after_crossover, birth.after_mutation, strict=True)
        if before != after
    ]
    marked = [float(text.rstrip("*")) for text in report(session).within("mark")]
    assert changed
    assert sorted(marked) == pytest.approx(sorted(changed), rel=1e-3)


def test_named_parameters_with_markup_and_a_single_score(project):
    params = {
        "depth": {"low": 1, "high": 9, "int": True},
        "kind": {"choices": [MARKUP, "\x1b[2Jb"]},
    }
    search = {"strategy": "elitist", "generations": 2}
    session = project.session(space={"params": params}, search=search, fitness={"maximize": True})
    best = work(session).best
    page = report(session, MARKUP)
    assert "tradeoff" not in page.sections
    assert "iterations" in page.sections
    assert page.within("h1") == [MARKUP]
    assert json.loads(page.within("code", "vector")[0]) == best.values
    assert best.values["kind"] == MARKUP
    assert "\x1b" not in page.html
    assert "higher is better" in page.html


METRICS = """
def score(x):
    near, far = float(((x - 1) ** 2).sum()), float(((x + 1) ** 2).sum())
    return {"accuracy": 1 / (1 + near), "latency": far, "memory": 6 + float(x[0]), 'size': 7.0}
"""
GOALS = {"accuracy": {"goal": "max"}, "latency": {"goal": "min"}, "memory": {"at_most": 6}}


def test_goals_limits_and_the_front(project):
    session = project.session(
        model=METRICS.replace("size", MARKUP),
        fitness={"metrics": GOALS},
        **{"search.generations": 5},
    )
    best = work(session).best
    page = report(session)
    assert page.sections[:4] == ["convergence", "tradeoff", "limits", "best"]
    assert {"accuracy", "latency", "accuracy against memory"} <= set(page.within("b"))
    assert {"accuracy", "latency", "memory", MARKUP, "memory ≤ 6"} <= set(page.within("th"))
    assert "the highest accuracy and the lowest latency" in page.html
    rows = exported(session)["evaluations"]
    within = sum(row["metrics"]["memory"] <= 6 for row in rows)
    assert 0 < within < len(rows)
    assert f"{within} of {len(rows)}" in page.within("td")
    assert f"#{best.id} (best)" in page.within("th")
    assert "No result is within all limits." not in page.within("mark")

    session.set({"fitness.metrics.memory.at_most": 0})
    page = report(session)
    assert "No result is within all limits." in page.within("mark")
    assert "tradeoff" not in page.sections


def test_metrics_with_no_goal_are_listed(project):
    session = project.session(model=METRICS)
    work(session)
    assert "The results have accuracy, latency, memory, size." in report(session).html


def test_an_asynchronous_search(project):
    search = {"strategy": "auto", "batch": 3}
    session = project.session(model=PAIR, search=search, budget={"total": 12})
    work(session)
    assert report(session).sections[:3] == ["convergence", "tradeoff", "best"]
    export = exported(session)
    for generation in exported(session, "trace")["Trace"]:
        members = [e for e in export["evaluations"] if e["generation"] == generation["Generation"]]
        children = [child["After Mutation"] for child in generation["Details"]]
        assert children == [member["values"] for member in members]
    assert generation["Generation"] == 3


def test_a_generation_is_shown_under_the_fitness_that_selected_it(project):
    settings = {"search.generations": 3, "fitness.train_factor": 1}
    session = project.session(model=PAIR, **settings)
    work(session)
    trace = exported(session, "trace")
    before = iterations(session.history)[0]
    session.set({"fitness.train_factor": -1})
    page = report(session)
    assert exported(session, "trace") == trace
    assert iterations(session.history)[0] == before
    rows = {row["id"]: row for row in exported(session)["evaluations"]}
    sums = [rows[id]["train"] + rows[id]["validation"] for id in before.population]
    assert sums == sorted(sums)
    assert set(map(number, sums)) <= set(page.within("text"))
    assert "At the time: Fitness is 1 × train + validation" in page.html


def test_a_session_that_has_not_begun(project):
    page = report(project.session())
    assert page.sections == ["steering", "settings", "space"]
    assert "No evaluation has a score yet" in page.html


def test_a_failed_run_gives_its_reason_without_the_path(project):
    session = project.session(model="def score(x): open(os.path.abspath('data/absent.csv'))")
    assert str(project.path) in work(session).reason
    page = report(session)
    assert "absent.csv" in page.html
    assert project.path.name not in page.html


def test_a_strategy_that_does_not_breed(project):
    session = project.session(model=PAIR, search={"strategy": "cma", "generations": 2})
    work(session)
    assert report(session).sections[:4] == ["convergence", "tradeoff", "best", "steering"]


def test_many_genes_and_a_large_population_make_a_small_page(tmp_path):
    page = report(big_session("big", tmp_path, 900, genes=200, population=300))
    assert len(json.loads(page.within("code", "vector")[0])) == 200
    assert len(page.html) < 250_000


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/srv/jo smith/model.py:score", "…/model.py:score"),
        ("no file '/mnt/my data/set 1/a.csv'", "no file '…/a.csv'"),
        ("run --in=/data/x/y -o/tmp/out /usr/bin/z", "run --in=…/y -o…/out …/z"),
        ("see file:///data/x/y", "see …/y"),
        ("https://host/api/v1?token=secret", "https://host/api/v1?…"),
        ("./bin/train.sh 3/11 Europe/Paris {a}/b/c", "./bin/train.sh 3/11 Europe/Paris {a}/b/c"),
    ],
)
def test_absolute_paths_are_cut_to_their_last_name(text, shown):
    assert redactor(Settings(Objective(directory="/srv/jo smith")))(text) == shown


@pytest.mark.parametrize(
    "values",
    [
        [0],
        [-3, -3],
        [0, 1e-9, 5],
        [5e-324, 1e-320],
        [1e-300, 1e308],
        [-1.7e308, 1.7e308],
        [0.95, 0.95 + 1e-15],
        [386_435, 386_436],
        [1e12, 3e12],
    ],
)
def test_an_axis_holds_any_finite_values_with_distinct_ticks(values):
    axis = Axis("y", Scale.with_margins(np.array(values, float)), 0, 100)
    places, labels = zip(*axis.ticks, strict=True)
    assert 2 <= len(set(labels)) == len(labels) <= 9
    assert all(0 <= place <= 100 for place in [*places, *axis.place(np.array(values, float))])
