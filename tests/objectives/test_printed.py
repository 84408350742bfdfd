import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatui.objectives.printed import read_scores

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
finite = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize(
    "line",
    [
        *["0.31", "+.31", "3.1E-01", "3.1D-01", "[0.31]", "[1] 0.31", "np.float64(0.31)"],
        *["RMSE: 0.31", "R2: 0.31", "R^2 = 0.31", "f1=0.31", "top-5: 0.31", "recall@10 0.31"],
        *["RMSE 0.31", "The score is 0.31.", "error: 0.31 mm", "accuracy: 0.31%", "Fold 3: 0.31"],
        *['{"loss": 0.31}', "\x1b[32mloss: 0.31\x1b[0m", "10%\r0.31\r", "inference: 0.31"],
        "2027-01-02 12:30:01,123 INFO RMSE: 0.31",
    ],
)
def test_one_score(line):
    assert read_scores(f"epoch 1\n{line}\n \n") == (0.31,)


@pytest.mark.parametrize(
    "line",
    [
        *["1 -2", "1.0,-2.0", "1, -2", "[1,-2]", "(1, −2)", "1\t-2", "1;-2", "errors: 1 -2"],
        *["train=1 val=-2", "Validation: -2, Train: 1", "loss: 1 - val_loss: -2"],
        *['{"train": 1, "validation": -2}', "train R2: 1 | test R2: -2", "train/val: 1 -2"],
        *["(np.float64(1.0), np.float64(-2.0))", "train 1 val -2", "train: 1 val: –2"],
    ],
)
def test_a_pair(line):
    assert read_scores(line) == (1, -2)


@pytest.mark.parametrize(
    "line",
    [
        *["", "done", "0,31", "RMSE: 1,234.5", "1 2 3", "0.31 ± 0.02", "0.31 (0.02)", "3/10"],
        *["epoch 10 loss 0.31", "epoch: 10", "Done in 12.3s", "Done in 12.3", "3 files written"],
        *["mse=1 mae=2", "val_loss=1 val_acc=2", "train_loss=1 train_acc=2", "val/train: 1 2"],
        *["saved model 3", "v1.2.3", "1.2.3", "1_000", "0x1f", "RMSE - 0.31", "p < 0.05", "1e"],
        *["12:30", "2027-01-02", "loss: 0.3 time: 12s", "1" * 2000, "Epoch 3 0.31"],
        *["train_loss: 0.2 val_acc: 0.9", "mean, std: 0.31, 0.02", "Elapsed time: 12.3 seconds"],
        *["Warning: 3 samples were dropped", "Finished: 0 errors", "Saved: 1 file", "Done 100%"],
        *["loss: 1.5 k", "size: 3 million", "loss=0.31 epoch=3"],
    ],
)
def test_no_guess(line):
    with pytest.raises(ValueError, match=r"printed nothing|not clearly"):
        read_scores(line)


def test_nan_is_read_so_that_it_can_be_named():
    assert math.isnan(read_scores("loss: NaN")[0])


@quick
@given(finite, finite)
def test_floats_are_exact(train, validation):
    assert read_scores(f"R2: {train}") == (train,)
    for line in f"{train} {validation}", f"val={validation} train={train}", [train, validation]:
        assert read_scores(str(line)) == (train, validation)


@quick
@given(st.text("0123456789.,+-eEd:= [](){}naif٣\n", max_size=20))
def test_any_text_gives_scores_or_a_reason(text):
    with contextlib.suppress(ValueError):
        assert len(read_scores(text)) in (1, 2)
