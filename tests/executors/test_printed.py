"""outputs/ is from runs of scikit-learn 1.9, XGBoost 3.2, LightGBM 4.7 and tqdm 4.70."""

import math
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatui import limits
from gatui.executors.printed import printed_outcome, read_stored
from gatui.executors.runner.scanner import OutputScanner
from gatui.objectives.outcomes import Failed

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
finite = st.floats(allow_nan=False, allow_infinity=False)


def read(stdout, *names, stderr="", piece=1 << 16):
    scanner = OutputScanner(names)
    for text, is_stdout in (stderr, False), (stdout, True):
        data = text.encode()
        for start in range(0, len(data), piece):
            scanner.feed(data[start : start + piece], is_stdout)
    return printed_outcome(scanner.finish(), 0, "")


def scores(stdout, **options):
    outcome = read(stdout, **options)
    return () if isinstance(outcome, Failed) else outcome.scores


@pytest.mark.parametrize(
    "line",
    [
        *["0.31", "+.31", "3.1E-01", "3.1D-01", "[0.31]", "[1] 0.31", "np.float64(0.31)"],
        *["RMSE: 0.31", "R2 = 0.31", "f1=0.31", "recall@10 0.31", "RMSE 0.31", "accuracy: 0.31%"],
        *['{"loss": 0.31}', "\x1b[32mloss: 0.31\x1b[0m", "10%\r0.31\r", "score: 0.31"],
        *["2027-01-02 12:30:01,123 INFO RMSE: 0.31", "loss: 0.5\nloss: 0.31", "lr=0.1\n0.31"],
    ],
)
def test_one_score(line):
    assert scores(f"epoch 1\n{line}\n \n", stderr="n_jobs=1\n") == (0.31,)


@pytest.mark.parametrize(
    "line",
    [
        *["1 -2", "1.0,-2.0", "1, -2", "[1,-2]", "(1, −2)", "1\t-2", "1;-2"],
        *["train=1 val=-2", "Validation: -2, Train: 1", "loss: 1 - val_loss: -2"],
        *['{"train": 1, "validation": -2}', "train R2: 1 | test R2: -2"],
        *["(np.float64(1.0), np.float64(-2.0))", "train 1 val -2", "train: 1 val: –2"],
        *["[99]\ttrain-rmse:1.00000\teval-rmse:-2.00000", "ans =\n\n 1.0e+01 *\n\n 0.1 -0.2\n"],
    ],
)
def test_a_pair(line):
    assert scores(line) == (1, -2)


@pytest.mark.parametrize(
    "line",
    [
        *["", "done", "0,31", "RMSE: 1,234.5", "1 2 3", "0.31 ± 0.02", "0.31 (0.02)", "3/10"],
        *["epoch 10 loss 0.31", "epoch: 10", "Done in 12.3s", "Done in 12.3", "3 files written"],
        *["mse=1 mae=2", "val_loss=1 val_acc=2", "train_loss=1 train_acc=2", "val/train: 1 2"],
        *["saved model 3", "v1.2.3", "1.2.3", "1_000", "0x1f", "RMSE - 0.31", "p < 0.05", "1e"],
        *["12:30", "2027-01-02", "loss: 0.3 time: 12s", "Epoch 3 0.31", "1,234.5"],
        *["train_loss: 0.2 val_acc: 0.9", "mean, std: 0.31, 0.02", "Elapsed time: 12.3 seconds"],
        *["Warning: 3 samples were dropped", "Finished: 0 errors", "Saved: 1 file", "Done 100%"],
        *["loss: 1.5 k", "size: 3 million", "loss=0.31 epoch=3", "exit=0", "Error: 404"],
        *["loss_scale: 1024", "train_time=12 val_time=3", "[[1. 2.]\n [3. 4.]]", "drag: 0.3"],
        *["ınf", "loss: ınf"],
        *["val_loss: 0.31\ntrain_loss: 0.1", "accuracy: 0.9\nloss: 0.3", "loss: 0.3\ndone"],
    ],
)
def test_no_guess(line):
    assert scores(line) == ()


def test_a_score_on_standard_error_casts_doubt():
    assert scores("loss: 0.1", stderr="val_loss: 0.31\n") == ()


@pytest.mark.parametrize(
    "closing",
    [
        *["Total time: 35.2 s", "Using device: cuda:0", "exit=0", "Finished at 10:11:12"],
        *["bestIteration = 412", "Peak memory: 3.2GB", "Saved to run/7/model.pt", "real 0m1.2s"],
    ],
)
def test_a_closing_line_is_never_the_score(closing):
    unnamed = read(f"val_loss: 0.31\n{closing}\n")
    assert unnamed.scores == ()
    assert next(iter(unnamed.candidates.items())) == ("val_loss", 0.31)
    assert read(f"val_loss: 0.31\n{closing}\n", "val_loss").metrics == {"val_loss": 0.31}


