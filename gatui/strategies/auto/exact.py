"""Tests whether each error, or its square, is exactly a quadratic.

That is so for the mean squared error of a linear model, and for its root.
"""

import numpy as np
from scipy.linalg import lstsq

from gatui.space import Floats
from gatui.strategies.auto.quadratic import Doubt, Model, Quadratic
from gatui.strategies.auto.shape import quadratic_terms
from gatui.strategies.base import Observations
from gatui.strategies.frame import FINEST, Frame, spread_over_ranks

#: The fit costs the sixth power of the genes.
MOST_GENES = 40
_MISFIT = 1e-8


def can_fit(observations: Observations, genes: int) -> bool:
    """It takes one result more than there are coefficients, or the fit could not fail."""
    if not observations.criteria.is_scalar:
        return False  # the model's optimum knows neither limits nor a front
    return genes <= MOST_GENES and bool(
        np.count_nonzero(observations.valid) > quadratic_terms(genes)
    )


def fit(observations: Observations, frame: Frame, best: int) -> Model | Doubt:
    """A model that agrees with the latest results, and with a sample from the best to the worst."""
    needed, valid = quadratic_terms(frame.size) + 10, np.flatnonzero(observations.valid)
    # A genetic algorithm's first results are its most varied.
    sample = np.r_[
        valid[: min(needed, 200)], spread_over_ranks(observations.loss, max(needed, 400))
    ]
    rows = np.unique(np.r_[best, sample, valid[-needed:]])
    scores = observations.metrics[rows]
    centre = frame.points(observations.genomes[best])
    offsets = frame.points(observations.genomes[rows]) - centre
    if any(size > 1e60 or 0 < size < 1e-40 for size in np.abs(scores).max(axis=0)):
        return Doubt.REFUTED  # its powers would not fit in a float
    if not (np.ptp(scores, axis=0).any() and np.abs(offsets).max(axis=0).min() > FINEST):
        return Doubt.OPEN

    # Without round coordinates the fit loses all its digits. Far rows count as near ones do.
    sizes = _sizes(np.abs(scores).sum(axis=1))
    shrunk = offsets / np.sqrt(sizes / sizes.min())[:, None]
    scales = np.linalg.norm(shrunk, axis=0)
    _, spreads, axes = np.linalg.svd(shrunk / scales, full_matrices=False)
    if spreads[-1] < 1e-10:
        return Doubt.OPEN
    spreads /= np.sqrt(len(rows))
    z = offsets / scales @ axes.T / spreads
    errors = []
    for column in scores.T:
        error = _quadratic(z, column, rooted=False)
        if error is Doubt.REFUTED and column.min() >= 0:
            error = _quadratic(z, column**2, rooted=True)
        if isinstance(error, Doubt):
            return error
        errors.append(error)
    precision = 1e-12 * float(_sizes(np.abs(observations.loss[rows])).min())
    return Model(frame, centre, scales, spreads[:, None] * axes, errors, precision)


def _sizes(values: Floats) -> Floats:
    """What a rounding error in each of these non-negative values is proportional to."""
    return values + 1e-4 * max(float(np.quantile(values, 0.75) or values.max()), 1e-100)


def _quadratic(z: Floats, values: Floats, rooted: bool) -> Quadratic | Doubt:
    size = z.shape[1]
    upper = np.triu_indices(size)
    sizes = _sizes(np.abs(values))
    design = np.c_[np.ones(len(z)), z, z[:, upper[0]] * z[:, upper[1]]] / sizes[:, None]
    norms = np.linalg.norm(design, axis=0)
    norms[norms == 0] = 1
    solution, _, rank, _ = lstsq(design / norms, values / sizes, 1e-11, lapack_driver="gelsy")
    solution /= norms
    misfit = np.abs(design @ solution * sizes - values)
    # The second limit keeps a large constant from hiding a misfit.
    if (misfit > np.minimum(_MISFIT * sizes, 1e-5 * _sizes(values - values.min()))).any():
        return Doubt.REFUTED
    if rank < len(solution):
        return Doubt.OPEN
    hessian = np.zeros((size, size))
    hessian[upper] = solution[size + 1 :]
    return Quadratic(solution[0], solution[1 : size + 1], hessian + hessian.T, rooted)
