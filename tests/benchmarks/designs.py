"""Problems with limits, in the unit box. Most are pymoo's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pymoo.problems import get_problem

#: An equality becomes a band of this half width, as in the CEC 2006 suite.
BAND = 1e-4


@dataclass(frozen=True)
class Design:
    """`evaluate` returns the cost, and an array of metrics that must be at most 0."""

    size: int
    evaluate: Callable
    optimum: float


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


FORMULAS = {
    "spring": from_formulas(spring, [0.05, 0.25, 2], [2, 1.3, 15], 0.012665),
    "welded_beam": from_formulas(welded_beam, [0.125, 0.1, 0.1, 0.1], [2, 10, 10, 2], 1.724852),
}
SETS = {
    "nine": ["g1", "g4", "g6", "g7", "g8", "g9", "g10", "g24", "pressure_vessel"],
    "tuning": ["g5", "g11", "g12", "g16", "g18", "spring"],
    "unseen": ["g3", "g13", "g15", "g19", "cantilevered_beam", "welded_beam"],
}


def design(name):
    return FORMULAS[name] if name in FORMULAS else from_pymoo(name)
