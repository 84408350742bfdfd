"""Linear models that were overfit on a few rows, with a test set that no solver sees."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tests.benchmarks.solvers import TRAIN_FACTOR, Problem, fitness

BOUND = 10
LOSSES = {
    "MSE": lambda predicted, y: np.mean((predicted - y) ** 2),
    "RMSE": lambda predicted, y: np.sqrt(np.mean((predicted - y) ** 2)),
    "MAE": lambda predicted, y: np.mean(np.abs(predicted - y)),
    "logistic": lambda predicted, y: np.mean(np.logaddexp(0, predicted) - y * predicted),
}


def _powers(rng, rows, genes):
    """Powers of one variable, or of two where one would need a degree above 10."""
    variables = rng.uniform(-1, 1, (rows, 1 + (genes > 11))) * rng.uniform(2, 20)
    count = variables.shape[1]
    return np.column_stack(
        [variables[:, k % count] ** ((k + count - 1) // count) for k in range(genes)]
    )


def _correlated(rng, rows, genes):
    """Measurements of a few hidden causes, each in a unit of its own."""
    mixing = rng.standard_normal((genes, genes)) * np.logspace(0, -1.5, genes)[:, None]
    return rng.standard_normal((rows, genes)) @ mixing * 10 ** rng.uniform(0.5, 8, genes)


def _bumps(rng, rows, genes):
    """Overlapping Gaussian bumps on one variable."""
    distance = rng.uniform(0, genes - 1, (rows, 1)) - np.arange(genes)
    return np.exp(-0.5 * distance**2) * 10 ** rng.uniform(1, 5, genes)


FEATURES = {"powers": _powers, "correlated": _correlated, "bumps": _bumps}


@dataclass(frozen=True)
class Overfit:
    problem: Problem
    lowest: float
    test_error: object
    #: The test error of the vector with the lowest fitness.
    optimum_test_error: float
    #: The lowest test error of any vector.
    least_test_error: float


def generate(features, loss, genes, seed):
    rng = np.random.default_rng([list(FEATURES).index(features), genes, seed])
    sizes = [3 * genes, 10 * genes, 5000]
    x = FEATURES[features](rng, sum(sizes), genes)
    units = np.sqrt(np.mean(x**2, axis=0))
    signal = (
        x @ (rng.standard_normal(genes) * (rng.random(genes) < 0.6) / units) + x[:, 0] / units[0]
    )
    signal /= np.sqrt(np.mean(signal**2))
    noisy = signal + 0.5 * rng.standard_normal(len(x))
    y = (rng.random(len(x)) < expit(2 * signal)) * 1.0 if loss == "logistic" else noisy
    train, validation, test = np.split(np.arange(len(x)), np.cumsum(sizes[:2]))

    def error_on(rows):
        x_rows, y_rows = x[rows], y[rows]
        return lambda w: float(LOSSES[loss](x_rows @ w, y_rows))

    errors = error_on(train), error_on(validation)
    few = train[: genes + 2]
    fitted = 4 * y - 2 if loss == "logistic" else y
    start = np.linalg.lstsq(x[few] / units, fitted[few], rcond=1e-3)[0] / units
    start = np.clip(start, -BOUND, BOUND)
    optimum = _optimum(loss, x, y, train, validation)
    lowest = fitness([error(optimum) for error in errors])
    problem = Problem(
        f"{features}-{loss}-{genes}-{seed}",
        lambda w: (errors[0](w), errors[1](w)),
        start,
        BOUND,
        budget=100 * genes,
        target=1.01 * lowest,
        expert_scales=np.abs(start),
        first_step=0.5,
    )
    test_error = error_on(test)
    ideal = _optimum(loss, x, y, test[:0], test)
    return Overfit(problem, lowest, test_error, test_error(optimum), test_error(ideal))


def _optimum(loss, x, y, train, validation):
    """The lowest fitness in the box, found with the data in hand and in whitened coordinates."""
    seen = x[np.r_[train, validation]]
    to_weights = np.linalg.inv(np.linalg.qr(seen / np.sqrt(len(seen)), mode="r"))
    sets = (TRAIN_FACTOR, train), (1, validation)
    parts = [(weight, x[rows] @ to_weights, y[rows]) for weight, rows in sets if len(rows)]
    box = {"type": "ineq", "fun": lambda z: np.r_[BOUND - to_weights @ z, BOUND + to_weights @ z]}
    found = minimize(
        lambda z: sum(weight * LOSSES[loss](part @ z, targets) for weight, part, targets in parts),
        np.zeros(x.shape[1]),
        method="SLSQP",
        constraints=box,
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    return np.clip(to_weights @ found.x, -BOUND, BOUND)