@pytest.mark.parametrize(
    ("output", "candidates"),
    [
        ("loss, accuracy: [0.31, 0.91]", {"number_1": 0.31, "number_2": 0.91}),
        ("loss, accuracy: 0.31, 0.91", {"number_1": 0.31, "number_2": 0.91}),
        ("errors: 1 -2", {"number_1": 1, "number_2": -2}),
        ("0.31\n3 files written\ntime: 3 s", {"number_1": 0.31, "time": 3}),
        ("the answer is 42", {"the_answer_is": 42}),
    ],
)
def test_candidates_with_no_label_can_be_named(output, candidates):
    assert read(output).candidates == candidates
    assert read(output, *candidates).metrics == read_stored(output, [*candidates])[0] == candidates


@pytest.mark.parametrize(
    ("name", "line"),
    [
        *[("loss", line) for line in ("loss: 0.31", "loss=0.31", "loss 0.31", "loss = 0.31.")],
        ("loss", "epoch 10 loss 0.31 val_loss 0.5"),
        ("loss", "loss: 0.31, val loss: 0.5, loss_scale: 8, loss/aux=3, aux loss: 7"),
        ("loss", "loss: 0.31\nval loss: 0.5\ntrain-loss: 0.6\nloss improved"),
        ("loss", "evaluating...loss: 0.31\nloss 3 epochs ago was lower"),
        ("loss", "Final loss: 0.31"),
        ("loss", "took 12 s loss: 0.31"),
        ("loss", "12:30:01 INFO loss=0.31"),
        ("loss", "loss: tensor(0.3100, grad_fn=<MeanBackward0>)"),
        ("loss", "{'acc': np.float64(0.9), 'loss': np.float64(0.31)}"),
        ("loss", '{"loss": 0.31, "folds": [{"loss": 0.5}, {"loss": 0.6}]}'),
        ("loss", "\x1b[1mloss\x1b[0m: \x1b[1;36m0.31\x1b[0m"),
        ("val.loss", '{"val": {"n": [3], "loss": 0.31}, "train": {"loss": 0.1}}'),
        ("val.loss", '{\n  "val": {\n    "loss": 0.31\n  },\n  "loss": 0.1\n}'),
        ("val loss", "train loss: 0.5 val loss: 0.31"),
        ("val_loss", "train loss: 0.5 val loss: 0.31"),
        ("eval/loss", "wandb:  eval/loss 0.31"),
        ("top 1", "top 1: 0.31 top 5: 0.6"),
        ("latency", "latency=0.31ms"),
        ("损失", "损失: 0.31"),
        # Keras
        ("val_loss", "\x08\x08\r9/9 \x1b[32m━━━\x1b[0m 1s 5ms/step - loss: 0.2 - val_loss: 0.3100"),
        ("loss", "9/9 [=====] - 0s 2ms/step - loss: 0.3100 - acc: 0.9 - val_loss: 0.5"),
        # Lightning
        ("val_loss", "Epoch 2: 100%|██| 9/9 [00:01<00:00, 8.1it/s, v_num=0, val_loss=0.310]"),
        ("test_loss", "│     test_acc     │    0.91    │\n│     test_loss    │    0.31    │\n└──┘"),
        ("test_loss", "     test_acc        0.91\n     test_loss       0.31\n─────────"),
        # Hugging Face's trainer
        ("eval_loss", "{'eval_loss': 0.31, 'eval_runtime': 1.2, 'epoch': 3.0}\n{'train_loss': 1}"),
        ("eval_loss", "{'eval_loss': '0.31', 'epoch': '3'}"),
        (
            "eval_loss",
            "***** eval metrics *****\n  eval_loss    =   0.31\n  eval_runtime = 0:00:01.2",
        ),
    ],
)
def test_a_named_metric_is_read_from_the_last_line_that_gives_it(name, line):
    output = f"{name}: 9\n{line}\nDone in 35.2 s\n"
    assert read(output, name).metrics == {name: 0.31}
    assert read(output, name, piece=1).metrics == {name: 0.31}
    assert read("", name, stderr=output).metrics == {name: 0.31}


@pytest.mark.parametrize(
    "output", ["RMSE: 0.31", "Average rmse: 0.31, train rmse: 0.2", '{"metrics": {"rmse": 0.31}}']
)
def test_with_no_exact_name_the_only_similar_one_is_taken(output):
    assert read(output, "rmse").metrics == {"rmse": 0.31}


@pytest.mark.parametrize(
    "output",
    [
        *["val_loss: 1", "val loss: 1", "eval/loss: 1", "loss_scale: 1", '{"val": {"loss": 1}}'],
        *["box loss: 1, class loss: 2", "loss: 9\nloss: 0,31", "loss: 9\nloss: 3/10"],
        *["loss: 1.5k", "loss: 1,234.5", "loss: [0.3, 0.4]", "loss: 00:01"],
        *["loss: 1min 30s", "loss: 1 h 30 min"],
    ],
)
def test_a_named_metric_is_missing_rather_than_wrong(output):
    assert read(f"{output}\nseed: 1", "loss").metrics == {}


