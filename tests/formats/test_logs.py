import json

import pytest

from gatui.errors import BadInput
from gatui.formats.logs import read_log
from gatui.formats.scores import SessionMetrics
from tests.formats.spaces import SAMPLES, tuning, vector


@pytest.fixture
def read(tmp_path):
    def read(text, space=None, progress=None, **session):
        (tmp_path / "log").write_bytes(text.encode())
        return read_log(tmp_path / "log", space or vector(3), progress, SessionMetrics(**session))

    return read


def pairs(log):
    return [[row.values, list(row.scores)] for row in log.rows]


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("log-*")), ids=lambda path: path.name)
def test_samples(path):
    log = read_log(path, vector(11))
    assert pairs(log) == json.loads((SAMPLES / "log-pairs.json").read_text())
    assert log.population == ([2, 3] if "storage" in path.name else [])
    assert log.skipped == ({"repeats an earlier row": [6]} if "cells" in path.name else {})


@pytest.mark.parametrize(
    "text",
    [
        "Run 3, day 2\n\nValidation Error;X3;x1;x2;notes;TRAIN\n;;;;;\n1.234,5;3;0,5;-2;a b;7\n",
        'sep=,\r\nw0,w1,w2,train_mse,val_mse,\r\n0.5,−2,3,7,"1,234.5",\r\nTotal,0,0,7,1,\r\n',
        "a\tb\tc\ttrain\tvalid\tfitness\n0.5\t-2\t3\t7\t1234.5\t9\n",
        "| w0 | w1 | w2 | train | val |\n|---|---|---|---|---|\n| 0.5 | -2 | 3 | 7 | 1234.5 |",
        "# w0 w1 w2 train validation\n  0.5  -2  3  7  1234.5\n",
        'vector,errors\n"[0.5, -2, 3]","[7, 1234.5]"\n',
        ",0,1,2,train,validation\n0,0.5,-2,3,7,1234.5\n",
        'My log\n"[0.5, -2, 3]";7;1234.5;;\n',
        "[0.5, -2, 3] train=7 validation=1234.5",
        "Vector: [0.5 -2.  3. ]\nErrors: [7, 1234.5]\n",
        "[(array([0.5, -2, 3]), (np.float64(7), 1234.5))]",
        '// mine\n[{"Weights": [0.5, -2, "3"], "Train": 7, "Val": 1234.5,},]',
        '{"w0": 0.5, "w1": -2, "w2": 3, "train": 7, "validation": 1234.5}\n',
        '{"_default": {"1": {"vector": [0.5, -2, 3], "errors": [7, 1234.5]}}}',
        '{"meta": {"by": {"a": 1}}, "tags": [{"b": 2}], "log": [[[0.5, -2, 3], [7, 1234.5]]]}',
    ],
)
def test_ways_to_keep_a_log(read, text):
    assert pairs(read(text)) == [[[0.5, -2, 3], [7, 1234.5]]]


def test_optuna_with_one_objective(read):
    log = read(
        ",number,value,datetime_start,duration,params_depth,params_kernel,params_lr,state\n"
        "0,0,0.25,2027-01-02 09:36:34.6,0 days 00:00:01,10.0,,0.5,COMPLETE\n"
        "1,1,0.75,2027-01-02 09:36:35.6,0 days 00:00:01,12.0,rbf,0.5,PRUNED\n"
        "2,2,,2027-01-02 09:36:36.6,0 days 00:00:01,,,,FAIL\n"
        "3,3,0.5,2027-01-02 09:36:37.6,0 days 00:00:01,3.0,poly,0.5,COMPLETE\n"
        "4,4,0.5,2027-01-02 09:36:38.6,0 days 00:00:01,,rbf,0.5,COMPLETE\n"
        "5,5,inf,2027-01-02 09:36:39.6,0 days 00:00:01,3.0,rbf,0.5,COMPLETE\n",
        tuning("rbf", None),
    )
    assert pairs(log) == [[[0.5, 10, None], [0.25]]]
    assert log.skipped == {
        "the status is 'pruned'": [3],
        "the status is 'fail'": [4],
        "kernel is not one of the space's choices": [5],
        "the trial has no depth": [6],
        "no finite score": [7],
    }
    assert log.kind.startswith("Optuna's trials")


