import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tinydb import Query, TinyDB

from gatui.formats import exports
from gatui.formats.exports import ChildTrace, EvaluationRow, GenerationRow, GenerationTrace
from gatui.formats.logs import read_log
from gatui.settings import Param
from gatui.space import choice_key
from tests.formats.spaces import named, seeded, vector

FLOATS = st.floats(-1e307, 1e307) | st.sampled_from([1.234, 100.125])
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
CHOICES = (
    TEXTS
    | st.text("'\"=+-@,;\t\r\n #[1.a", max_size=5)
    | st.sampled_from([True, False, None, 0, 1, 1.234, "1", "1,5", "True", "None", "nan", "Total"])
)
NAMES = ["lr", "id", "Fitness", "train", "values", "score", "state", "gen", "c", "C", "params_c"]


def evaluation(id, values, scores=(1.0,), status="ok"):
    train, validation = scores if len(scores) == 2 else (None, None)
    return EvaluationRow(id, values, train, validation, scores[0], status, "bred", 0, None)


def export(form, rows, space, generations=()):
    out = io.BytesIO()
    if form == "csv":
        exports.write_csv(out, iter(rows), space.names, rows[0].train is not None)
    else:
        write = exports.write_json if form == "json" else exports.write_tinydb
        write(out, iter(rows), iter(generations), [{"values": [1], "reply": "ok"}], [{"a": "é"}])
    return out.getvalue()


@st.composite
def histories(draw):
    choices = st.lists(CHOICES, min_size=1, max_size=4, unique_by=choice_key)
    params = st.just(Param(low=0, high=1)) | choices.map(lambda c: Param(choices=tuple(c)))
    space = draw(
        st.integers(1, 4).map(vector)
        | st.dictionaries(st.sampled_from(NAMES), params, min_size=1, max_size=4).map(
            lambda params: named(**params)
        )
    )
    values = st.tuples(*(st.sampled_from(c) if c else FLOATS for c in space.choices))
    scores = st.tuples(*[FLOATS] * draw(st.integers(1, 2)))
    rows = st.lists(
        st.tuples(values.map(lambda v: space.checked(v, bounded=False)), scores),
        min_size=1,
        max_size=4,
        unique_by=lambda row: tuple(map(choice_key, row[0])),
    )
    return space, draw(rows)


@seeded(150)
@given(histories())
def test_export_then_import_is_exact(tmp_path, history):
    space, expected = history
    rows = [evaluation(id, space.shown(v), scores) for id, (v, scores) in enumerate(expected)]
    for form in ("csv", "json", "tinydb"):
        (tmp_path / form).write_bytes(export(form, rows, space))
        log = read_log(tmp_path / form, space)
        assert repr([(row.values, row.scores) for row in log.rows]) == repr(expected)


@pytest.mark.parametrize("form", ["json", "tinydb"])
def test_the_last_generation_comes_back_without_struck_results(tmp_path, form):
    rows = [evaluation(id, [id], status="struck" if id == 12 else "ok") for id in range(10, 14)]
    generations = [GenerationRow(1, None, 5, [10, 11]), GenerationRow(2, None, 0, [13, 12, 10])]
    (tmp_path / "a").write_bytes(export(form, rows, vector(1), generations))
    log = read_log(tmp_path / "a", vector(1))
    assert [log.rows[index].values for index in log.population] == [[13], [10]]
    assert log.skipped == {"the status is 'struck'": [5]}


def test_stock_tinydb_opens_it(tmp_path):
    rows = [evaluation(id, [id], (id / 3,)) for id in range(3)]
    (tmp_path / "db").write_bytes(export("tinydb", rows, vector(1)))
    with TinyDB(tmp_path / "db", encoding="ascii") as db:
        assert db.tables() == {"evaluations", "generations", "submissions", "events"}
        assert [row["id"] for row in db.table("evaluations").search(Query().fitness > 0.5)] == [2]
        assert db.table("events").all() == [{"a": "é"}]


def test_csv_keeps_text_as_text_and_parameters_apart():
    space = named(status=Param(choices=("=1+1", "a,b")), x=Param(low=-1, high=1))
    rows = [evaluation(1, ["=1+1", -0.1]), evaluation(2, ["a,b", 1e-20], status="@failed")]
    assert list(csv.reader(io.StringIO(export("csv", rows, space).decode()))) == [
        ["id", "params_status", "x", "fitness", "status", "origin", "generation", "seconds"],
        ["1", "'=1+1", "-0.1", "1.0", "ok", "bred", "0", ""],
        ["2", "a,b", "1e-20", "1.0", "'@failed", "bred", "0", ""],
    ]


def test_trace():
    out = io.BytesIO()
    exports.write_trace(out, [GenerationTrace(3, [[1.0]], [ChildTrace([1], [2], [3], [4])])])
    child = {
        "Child Number": 1,
        "Parent One": [1],
        "Parent Two": [2],
        "After Crossover": [3],
        "After Mutation": [4],
    }
    assert json.loads(out.getvalue()) == {
        "Trace": [{"Generation": 3, "Population": [[1.0]], "Details": [child]}]
    }
