"""What a `trial.report` costs the evaluation, in a real run: python -m tests.benchmarks.reports"""

import os
import tempfile
import time

import numpy as np

import gatui

REPORTS = 20_000


def score(p, trial):
    seconds = np.empty(REPORTS)
    cpu = time.process_time()
    for step in range(REPORTS):
        began = time.perf_counter()
        trial.report(step, loss=1 / (1 + step), accuracy=0.5)
        seconds[step] = time.perf_counter() - began
    return {
        "loss": 0.0,
        "mean": seconds.mean(),
        "median": np.median(seconds),
        "99th percentile": np.quantile(seconds, 0.99),
        "own CPU": (time.process_time() - cpu) / REPORTS,
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"GATUI_SESSIONS": folder, "XDG_STATE_HOME": f"{folder}/state"}
        space = {"x": {"low": 0, "high": 1}}
        result = gatui.minimize(score, space, 1, metrics={"loss": "min"})
        stored = len(result.session.history.curve(result.best.id))
    print(f"{REPORTS:,} reports, of which {stored:,} are stored")
    for name, seconds in result.metrics.items():
        if name != "loss":
            print(f"{name:<16}{1000 * seconds:.3f} ms")


if __name__ == "__main__":
    main()
