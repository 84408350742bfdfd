"""Which printed lines are reports, and which reports are stored."""

import numpy as np
import pytest

from gatui.executors.runner.printed_reports import PrintedReports
from gatui.executors.runner.progress import ThinnedReports

BAR = "\r{0}0%|###| {0}/10 [00:01<00:02, 3.1it/s, loss={1}]"
CASES = {
    "counted": ("loss: 3\nsaving\nloss: 2\r\nloss 1", [(1, 3), (2, 2), (3, 1)]),
    "epochs": ("Epoch 0: loss=3\nepoch=5 step 90 loss=2\nloss: 2", [(0, 3), (5, 2), (5, 2)]),
    "steps": ("step 100 loss 0.5\niter: 200, loss: 0.4\n", [(100, 0.5), (200, 0.4)]),
    "a setting is no heading": ("epoch: 10\nloss: 3\nloss: 2\n", [(1, 3), (2, 2)]),
    "keras": (
        "Epoch 1/9\n\r1/2 - 5ms/step - loss: 4\b\b\r2/2 - 5ms/step - loss: 3 - val_loss: 9\n"
        "Epoch 2/9\n\r1/2 - 5ms/step - loss: 2\b\b\r2/2 - 5ms/step - loss: 1 - val_loss: 9\n",
        [(1, 3), (2, 1)],
    ),
    "lightning": (
        "\rEpoch 0:  50%|#| 1/2 [00:01, loss=4]\rEpoch 0: 100%|#| 2/2 [00:02, loss=3]"
        "\rEpoch 1:  50%|#| 1/2 [00:01, loss=2]\rEpoch 1: 100%|#| 2/2 [00:02, loss=1]\n",
        [(0, 3), (1, 1)],
    ),
    "trainer": ("{'loss': 0.7, 'learning_rate': 1e-05, 'epoch': 0.5}\n", [(0.5, 0.7)]),
    "booster": ("[0]\tloss:0.6\n[10]\tloss:0.5\n", [(0, 0.6), (10, 0.5)]),
    "tqdm": (BAR.format(1, 5) + BAR.format(1, 4) + BAR.format(2, 3), [(1, 4), (2, 3)]),
    "a rewritten line": ("".join(f"\rloss: {n}" for n in range(500)) + "\n", [(1, 499)]),
    "other metrics": ("train loss: 9\nloss: 3\nbest loss: 1\nLoss: 7\n", [(1, 3)]),
}


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
@pytest.mark.parametrize(("output", "expected"), CASES.values(), ids=CASES)
def test_printed_lines(output, expected, size):
    found = []
    reports = PrintedReports(
        ["loss"], {}, lambda step, metrics: found.append((step, metrics["loss"]))
    )
    data = output.encode()
    for start in range(0, len(data), size):
        reports.feed(data[start : start + size], True)
    reports.finish()
    assert found == expected


def test_many_reports_are_thinned_evenly_and_the_rare_ones_stay():
    reports = ThinnedReports()
    for step in range(1, 200_002):
        reports.add((step, {"loss": 0.0}))
        if step % 1000 == 0:
            reports.add((step, {"accuracy": 0.0}))
    kept = reports.take(is_last=True)
    steps = [step for step, metrics in kept if "loss" in metrics]
    assert steps[:500] == list(range(1, 501))
    assert steps[-1] == 200_001
    assert len(steps) < 3000
    assert (np.diff(steps) <= np.array(steps[1:]) / 250 + 1).all()
    assert len(kept) - len(steps) == 200
