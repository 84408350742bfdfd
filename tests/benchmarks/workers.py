"""The worker's own cost, and what more workers bring.

python -m tests.benchmarks.workers [cost] [busy] [scaling] [--place local|Dask] [--seconds S]
"""

import argparse
import functools
import sysconfig
import time
from pathlib import Path

import psutil
from distributed import Client

from gatui.practice import replica
from tests.benchmarks.measure import print_table, scratch_project
from tests.support.big import MODEL as INSTANT
from tests.support.project import GATUI, eventually, free_port, reaches

SLEEPING = """
import math, random, time

def steady(x):
    time.sleep(1)
    return float(x @ x)

def uneven(values):
    seconds = random.Random(repr(list(values))).uniform(0.2, 2)
    with open("sleeps.txt", "a") as file:
        file.write(f"{time.time()} {seconds}\\n")
    time.sleep(seconds)
    # Curved and rippled, so that the search has models to fit for as long as it is measured.
    x = [len(value) if isinstance(value, str) else value for value in values]
    valley = sum((b - a * a / 4) ** 2 + (a - 1) ** 2 for a, b in zip(x, x[1:]))
    return float(valley + sum(math.sin(3 * a) for a in x))
"""
SPACE = {"size": 11, "low": -10, "high": 10, "start": replica.START}
SPACES = {
    "real": {"size": 6, "low": -5, "high": 5},
    "mixed": {
        "params": {
            "rate": {"low": 1e-3, "high": 10, "log": True},
            "momentum": {"low": 0, "high": 1},
            "depth": {"low": 1, "high": 12, "int": True},
            "leaves": [2, 4, 8, 16],
            "kernel": ["rbf", "poly", "linear"],
            "decay": {"low": 1e-3, "high": 10, "log": True},
        }
    },
}
SEARCHES = {
    "auto": {"strategy": "auto"},
    "auto, not asynchronous": {"strategy": "auto", "asynchronous": False},
    "sbx, 32 a generation": {"strategy": "sbx", "population": 32},
}
PARTS = ("cost", "busy", "scaling")
PLACES = ("local", "Dask")
WORKERS = 8
DASK = Path(sysconfig.get_path("scripts"), "dask")


def warmed_up(session):
    """The worker's process, after a first generation has started its evaluators."""
    session.step()
    return psutil.Process(reaches(session, "paused").pid)


def cpu_of(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def own_cost(project, name, objective):
    session = project.session(name, objective=objective, space=SPACE, search={"population": 30})
    worker = warmed_up(session)
    family = [worker, *worker.children(recursive=True)]
    before, calls = cpu_of(family), session.status().evaluations
    session.step(100)
    time.sleep(0.1)
    session.wait(until=lambda status: status.state == "paused")
    each = (cpu_of(family) - before) / (session.status().evaluations - calls)
    megabytes = worker.memory_info().rss / 2**20
    session.stop()
    session.wait()
    return [name, f"{each * 1e3:.2f} ms", f"{megabytes:.0f} MB"]


def pace(project, place, workers, population, generations):
    """Evaluations a second."""
    objective = {"python": "sleeping.py:steady", "workers": workers} | where(project, place)
    search = {"population": population}
    session = project.session(f"{place}-{workers}", objective=objective, search=search)
    warmed_up(session)
    first = session.status().evaluations
    began = time.time()
    session.step(generations)
    status = session.wait(until=lambda status: status.state == "paused")
    seconds = session.history.state.control.phase.at - began
    session.stop()
    session.wait()
    return (status.evaluations - first) / seconds


def busy_share(project, place, space, search, seconds):
    """The share of the workers' time that is spent inside the function, by its own clock."""
    sleeps_file = project.path / project.write("sleeps.txt", "")

    def sleeps():
        return [tuple(map(float, line.split())) for line in sleeps_file.read_text().splitlines()]

    objective = {"python": "sleeping.py:uneven", "workers": WORKERS} | where(project, place)
    session = project.session("busy", objective=objective, space=space, search=search)
    session.resume()
    # The evaluators' start is left out.
    eventually(lambda: len(sleeps()) >= WORKERS)
    start = time.time()
    time.sleep(seconds)
    end = time.time()
    status = session.status()
    assert (status.state, status.failed) == ("running", 0), status.reason
    session.stop(kill=True)
    session.wait()
    session.remove()
    busy = sum(max(0, min(end, began + length) - max(start, began)) for began, length in sleeps())
    return busy / (WORKERS * (end - start))


def where(project, place):
    return {"scheduler": cluster_of(project)} if place == "Dask" else {}


@functools.cache
def cluster_of(project):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    quiet = ["--host", "127.0.0.1", "--no-dashboard"]
    project.start(DASK, "scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0", *quiet)
    for _ in range(2):
        project.start(
            DASK,
            "worker",
            address,
            "--nthreads",
            4,
            "--no-nanny",
            "--dashboard-address",
            "127.0.0.1:0",
            *quiet,
        )
    with Client(address, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
    return address


def print_cost(project):
    project.write("instant.py", INSTANT)
    server = project.start(GATUI, "serve", "--port", 0, "--per-day", 10**6)
    url = next(word for word in server.stdout.readline().split() if "http" in word).rstrip(".")
    print_table(
        ["objective", "our CPU for an evaluation", "worker's memory"],
        [
            own_cost(project, "server", {"url": url}),
            own_cost(project, "function", {"python": "instant.py:score"}),
        ],
    )


def print_busy(project, places, seconds):
    cases = [(place, space) for place in places for space in SPACES]
    rows = []
    for name, search in SEARCHES.items():
        # A genetic algorithm's waits depend on neither the space nor the place.
        measured = cases if search["strategy"] == "auto" else cases[:1]
        shares = [
            busy_share(project, place, SPACES[space], search, seconds) for place, space in measured
        ]
        blanks = [""] * (len(cases) - len(measured))
        rows.append([name, *(f"{share:.1%}" for share in shares), *blanks])
    print_table([f"busy share of {WORKERS} workers", *map(", ".join, cases)], rows)


def print_scaling(project, places):
    rows = []
    for place in places:
        one = pace(project, place, workers=1, population=4, generations=2)
        eight = pace(project, place, workers=8, population=32, generations=3)
        rows.append([place, f"{one:.2f}", f"{eight:.2f}", f"{eight / one:.2f}"])
    print_table(["evaluations of 1 s, a second", "1 worker", "8 workers", "ratio"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--place", choices=PLACES, help="both by default")
    parser.add_argument("--seconds", type=float, default=20, help="for each busy share")
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    places = [arguments.place] if arguments.place else PLACES
    with scratch_project() as project:
        project.write("sleeping.py", SLEEPING)
        if "cost" in parts:
            print_cost(project)
        if "busy" in parts:
            print_busy(project, places, arguments.seconds)
        if "scaling" in parts:
            print_scaling(project, places)


if __name__ == "__main__":
    main()
