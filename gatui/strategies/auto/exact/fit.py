"""Tests whether each error, or its square, is exactly a quadratic.

That is so for the mean squared error of a linear model, and for its root.

    centre    the best point
    z         (x - centre) / scales, rotated and stretched so that the results spread evenly
    design    a row for each result: 1, each z[i], and each z[i] z[j] with i <= j
"""

import numpy as np
from scipy.linalg import lstsq

from gatui.space import Floats
from gatui.strategies.auto.exact.model import ExactModel, NoModel, Quadratic
from gatui.strategies.auto.local.hyperparameters import quadratic_terms
from gatui.strategies.base import Observations
from gatui.strategies.coordinates import MIN_SCALE, Coordinates
from gatui.strategies.selection import spread_over_ranks

#: The fit costs the sixth power of the genes.
MAX_GENES = 40
_MISFIT = 1e-8


def can_fit(observations: Observations, genes: int) -> bool:
    """It takes one result more than there are coefficients, or the fit could not fail."""
    if not observations.criteria.is_scalar:
        return False  # the model's optimum knows neither limits nor a front
    return genes <= MAX_GENES and bool(
        np.count_nonzero(observations.valid) > quadratic_terms(genes)
    )


def fit(observations: Observations, coordinates: Coordinates, best: int) -> ExactModel | NoModel:
    """A model that agrees with the latest results, and with a sample from the best to the worst."""
    needed = quadratic_terms(coordinates.size) + 10
    valid = np.flatnonzero(observations.valid)
    # A genetic algorithm's first results are its most varied.
    sample = np.r_[
        valid[: min(needed, 200)], spread_over_ranks(observations.loss, max(needed, 400))
    ]
    rows = np.unique(np.r_[best, sample, valid[-needed:]])
    scores = observations.metrics[rows]
    centre = coordinates.points(observations.genomes[best])
    offsets = coordinates.points(observations.genomes[rows]) - centre
    if any(size > 1e60 or 0 < size < 1e-40 for size in np.abs(scores).max(axis=0)):
        return NoModel.REFUTED  # its powers would not fit in a float
    if not (np.ptp(scores, axis=0).any() and np.abs(offsets).max(axis=0).min() > MIN_SCALE):
        return NoModel.UNDETERMINED

    # Without round coordinates the fit loses all its digits. Far rows count as near ones do.
    sizes = _magnitudes(np.abs(scores).sum(axis=1))
    shrunk = offsets / np.sqrt(sizes / sizes.min())[:, None]
    scales = np.linalg.norm(shrunk, axis=0)
    _, spreads, axes = np.linalg.svd(shrunk / scales, full_matrices=False)
    if spreads[-1] < 1e-10:
        return NoModel.UNDETERMINED
    spreads /= np.sqrt(len(rows))
    z = offsets / scales @ axes.T / spreads
    errors = []
    for column in scores.T:
        error = _quadratic(z, column, rooted=False)
        if error is NoModel.REFUTED and column.min() >= 0:
            error = _quadratic(z, column**2, rooted=True)
        if isinstance(error, NoModel):
            return error
        errors.append(error)
    precision = 1e-12 * float(_magnitudes(np.abs(observations.loss[rows])).min())
    return ExactModel(coordinates, centre, scales, spreads[:, None] * axes, errors, precision)


def _magnitudes(values: Floats) -> Floats:
    """What a rounding error in each of these non-negative values is proportional to."""
    return values + 1e-4 * max(float(np.quantile(values, 0.75) or values.max()), 1e-100)


def _quadratic(z: Floats, values: Floats, rooted: bool) -> Quadratic | NoModel:
    size = z.shape[1]
    upper = np.triu_indices(size)
    sizes = _magnitudes(np.abs(values))
    design = np.c_[np.ones(len(z)), z, z[:, upper[0]] * z[:, upper[1]]] / sizes[:, None]
    norms = np.linalg.norm(design, axis=0)
    norms[norms == 0] = 1
    solution, _, rank, _ = lstsq(design / norms, values / sizes, 1e-11, lapack_driver="gelsy")
    solution /= norms
    misfit = np.abs(design @ solution * sizes - values)
    # The second limit keeps a large constant from hiding a misfit.
    if (misfit > np.minimum(_MISFIT * sizes, 1e-5 * _magnitudes(values - values.min()))).any():
        return NoModel.REFUTED
    if rank < len(solution):
        return NoModel.UNDETERMINED
    hessian = np.zeros((size, size))
    hessian[upper] = solution[size + 1 :]
    return Quadratic(solution[0], solution[1 : size + 1], hessian + hessian.T, rooted)
