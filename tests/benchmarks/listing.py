"""What `ls` and `status` cost with many sessions: python -m tests.benchmarks.listing"""

import os
import shutil
from statistics import median

from gatui.session import Session
from tests.benchmarks.measure import cost_of, print_table, scratch_project
from tests.support.project import GATUI, work

SESSIONS = 500
PROJECTS = 50


def costs():
    """The median CPU seconds of each command."""
    commands = (["ls"], ["ls", "--json"], ["status", "a"])
    return [f"{median(cost_of(GATUI, *line).cpu for _ in range(9)):.3f}" for line in commands]


def main():
    with scratch_project() as project:
        del os.environ["GATUI_SESSIONS"]
        os.chdir(project.path)
        space = {"size": 11, "low": -10, "high": 10}
        budget = {"total": 6, "per_day": 200}
        first = project.session(objective={"demo": True}, space=space, budget=budget)
        work(first)
        rows = [["1", *costs()]]
        for number in range(1, SESSIONS):
            path = project.path / f"project-{number % PROJECTS}" / "sessions" / f"s{number}"
            shutil.copytree(first.folder.path, path)
            Session.open(path).set({"budget.total": 5})  # so that it has a summary of its own
        rows.append([f"{SESSIONS}, in {PROJECTS} projects", *costs()])
    print_table(["sessions; CPU seconds of", "ls", "ls --json", "status"], rows)


if __name__ == "__main__":
    main()
