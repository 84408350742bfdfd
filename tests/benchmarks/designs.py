"""Problems with limits, in the unit box. Most are pymoo's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from pymoo.problems import get_problem
from scipy.optimize import NonlinearConstraint, minimize

#: An equality becomes a band of this half width, as in the CEC 2006 suite.
BAND = 1e-4


@dataclass(frozen=True)
class Design:
    """`evaluate` returns the cost, and an array of metrics that must be at most 0."""

    size: int
    evaluate: Callable
    optimum: float
    #: For each gene that is a whole number: how many equal steps lead from 0 to 1.
    steps: dict[int, int] = field(default_factory=dict)


def from_pymoo(name):
    problem = get_problem(name)

    def evaluate(unit):
        x = problem.xl + np.clip(unit, 0, 1) * (problem.xu - problem.xl)
        with np.errstate(all="ignore"):
            cost, upper, equal = problem.evaluate(x, return_values_of=["F", "G", "H"])
        return float(cost[0]), np.r_[upper, equal - BAND, -equal - BAND]

    return Design(problem.n_var, evaluate, float(np.min(problem.pareto_front())))


def from_formulas(formulas, low, high, optimum):
    def evaluate(unit):
        cost, *limits = formulas(*(low + np.clip(unit, 0, 1) * np.subtract(high, low)))
        return float(cost), np.array(limits)

    return Design(len(low), evaluate, optimum)


def spring(wire, coil, turns):
    """The weight of a spring, with limits on deflection, shear stress, surge and width."""
    shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4))
    return (
        (turns + 2) * coil * wire**2,
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    )


def welded_beam(weld, length, height, width):
    """The cost of a welded beam, with limits on two stresses, deflection and buckling."""
    direct = 6000 / (2**0.5 * weld * length)
    radius = np.hypot(length, weld + height) / 2
    inertia = 2 * 2**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    torsion = 6000 * (14 + length / 2) * radius / inertia
    shear = np.sqrt(direct**2 + direct * torsion * length / radius + torsion**2)
    buckling = 4.013 * 30e6 * height * width**3 / (6 * 14**2) * (1 - height / 28 * 0.625**0.5)
    return (
        1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length),
        shear - 13600,
        504000 / (width * height**2) - 30000,
        weld - width,
        2.1952 / (width * height**3) - 0.25,
        6000 - buckling,
    )


def vessel(shell, head, radius, length):
    """The cost of a pressure vessel. Its plates come in sixteenths of an inch."""
    shell /= 16
    head /= 16
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return (
        material + shell**2 * (3.1661 * length + 19.84 * radius),
        0.0193 * radius - shell,
        0.00954 * radius - head,
        1296000 - np.pi * radius**2 * (length + 4 / 3 * radius),
    )


def wide(size=20, limits=40):
    """A convex problem whose limits differ in size by twelve orders of magnitude."""
    rng = np.random.default_rng(0)
    growth, bend = rng.standard_normal((2, limits, size)) / size**0.5
    sizes = 10 ** rng.uniform(-6, 6, limits)
    lowest = rng.uniform(-2, 2, size)

    def cost(x):
        return ((x - lowest) ** 2 + 0.05 * (x - lowest) ** 4).sum()

    def excess(x):
        return np.exp(growth @ x) + (bend @ x) ** 2 / 2 - 1.3

    within = NonlinearConstraint(excess, -np.inf, 0)
    optimum = minimize(cost, np.zeros(size), method="SLSQP", constraints=within).fun
    bound = np.full(size, 2.0)
    return from_formulas(lambda *x: (cost(x), *sizes * excess(x)), -bound, bound, optimum)


FORMULAS = {
    "wide": wide(),
    "vessel": from_formulas(vessel, [1, 1, 10, 10], [99, 99, 200, 200], 5885.3),
    "spring": from_formulas(spring, [0.05, 0.25, 2], [2, 1.3, 15], 0.012665),
    "welded_beam": from_formulas(welded_beam, [0.125, 0.1, 0.1, 0.1], [2, 10, 10, 2], 1.724852),
}
#: Steps that hold the optimum of the real problem leave it as it is.
MIXED = {
    "mixed_g1": ("g1", {0: 1, 3: 1, 6: 1, 9: 100, 10: 100, 11: 100}, -15.0),
    "mixed_g4": ("g4", {0: 24, 1: 12, 3: 18}, -30665.539),
    "mixed_spring": ("spring", {2: 13}, 0.012666),
    "mixed_vessel": ("vessel", {0: 98, 1: 98}, 6059.714),
}
SETS = {
    "mixed": list(MIXED),
    "nine": ["g1", "g4", "g6", "g7", "g8", "g9", "g10", "g24", "pressure_vessel"],
    "tuning": ["g5", "g11", "g12", "g16", "g18", "spring"],
    "unseen": ["g3", "g13", "g15", "g19", "cantilevered_beam", "welded_beam"],
}


def design(name):
    if name in MIXED:
        original, steps, optimum = MIXED[name]
        return replace(design(original), steps=steps, optimum=optimum)
    return FORMULAS[name] if name in FORMULAS else from_pymoo(name)