@pytest.mark.parametrize(
    ("objectives", "scores"),
    [
        ("values_0,values_1", [1, 2]),
        ("values_1,values_0", [2, 1]),
        ("values_val,values_train", [2, 1]),
        ("value_rmse,user_attrs_loss", [1]),
        ("value,system_attrs_tpe:relative_params:0", [1]),
    ],
)
def test_optuna_objectives(read, objectives, scores):
    header = f"number,{objectives},params_depth,params_kernel,params_lr,state"
    log = read(f"{header}\n0,1,2,3,rbf,5,COMPLETE", tuning())
    assert pairs(log) == [[[5, 3, "rbf"], scores]]


@pytest.mark.parametrize(
    ("columns", "session", "metrics"),
    [
        ("train_loss,val_accuracy,n", {}, {"train_loss": 4, "val_accuracy": 5}),
        ("values_0,values_1,values_2", {}, {"values_0": 4, "values_1": 5, "values_2": 6}),
        ("values_acc,values_ms,n", {}, {"acc": 4, "ms": 5}),
        ("Time,n,loss", {"counted": ("time",)}, {"time": 4, "loss": 6}),
        ("n,metrics.top-1,gpu", {"counted": ("top_1",), "seen": ("gpu",)}, {"top_1": 5, "gpu": 6}),
        ("value,user_attrs_ram,n", {"counted": ("ms",), "seen": ("ram",)}, {"ms": 4, "ram": 5}),
        (
            "success,train,validation",
            {"counted": ("success", "train")},
            {"success": 4, "train": 5, "validation": 6},
        ),
        (
            "train,val_loss,accuracy",
            {"counted": ("accuracy",)},
            {"train": 4, "val_loss": 5, "accuracy": 6},
        ),
    ],
)
def test_named_metrics(read, columns, session, metrics):
    assert read(f"w0,w1,w2,{columns}\n1,2,3,4,5,6", **session).rows[0].scores == metrics


def test_a_row_needs_the_metrics_that_count_and_no_others(read):
    log = read("w0,w1,w2,ms,loss\n1,2,3,4,\n2,2,3,nan,5", counted=("ms",))
    assert [row.scores for row in log.rows] == [{"ms": 4}]
    assert log.skipped == {"no finite ms": [3]}
    with pytest.raises(
        BadInput, match=r"counts the metric 'ram', and none of .*'loss' is named so"
    ):
        read("w0,w1,w2,ms,loss\n1,2,3,4,5", counted=("ms", "ram"))


def test_half_a_row_does_not_make_its_metric_the_score(read):
    log = read("w0,w1,w2,train_loss,val_accuracy\n1,2,3,,0.9\n2,2,3,0.5,0.8")
    assert log.skipped == {"no finite train_loss": [2]}


def test_records_with_an_object_of_metrics(read):
    log = read('{"vector": [1, 2, 3], "metrics": {"a": 4, "b": 5}}', counted=("b", "a"))
    assert log.rows[0].scores == {"a": 4, "b": 5}


def test_a_loss_is_not_maximized(read):
    with pytest.raises(BadInput, match="'loss' would be maximized"):
        read("w0,w1,w2,loss\n1,2,3,4", maximize=True)
    assert "higher is better" in read("w0,w1,w2,value_neg_loss\n1,2,3,4", maximize=True).kind


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("trial_status", "COMPLETED", "FAILED"),
        ("Run State", "finished", "crashed"),
        ("status,job_status", "ok,Succeeded", "ok,EARLY_STOPPED"),
        ("exit_code", "0", "137"),
        ("success", "TRUE", "FALSE"),
        ("failed", "no", "yes"),
        ("is_feasible", "True", "False"),
        ("system_attrs_constraints", '"(0.0, -1e-05)"', '"(-1.0, 1e-05)"'),
        ("system_attrs_constraints", '"(-1.0,)"', '"(nan,)"'),
    ],
)
def test_a_row_that_is_marked_as_bad_is_skipped(read, column, good, bad):
    log = read(f"w0,w1,w2,loss,random_state,{column}\n1,2,3,0.3,42,{good}\n2,2,3,0,42,{bad}")
    assert pairs(log) == [[[1, 2, 3], [0.3]]]
    assert list(log.skipped.values()) == [[3]]


