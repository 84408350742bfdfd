"""The 24 BBOB functions: the share of 51 targets that each solver reaches within a budget."""

import argparse
import itertools

import cocoex
import numpy as np

from tests.benchmarks.plot import plot_curves
from tests.benchmarks.solvers import Problem, print_table, solve

TARGETS = np.logspace(2, -8, 51)
FUNCTIONS = range(1, 25)
#: Evaluations for each dimension.
BUDGETS = [10, 25, 50, 100]
SOLVERS = ["auto", "SLSQP", "COBYQA", "lq-CMA-ES", "CMA-ES", "TPE"]
#: TPE's cost grows with each trial, and it is far behind by then.
TPE_BUDGET = 25


def shares(solver, function, dimension, instance, options):
    """The share of targets reached after each evaluation."""
    bare = cocoex.BareProblem("bbob", function, dimension, instance)
    start = np.random.default_rng([function, dimension, instance]).uniform(-4, 4, dimension)
    budget = min(options.budget, TPE_BUDGET) if solver == "TPE" else options.budget
    problem = Problem(
        f"bbob{function}-{dimension}-{instance}{'-middle' * options.middle}",
        bare,
        0 * start if options.middle else start,
        bound=5,
        budget=budget * dimension,
        target=bare.best_value() + TARGETS[-1],
        first_step=2.0,
    )
    curve, _ = solve(solver, problem, instance, options.cache)
    curve = np.pad(curve, (0, problem.budget - len(curve)), mode="edge")
    return (curve[:, None] <= bare.best_value() + TARGETS).mean(axis=1)


def report(dimension, results, budget):
    """`results` maps a solver to its shares, by function and evaluation."""
    budgets = [b for b in BUDGETS if b <= budget]

    def row(label, result, part=1):
        share, counts = result.mean(axis=0), (b * dimension // part for b in budgets)
        return [label, *(f"{share[c - 1]:.3f}" if c <= len(share) else "" for c in counts)]

    rows = [row(solver, result) for solver, result in results.items()]
    if "auto" in results:
        rows.append(row("auto, with half the evaluations", results["auto"], part=2))
    print_table([f"{dimension} dimensions", *(f"{b} × d" for b in budgets)], rows)
    whole = {s: r[:, -1] for s, r in results.items() if r.shape[1] == budget * dimension}
    print_table(
        [f"{dimension} dimensions, {budget} × d", *whole],
        [[f"f{f}", *(f"{last[f - 1]:.2f}" for last in whole.values())] for f in FUNCTIONS],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solvers", nargs="+", default=SOLVERS)
    parser.add_argument("--dimensions", nargs="+", type=int, default=[5, 10])
    parser.add_argument("--instances", nargs="+", type=int, default=[4, 5, 6], help="tune on 1 2 3")
    parser.add_argument("--budget", type=int, choices=BUDGETS, default=BUDGETS[-1])
    parser.add_argument("--middle", action="store_true", help="start in the middle of the box")
    parser.add_argument("--cache", help="a folder that keeps the peers' runs")
    parser.add_argument("--plot", help="an image file to draw")
    options = parser.parse_args()
    panels = {}
    for dimension in options.dimensions:
        results = {}
        for solver in options.solvers:
            runs = itertools.product(options.instances, FUNCTIONS)
            curves = [shares(solver, f, dimension, instance, options) for instance, f in runs]
            results[solver] = np.reshape(curves, (len(options.instances), 24, -1)).mean(axis=0)
        report(dimension, results, options.budget)
        panels[f"BBOB, {dimension} dimensions"] = {s: r.mean(axis=0) for s, r in results.items()}
    if options.plot:
        plot_curves(options.plot, panels, "share of targets reached")


if __name__ == "__main__":
    main()
