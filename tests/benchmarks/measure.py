"""What the benchmarks of our own overhead share: a scratch home, timers and tables."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.support.project import KEY, Project

# Run from a small process, since a child's peak memory starts at its parent's.
_METER = """
import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Cost:
    seconds: float
    cpu: float
    megabytes: float


@contextmanager
def scratch_project(kept=None):
    """In a temporary folder, unless one is given to be `kept`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(kept or folder).resolve()
        path.mkdir(parents=True, exist_ok=True)
        os.environ.update(
            GATUI_SESSIONS=str(path / "sessions"), XDG_STATE_HOME=str(path / "state"), GATUI_KEY=KEY
        )
        project = Project(path)
        try:
            yield project
        finally:
            project.close()


def cost_of(*command):
    meter = [sys.executable, "-c", _METER, *map(str, command)]
    seconds, cpu, peak = map(float, subprocess.check_output(meter).split())
    return Cost(seconds, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10))


def seconds_of(action, repeats=3):
    """The median."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return median(times)


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