def test_a_survivor_is_a_repeat_and_still_in_the_population(read):
    log = read("gen,w0,score\n9,1,5\n9,2,6\n10,3,4\n10,1,5\n10,4,\n", vector(1))
    assert [log.rows[index].values for index in log.population] == [[3], [1]]
    assert log.skipped == {"repeats an earlier row": [5], "no finite score": [6]}


def test_printed_generations(read):
    log = read("Generation: 1\n[1, 2, 3] 5\nGeneration: 2\n[1, 2, 4] 4\n[1, 2, 5] 3\n")
    assert log.population == [1, 2]


def test_json_on_one_line_is_counted_in_items(read):
    log = read("[[[1, 2, 3], 5], [[1, 2, 4], NaN], [[1, 2, 3], 6]]")
    assert log.unit == "item"
    assert log.skipped == {
        "no finite score": [2],
        "repeats an earlier vector, with another score": [3],
    }


def test_progress_rises_to_one(read):
    shares = []
    read("w0,score\n" + "".join(f"{i},1\n" for i in range(500)), vector(1), shares.append)
    assert shares == sorted(shares)
    assert 50 < len(shares) <= 101
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("w0,w1,w2,score\n1,2,3,4\n1,2.0.1,3,4", "line 3: gene 1 is '2.0.1'"),
        ("w0,w1,w2,score\n1,2,3,4x", "line 2: score is '4x'"),
        ("w0,w1,w2,score\n1,2,3,4,5", "line 2: the row has 5 cells"),
        ('w0,w1,w2,score,note\n1,2,3,4,"a\n2,2,3,4,b', "line 2: a cell's quotes"),
        ("w0,w1,w2,w3,score\n1,2,3,4,5", "line 1: the space has 3 genes, and 4 columns"),
        ("w0,w1,w2,loss,accuracy\n1,2,3,4,5", "only one of 'loss', 'accuracy'"),
        ("w0,w1,w2,train,test\n1,2,3,4,5", "no 'validation' beside it"),
        ("w0,w1,w2,note\n1,2,3,why: (none)", "line 1: none of .* is known as a score"),
        ("w0,w1,w2,epochs\n1,2,3,4", "is known as a score"),
        ("w0,w1,w2,val_acc\n1,2,3,4", "'val_acc' would be minimized; set fitness.maximize=true"),
        ("w0,w1,w2,train_f1,val_f1\n1,2,3,4,5", "would be minimized"),
        ("1,2,3,4,5", "no header"),
        ("w0,w1,w2,score\n1,2,3,(1.5)", "line 2: .* negative number"),
        ("w0;w1;w2;score\n1;2;3;(1,5)", "line 2: score is .* not a number"),
        ("[1, 2, 3] (1.5)", "negative number"),
        ("[1, 2, 3]\n[1, 2, 4]\n[5, 6]", "line 1: the vector has 0 scores"),
        ("[1, 2, 3] 5 6\n[1, 2, 4] 5", "line 2: the vector has 1 score, and those before"),
        ("[1, 2, 3] 0,5", "decimal point"),
        ("[[[1, 2, 3], 5],\n[[1, 2, 4], 6]", "never closed"),
        ('{"a": [{"vector": [1, 2, 3]}, {"vector": [1, 2, 4], "score": 1}]}', "known as a score"),
        ('[{"x": ' + "[" * 40 + "]" * 40 + "}]", "nest more than 32"),
        ("w0,w1,w2,status,score\n1,2,3,ok,4\nw1,w0,w2,status,score", "line 3: .* another order"),
        ("[1, 2, 3] 7 loss=0.5", "name them all"),
        ("w0,w1,w2,score\n", "no evaluations"),
        ('{"evaluations": [], "generations": []}', "no evaluations"),
    ],
)
def test_a_fault_refuses_the_whole_file(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text)


def test_numpy_scalars_keep_their_names(read):
    assert read("[1, 2, 3] val=np.float64(2.0) train=np.float64(1.0)").rows[0].scores == (1, 2)


def test_a_row_that_begins_with_a_hash_is_no_comment(read):
    log = read("run,w0,w1,w2,score\n# tried on Monday\n#1,1,2,3,4\n#2,2,2,3,5")
    assert [row.scores for row in log.rows] == [(4,), (5,)]
