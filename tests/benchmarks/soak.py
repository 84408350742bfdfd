"""A long run with the screen attached: python -m tests.benchmarks.soak [EVALUATIONS]"""

import os
import pty
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from tests.benchmarks.measure import print_table, scratch_project
from tests.support.big import MODEL
from tests.support.project import GATUI

PARTS = 5


def drain(terminal):
    with suppress(OSError):
        while os.read(terminal, 65536):
            pass


def main():
    total = int(sys.argv[1]) if sys.argv[1:] else 200_000
    with scratch_project() as project:
        project.write("instant.py", MODEL)
        session = project.session(
            objective={"python": "instant.py:score"},
            space={"size": 11, "low": -10, "high": 10},
            search={"population": 30},
        )
        session.resume()
        ours, theirs = pty.openpty()
        size = {"COLUMNS": "80", "LINES": "24", "TERM": "xterm-256color"}
        screen = subprocess.Popen(
            [GATUI, "attach", "a"],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | size,
        )
        threading.Thread(target=drain, args=(ours,), daemon=True).start()
        worker, viewer = psutil.Process(session.status().pid), psutil.Process(screen.pid)
        rows, done, then = [], 0, time.perf_counter()
        try:
            for part in range(1, PARTS + 1):
                mark = total * part // PARTS
                status = session.wait(until=lambda status, mark=mark: status.evaluations >= mark)
                assert status.state == "running" and screen.poll() is None
                now = time.perf_counter()
                rows.append([f"{mark:,}", f"{(status.evaluations - done) / (now - then):,.0f}"])
                for process in (worker, viewer):
                    rows[-1] += [f"{process.memory_info().rss / 2**20:.0f}", process.num_fds()]
                done, then = status.evaluations, now
        finally:
            screen.kill()
            session.stop(), session.wait()
    print_table(
        ["evaluations", "a second", "worker MB", "its files", "screen MB", "its files"], rows
    )


if __name__ == "__main__":
    main()
