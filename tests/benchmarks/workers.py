"""The worker's own cost, and what more workers bring: python -m tests.benchmarks.workers"""

import sysconfig
import time
from pathlib import Path

import psutil
from distributed import Client

from gatui.practice import replica
from tests.benchmarks.measure import print_table, scratch_project
from tests.support.big import MODEL as INSTANT
from tests.support.project import GATUI, free_port, reaches

SLEEPING = """
import time

def steady(x):
    time.sleep(1)
    return float(x @ x)

def uneven(x):
    time.sleep(0.2 + 1.8 * (abs(x[0]) * 1e6 % 1))  # evenly from 0.2 to 2 s
    return float(x @ x)
"""
SPACE = {"size": 11, "low": -10, "high": 10, "start": replica.START}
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
    session.stop(), session.wait()
    return [name, f"{each * 1e3:.2f} ms", f"{megabytes:.0f} MB"]


def pace(project, name, function, workers, search, generations, **objective):
    """Evaluations a second, and the share of the workers' time that they stood idle."""
    objective |= {"python": f"sleeping.py:{function}", "workers": workers}
    session = project.session(name, objective=objective, search=search)
    warmed_up(session)
    first, began = session.status().evaluations, time.time()
    session.step(generations)
    session.wait(until=lambda status: status.state == "paused")
    seconds = session.history.state.course.phase.at - began
    rows = list(session.history.evaluations())[first:]
    session.stop(), session.wait()
    return len(rows) / seconds, 1 - sum(row.seconds for row in rows) / (workers * seconds)


def start_cluster(project):
    port = free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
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


def main():
    with scratch_project() as project:
        project.write("instant.py", INSTANT)
        project.write("sleeping.py", SLEEPING)
        server = project.start(GATUI, "serve", "--port", 0, "--per-day", 10**6)
        url = next(word for word in server.stdout.readline().split() if "http" in word).rstrip(".")
        print_table(
            ["objective", "our CPU for an evaluation", "worker's memory"],
            [
                own_cost(project, "server", {"url": url}),
                own_cost(project, "function", {"python": "instant.py:score"}),
            ],
        )
        rows = []
        for name, search in (("sbx", {"population": 32}), ("auto", {"strategy": "auto"})):
            _, idle = pace(
                project, f"uneven-{name}", "uneven", 8, search, 3 if name == "sbx" else 8
            )
            rows.append([name, f"{idle:.0%}"])
        print_table(["strategy", "idle share of 8 workers, at 0.2 to 2 s"], rows)
        rows = []
        for place in ("local", "Dask"):
            where = {"scheduler": start_cluster(project)} if place == "Dask" else {}
            one, _ = pace(project, f"{place}-1", "steady", 1, {"population": 4}, 2, **where)
            eight, _ = pace(project, f"{place}-8", "steady", 8, {"population": 32}, 3, **where)
            rows.append([place, f"{one:.2f}", f"{eight:.2f}", f"{eight / one:.2f}"])
        print_table(["evaluations of 1 s, a second", "1 worker", "8 workers", "ratio"], rows)


if __name__ == "__main__":
    main()
