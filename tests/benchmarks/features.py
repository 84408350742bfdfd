"""Each feature's time, through each interface: python -m tests.benchmarks.features [SIZE]...

A size is EVALUATIONSxGENES. Sessions have a population of 30 and branch every 3rd generation, so
100,000 evaluations make 3,334 generations on over a thousand branches.
"""

import os
import sys
import time
from statistics import median

from gatui.report import write_report
from gatui.session import Session
from tests.benchmarks.measure import cost_of, print_table, scratch_project, seconds_of
from tests.benchmarks.screen import ESC, answer_times, attached
from tests.support.big import big_session
from tests.support.project import GATUI, reaches

SIZES = ["1000x11", "100000x11", "1000000x11", "1000x200", "100000x200"]
#: Each is timed by its slowest key, at the first use.
SCREEN_KEYS = {
    "moving": "jjjGb",
    "listing all evaluations": "\t" * 4,
    "details, settings, submit": f"\r{ESC}e{ESC}s{ESC}",
    "history": f"hG{ESC}",
    "plots and front": f"p{ESC}f{ESC}",
}


def on_the_screen(session):
    with attached(session, (80, 24)) as (terminal, (first_paint, _)):
        terminal.read_for(1)
        figures = {"screen: first paint": f"{first_paint:.2f}"}
        for feature, keys in SCREEN_KEYS.items():
            slowest = max(answer_times(terminal, key)[1] for key in keys)
            figures[f"screen: {feature}"] = f"{slowest / 1000:.3f}"
    return figures


def measure(project, name, evaluations, genes):
    session = big_session(name, project.path, evaluations, genes, rollback_every=3)
    vector = project.write("vector.txt", str([0.5] * genes))
    figures = {}

    def both(feature, arguments, in_python, repeats=3):
        costs = [cost_of(GATUI, *arguments) for _ in range(repeats)]
        by_command = median(cost.seconds for cost in costs)
        text = (
            f"{by_command:.2f} / {seconds_of(lambda: in_python(Session.open(name)), repeats):.3f}"
        )
        figures[feature] = text + (f" ({costs[0].megabytes:.0f} MB)" if repeats == 1 else "")

    def steering(where):
        both(f"status, {where}", ["status", name], Session.status)
        both(
            f"set train_factor and re-rank, {where}",
            ["set", name, "fitness.train_factor=1"],
            lambda s: s.set({"fitness.train_factor": 0.5}),
        )
        both(f"rollback, {where}", ["rollback", name, "--id", 20], lambda s: s.rollback(id=25))
        both(
            f"inject, {where}",
            ["inject", name, project.path / vector],
            lambda s: s.inject([0.25] * genes),
        )
        both(f"submit, {where}", ["submit", name, "--best", "-y"], Session.submit)

    figures |= on_the_screen(session)
    steering("no worker")
    session.pause()
    by_command = cost_of(GATUI, "step", name).seconds
    reaches(session, "paused")
    session.stop(), session.wait()
    figures["resume"] = f"{by_command:.2f} / {seconds_of(session.step, 1):.3f}"
    reaches(session, "paused")
    began = time.perf_counter()
    session.step(20)
    reaches(session, "paused")
    figures["a generation of 30"] = f"- / {(time.perf_counter() - began) / 20:.3f}"
    both("ls, live", ["ls"], Session.status)
    steering("live")
    session.stop(), session.wait()

    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        both("log", ["log", name], lambda s: list(s.history.events()))
        both(
            "export the top 10", ["export", name, "--top", 10], lambda s: s.export(nowhere, top=10)
        )
        both(
            "report",
            ["report", name, "-o", "-"],
            lambda s: write_report(s, nowhere),
            1,
        )
        for format in ("json", "csv"):
            arguments = ["export", name, "--format", format, "-o", project.path / f"out.{format}"]
            both(
                f"export {format}", arguments, lambda s, format=format: s.export(nowhere, format), 1
            )
    return figures


def main():
    columns = {}
    for size in sys.argv[1:] or SIZES:
        evaluations, genes = map(int, size.split("x"))
        with scratch_project() as project:
            columns[f"{evaluations:,} × {genes}"] = measure(project, "s", evaluations, genes)
    features = dict.fromkeys(feature for column in columns.values() for feature in column)
    print_table(
        ["seconds: command / Python", *columns],
        [[f, *(column.get(f, "-") for column in columns.values())] for f in features],
    )


if __name__ == "__main__":
    main()
