"""SIGKILLs at random moments, with 4 workers: python -m tests.benchmarks.kills [KILLS]

They are shared among runs of sbx and of asynchronous auto, each on a Python function and against a
server with a daily limit. A run of sbx is then compared with an unbroken run of the same seed. An
asynchronous run depends on timing, so there is none to compare it with.
"""

import json
import math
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
import math, random, time

def score(x):
    with open("calls.txt", "a") as file:
        file.write(repr(x.tolist()) + "\\n")
    time.sleep(random.random() * 0.03)
    return float(x @ x + sum(math.sin(5 * gene) for gene in x))
"""
CALLS_A_KILL = 12
SPACE = {"size": 6, "low": -5, "high": 5}
SEARCHES = {"sbx": {"population": 10}, "auto": {"strategy": "auto"}}
FAULTS = ("results lost", "limits exceeded", "of those, not in flight", "processes left")


def rippled_errors(call):
    """No model fits them exactly, so auto does not finish before the kills do."""
    ripple = sum(1 + math.sin(5 * gene) for gene in call.vector or ())
    call.say(json.dumps([error + ripple for error in faulty.errors_of(call.vector or ())]))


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


def trial(project, name, settings, calls_made, kills, rng):
    session = project.session(name, **settings)
    in_flight = Counter()
    lost = left = over = killed = 0
    while killed < kills:
        # Both limits stay close ahead, so that kills also land where they are reached.
        used = session.status().budget
        more = rng.randint(CALLS_A_KILL, 4 * CALLS_A_KILL)
        limit = used.used_total + more
        session.set({"budget.total": limit, "budget.per_day": used.used_today + more + 1})
        starts = len(session.db.table("workers"))
        alive, seen, survivors = kill_at_random(project, session, rng)
        state = session.history.state
        now = scored(session)
        assert session.status().cause != "strategy", "the search has ended before the kills"
        if len(session.db.table("workers")) > starts:
            running = state.calls.running.values()
            in_flight.update(repr(state.vectors.values(call.id)) for call in running)
        killed += alive
        lost += sum(now.get(evaluation) != result for evaluation, result in seen.items())
        left += survivors
        over += len(calls_made()) > min(limit, state.calls.spent)
    session.set(
        {"budget.per_day": None, "budget.total": None, "search.generations": state.next_generation}
    )
    work(session)
    repeats = Counter(calls_made()) - Counter(set(calls_made()))
    return {
        "run": name.replace("-", ", "),
        "kills": killed,
        "results": len(scored(session)),
        "results lost": lost,
        "limits exceeded": over,
        "calls repeated": repeats.total(),
        "of those, not in flight": (repeats - in_flight).total(),
        "counted, not sent": session.status().budget.used_today - len(calls_made()),
        "processes left": left,
        "same generations": is_like_an_unbroken_run(project, session, settings),
    }


def is_like_an_unbroken_run(project, session, settings):
    if settings["search"].get("strategy") == "auto":
        return "-"
    unbroken = project.session(f"{session.name}-unbroken", **settings)
    unbroken.set({"search.generations": session.status().generation})
    work(unbroken)
    return populations(session) == populations(unbroken)


def trials(strategy, kills, rng):
    with scratch_project() as project, faulty.FaultyServer() as server:
        server.default = lambda call: faulty.slow(random.random() * 0.03, rippled_errors)(call)
        project.write("noting.py", MODEL)
        # A kill can fall between a request's headers and its body, which leaves no vector.
        objectives = {
            "function": ({"python": "noting.py:score"}, lambda: project.calls),
            "server": (
                {"url": server.url},
                lambda: [repr(c.vector) for c in server.calls if c.vector],
            ),
        }
        for name, (objective, calls_made) in objectives.items():
            settings = {
                "objective": objective | {"workers": 4},
                "space": SPACE,
                "search": SEARCHES[strategy],
            }
            yield trial(project, f"{strategy}-{name}", settings, calls_made, kills, rng)


def main():
    kills = int(sys.argv[1]) if sys.argv[1:] else 400
    rng = random.Random(1)
    rows = [row for strategy in SEARCHES for row in trials(strategy, kills // 4, rng)]
    print_table(rows[0], [row.values() for row in rows])
    assert all(row["same generations"] and not any(map(row.get, FAULTS)) for row in rows)


if __name__ == "__main__":
    main()
