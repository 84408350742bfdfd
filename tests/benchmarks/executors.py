"""Our own CPU for an evaluation, and the speed-up of 8 workers, for each kind of executor."""

import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from distributed import LocalCluster

from gatui.executors import open_executor
from gatui.practice import replica
from gatui.settings import Objective

MODEL = "import time\ndef score(p):\n    if p.x:\n        time.sleep(p.x)\n    return 0\n"
SERVE = "from gatui.practice.server import *; s = PracticeServer(); print(s.url); s.serve_forever()"


def opened(names=("x",), **settings):
    return closing(open_executor(Objective(**settings), names, key="key", function=None))


def cpu():
    processes = psutil.Process().children(recursive=True)
    ours = [each for each in processes if ".supervisor " in " ".join(each.cmdline())]
    ours += [each for each in processes if ".evaluator " in " ".join(each.cmdline())]
    return time.process_time(), sum(sum(each.cpu_times()[:2]) for each in ours)


def overhead(label, executor, values, count=1000):
    assert executor.start(values, 30).result().scores
    before = cpu()
    for _ in range(count):
        assert executor.start(values, 30).result().scores
    worker, helpers = ((now - then) / count * 1e3 for now, then in zip(cpu(), before, strict=True))
    print(f"{label}: {worker:.2f} ms in this process, {helpers:.2f} ms in supervisor and evaluator")


def seconds_for(executor, durations, workers):
    began, running = time.monotonic(), set()
    for duration in durations:
        if len(running) == workers:
            running = wait(running, return_when=FIRST_COMPLETED).not_done
        running.add(executor.start([duration], None))
    assert all(future.result().scores for future in running)
    return time.monotonic() - began


def speed_up(label, executor):
    one = seconds_for(executor, [1] * 3, 1) / 3
    cold, warm = (seconds_for(executor, [1] * 64, 8) / 64 for _ in range(2))
    print(f"{label}: 8 workers give {one / cold:.2f}x with their start, then {one / warm:.2f}x")
    draw = random.Random(1)
    durations = [draw.uniform(0.1, 1) for _ in range(64)]
    idle = 1 - sum(durations) / (8 * seconds_for(executor, durations, 8))
    print(f"{label}: idle for {idle:.0%} of a generation of 64 that take 0.1 to 1 s")


@contextmanager
def practice_url():
    with subprocess.Popen([sys.executable, "-uc", SERVE], stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.kill()


def main():
    print(f"load average {os.getloadavg()[0]:.1f}")
    with practice_url() as url, opened(None, url=url) as executor:
        overhead("server", executor, list(replica.START))
    with opened(None, demo=True) as executor:
        overhead("demo, with its server", executor, list(replica.START))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.py").write_text(MODEL)
        with opened(command="echo {x}", directory=folder) as executor:
            overhead("command", executor, [0])
        model = {"python": "model.py:score", "directory": folder, "workers": 8}
        with opened(**model) as executor:
            overhead("function", executor, [0], 5000)
            speed_up("local", executor)
        with (
            LocalCluster(
                n_workers=2, threads_per_worker=4, dashboard_address="127.0.0.1:0"
            ) as dask,
            opened(**model, scheduler=dask.scheduler_address) as executor,
        ):
            speed_up("Dask", executor)


if __name__ == "__main__":
    main()