@pytest.mark.parametrize("value", ["nan", "NaN", "None", "null"])
def test_a_last_value_that_is_no_number_hides_earlier_ones(value):
    assert math.isnan(read(f"loss: 1\nloss: {value} acc: 1", "loss").metrics["loss"])


def test_a_progress_bar_that_ends_late_is_older_than_what_was_printed_meanwhile():
    scanner = OutputScanner(["loss"])
    scanner.feed(b"\r3/3 [loss=0.5]", False)
    scanner.feed(b"loss: 0.31\n", True)
    scanner.feed(b"\n", False)
    assert scanner.finish()["named"] == {"loss": 0.31}


@pytest.mark.parametrize(
    ("sample", "metrics"),
    [
        ("sklearn-mlp", {"loss": 0.55011559, "Validation_score": 0.906977}),
        ("sklearn-sgd", {"Avg._loss": 1.984811, "Objective": 2.541285}),
        ("sklearn-report", {"accuracy": 0.965}),
        ("xgboost-train", {"train-rmse": 0.1786, "eval-rmse": 0.27104, "eval-error@0.7": 0.11189}),
        ("xgboost-fit", {"validation_0-logloss": 0.23486, "validation_1-logloss": 0.26974}),
        ("xgboost-cv", {"train-rmse": 0.17624, "test-rmse": 0.26138}),
        ("lightgbm-train", {"valid_1_auc": 0.994444, "training_binary_logloss": 0.0399827}),
        ("lightgbm-cv", {"valid_binary_logloss": 0.532579}),
        ("tqdm", {"loss": 0.333, "val_loss": 6.67e-6}),
    ],
)
def test_real_output(sample, metrics):
    output = (Path(__file__).parent / "outputs" / f"{sample}.txt").read_bytes().decode()
    unnamed = read(output)
    assert unnamed.scores == ()
    assert metrics.items() <= unnamed.candidates.items()
    assert read(output, *metrics).metrics == read_stored(output, list(metrics))[0] == metrics


def test_a_name_may_be_written_as_it_is_printed():
    output = "[5]\ttraining's auc: 0.99\tvalid_1's auc: 0.9"
    outcome = read(output, "valid_1's auc")
    assert outcome.metrics == {"valid_1's auc": 0.9}
    assert outcome.candidates == {"training_auc": 0.99}


def test_junk_is_bounded_and_never_crowds_out_a_usual_name():
    junk = "".join(f"file_{number}: 1\n" for number in range(150))
    candidates = read(f"val_loss: 0.31\n{junk}").candidates
    assert len(candidates) == limits.PRINTED_METRICS
    assert candidates["val_loss"] == 0.31


@pytest.mark.parametrize("filler", ["x" * 999 + "\n", "x" * 1000], ids=["lines", "one line"])
def test_a_flood_hides_no_named_metric_and_leaves_no_stale_one(filler):
    flood = (filler * 64).encode()
    scanner = OutputScanner(["loss", "val acc"])
    tracemalloc.start()
    for text in b"loss: 9 memory: 1\n", b"\nloss: 0.31 val acc: 0.9\nmemory: 2\n", b"":
        scanner.feed(text, True)
        for _ in range(40):
            scanner.feed(flood, True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    scanner.feed(b"\nerror: 0.5\n", True)
    outcome = printed_outcome(scanner.finish(), 0, "")
    assert peak < 2 << 20
    assert outcome.metrics == {"loss": 0.31, "val acc": 0.9}
    assert (outcome.scores, outcome.candidates) == ((), {"error": 0.5})


def test_the_cut_first_line_of_a_stored_output_is_not_read():
    output = ("val_loss: 0.5\n" + "." * (limits.OUTPUT_CHARACTERS - 10))[4:]
    assert read_stored(output, ["loss"]) == ({}, {})


@quick
@given(finite, finite)
def test_floats_are_exact(train, validation):
    assert scores(f"R2: {train}") == (train,)
    for line in f"{train} {validation}", f"val={validation} train={train}", [train, validation]:
        assert scores(str(line)) == (train, validation)
    for line in f"a {train} b {validation}", {"a": train, "b": validation}:
        assert read(str(line), "a", "b").metrics == {"a": train, "b": validation}


@quick
@given(
    st.text("0123456789.,+-eEd:= [](){}'\"naif٣\n\r", max_size=40),
    st.text("ae. _(%'*#1", min_size=1, max_size=4),
    st.integers(1, 9),
)
def test_any_text_reads_the_same_however_it_is_cut(text, name, piece):
    assert repr(read(text, name, piece=piece)) == repr(read(text, name))
