"""A Gaussian process over ordered and unordered genes: Matérn 5/2, with a weight for each gene."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from gatui.space import Floats, Mask

# Normal priors on logarithms, as (centre, deviation). Targets have variance 1.
_WEIGHT_PRIOR = (1.0, 1.5)
_SIGNAL_PRIOR = (0.0, 1.0)
_NOISE_PRIOR = (-5.0, 2.5)
#: No logarithm strays further from its centre, in deviations: the covariance stays factorable.
_REACH = 4.5
#: The squared distance between two unordered choices, where a range has width 1.
_CHOICE_GAP = 0.3
_FIT_STEPS = 10
_MEAN = 0.0
_ROUGH = 0.0


@dataclass(frozen=True)
class Kernel:
    unordered: Mask
    weights: Floats
    signal: float
    noise: float

    def __call__(self, left: Floats, right: Floats) -> Floats:
        ordered, unordered = ~self.unordered, self.unordered
        stretch = np.sqrt(self.weights[ordered])
        squared = cdist(left[:, ordered] * stretch, right[:, ordered] * stretch, "sqeuclidean")
        if _ROUGH:
            squared += _ROUGH * cdist(
                left[:, ordered] * stretch**2, right[:, ordered] * stretch**2, "cityblock"
            )
        if unordered.any():
            gaps = _CHOICE_GAP * self.weights[unordered]
            squared += gaps.sum() * cdist(
                left[:, unordered], right[:, unordered], "hamming", w=gaps
            )
        return self.signal * _matern(squared)[0]


class Posterior:
    """What the process believes once it has seen `targets` at `points`."""

    def __init__(self, kernel: Kernel, points: Floats, targets: Floats) -> None:
        self.kernel = kernel
        self._points = points
        covariance = kernel(points, points) + kernel.noise * np.eye(len(points))
        self._whiten = lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)[0]
        ones, whitened = self._whiten.sum(axis=1), self._whiten @ targets
        self._level = ones @ whitened / (ones @ ones) + _MEAN
        self._residuals = whitened - self._level * ones

    def predict(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Means, variances, and columns whose products are the covariance that the data removed."""
        explained = blas.dtrmm(1.0, self._whiten, self.kernel(points, self._points).T, lower=True)
        variance = self.kernel.signal - np.einsum("ij,ij->j", explained, explained)
        return self._level + self._residuals @ explained, variance, explained


def fit(points: Floats, targets: Floats, unordered: Mask) -> Kernel:
    """The most probable kernel, as far as a few steps from the prior get."""
    count, size = points.shape
    rows, columns = np.tril_indices(count, -1)
    gaps = points[rows] - points[columns]
    gaps = np.where(unordered, (gaps != 0) * _CHOICE_GAP, gaps * gaps + _ROUGH * np.abs(gaps))
    centre, deviation = np.array([*[_WEIGHT_PRIOR] * size, _SIGNAL_PRIOR, _NOISE_PRIOR]).T
    centre[:size] -= np.log(size / 6)  # keeps typical distances alike in any dimension
    lower_triangle = rows + count * columns

    def surprise(standardized: Floats) -> tuple[float, Floats]:
        """The negative log posterior and its gradient (Rasmussen and Williams, 5.8 and 5.9)."""
        values = np.exp(centre + deviation * standardized)
        weights, (signal, noise) = values[:size], values[size:]
        correlation, slope = _matern(gaps @ weights)
        covariance = np.zeros(count * count)
        covariance[lower_triangle] = signal * correlation
        covariance[:: count + 1] = signal + noise
        factor = lapack.dpotrf(covariance.reshape(count, count).T, lower=True, overwrite_a=True)[0]
        ones, solved = lapack.dpotrs(factor, np.c_[np.ones(count), targets], lower=True)[0].T
        alpha = solved - ones * solved.sum() / ones.sum()
        value = alpha @ targets / 2 + np.log(factor.diagonal()).sum()
        inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        pairs = inverse.T.ravel()[lower_triangle] - alpha[rows] * alpha[columns]
        diagonal = (inverse.trace() - alpha @ alpha) / 2
        gradient = values * np.concatenate(
            [signal * (pairs * slope) @ gaps, [pairs @ correlation + diagonal, diagonal]]
        )
        return value + standardized @ standardized / 2, deviation * gradient + standardized

    found = minimize(
        surprise,
        np.zeros(size + 2),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_REACH, _REACH)] * (size + 2),
        options={"maxfun": _FIT_STEPS, "ftol": 1e-3},
    )
    values = np.exp(centre + deviation * found.x)
    return Kernel(unordered, values[:size], *values[size:])


def _matern(squared: Floats) -> tuple[Floats, Floats]:
    """The correlation at a squared distance, and its derivative by that."""
    distance = np.sqrt(5 * squared)
    decay = np.exp(-distance)
    linear = (1 + distance) * decay
    return linear + 5 / 3 * squared * decay, -5 / 6 * linear
