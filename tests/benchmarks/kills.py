"""SIGKILLs at random moments, with 4 workers: python -m tests.benchmarks.kills [KILLS]

Half of them hit a run on a Python function, and half a run against a server with a daily limit.
Each run ends at a total, and is then compared with an unbroken run of the same seed.
"""

import random
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.benchmarks.measure import print_table, scratch_project
from tests.support import faulty_server as faulty
from tests.support.project import GATUI, eventually, is_gone, populations, work

MODEL = """
import random, time

def score(x):
    with open("calls.txt", "a") as file:
        file.write(repr(x.tolist()) + "\\n")
    time.sleep(random.random() * 0.03)
    return float(x @ x)
"""
CALLS_A_KILL = 12


def scored(session):
    return {row.id: (row.values, row.fitness) for row in session.history.evaluations()}


def kill_at_random(project, session, rng):
    """Returns the results seen just before the kill, and how many processes outlived it."""
    size = session.folder.history.stat().st_size
    worker = project.start(GATUI, "resume", session.name, "--headless")
    if rng.random() < 0.1:
        time.sleep(rng.random() * 0.5)  # while it starts
    else:
        eventually(
            lambda: session.folder.history.stat().st_size > size + 600 or worker.poll() is not None
        )
        time.sleep(rng.random() * 0.08)
    family = []
    with suppress(psutil.NoSuchProcess):
        family = [child.pid for child in psutil.Process(worker.pid).children(recursive=True)]
    seen = scored(session)
    alive = worker.poll() is None
    worker.kill()
    worker.communicate()
    with suppress(AssertionError):
        eventually(lambda: all(map(is_gone, family)), patience=5)
    return alive, seen, sum(not is_gone(pid) for pid in family)


def trial(project, name, objective, calls_made, kills, rng):
    settings = {"objective": objective | {"workers": 4}, "search": {"population": 10}}
    session = project.session(name, **settings)
    in_flight, lost, left, over, killed = Counter(), 0, 0, 0, 0
    while killed < kills:
        # Both limits stay close ahead, so that kills also land where they are reached.
        used, more = session.status().budget, rng.randint(CALLS_A_KILL, 4 * CALLS_A_KILL)
        limit = used.used_total + more
        session.set({"budget.total": limit, "budget.per_day": used.used_today + more + 1})
        starts = len(session.db.table("workers"))
        alive, seen, survivors = kill_at_random(project, session, rng)
        state, now = session.history.state, scored(session)
        if len(session.db.table("workers")) > starts:
            in_flight.update(repr(state.evaluations.values(e)) for e in state.course.running)
        killed += alive
        lost += sum(now.get(evaluation) != result for evaluation, result in seen.items())
        left += survivors
        over += len(calls_made()) > min(limit, state.course.spent)
    session.set(
        {"budget.per_day": None, "budget.total": None, "search.generations": state.next_generation}
    )
    work(session)
    repeats = Counter(calls_made()) - Counter(set(calls_made()))
    unsent = session.status().budget.used_today - len(calls_made())
    unbroken = project.session(f"{name}-unbroken", **settings)
    unbroken.set({"search.generations": session.status().generation})
    work(unbroken)
    same = populations(session) == populations(unbroken)
    unexplained = (repeats - in_flight).total()
    return {
        "objective": name,
        "kills": killed,
        "results": len(scored(session)),
        "results lost": lost,
        "limits exceeded": over,
        "calls repeated": repeats.total(),
        "of those, not in flight": unexplained,
        "counted, not sent": unsent,
        "processes left": left,
        "same generations": same,
    }


def main():
    kills, rng = int(sys.argv[1]) if sys.argv[1:] else 200, random.Random(1)
    with scratch_project() as project, faulty.FaultyServer() as server:
        server.default = lambda call: faulty.slow(random.random() * 0.03)(call)
        project.write("noting.py", MODEL)
        # A kill can fall between a request's headers and its body, which leaves no vector.
        objectives = {
            "function": ({"python": "noting.py:score"}, lambda: project.calls),
            "server": (
                {"url": server.url},
                lambda: [repr(c.vector) for c in server.calls if c.vector],
            ),
        }
        rows = [trial(project, name, *rest, kills // 2, rng) for name, rest in objectives.items()]
    print_table(rows[0], [row.values() for row in rows])
    faults = ("results lost", "limits exceeded", "of those, not in flight", "processes left")
    assert all(row["same generations"] and not any(map(row.get, faults)) for row in rows)


if __name__ == "__main__":
    main()
