"""The local model: a Gaussian process that is a quadratic, plus ripples, plus noise.

It lives in the coordinates z of a `Shape`, scaled so that half of its results lie within 1 of 0.
"""

import numpy as np
from scipy.linalg import lapack

from gatui.space import Floats
from gatui.strategies.auto.shape import Shape

_JITTER = 1e-13


def warped(gaps: Floats, power: Floats | float, knee: Floats | float) -> Floats:
    """A power law that keeps 0 and 1 in place."""
    return np.asarray(
        np.expm1(power * np.log1p(gaps / knee)) / np.expm1(power * np.log1p(1 / knee))
    )


def _median(sizes: Floats) -> float:
    return float(np.sort(sizes)[len(sizes) // 2] or sizes.max() or 1.0)


class Pairs:
    """Each term's covariance between the rows of `a` and of `b`, before its variance."""

    def __init__(self, shape: Shape, a: Floats, b: Floats) -> None:
        self._terms = shape.terms
        a_squared, b_squared = (a * a).sum(axis=1), (b * b).sum(axis=1)
        self.slope = a @ b.T
        self.bowl = np.outer(a_squared, b_squared)
        self.quadratic = self.slope**2
        apart = np.maximum(a_squared[:, None] + b_squared - 2 * self.slope, 0)
        # Matérn 5/2 is (1 + s + s²/3) exp(-s).
        self.s = s = np.sqrt(apart * (5 / shape.length**2))
        self.decay = np.exp(-s) * np.outer(reach(shape, a_squared), reach(shape, b_squared))
        self.ripple = (1 + s * (1 + s / 3)) * self.decay

    def kernel(self) -> Floats:
        terms = self._terms
        kernel = terms.slope * self.slope
        kernel += terms.bowl * self.bowl
        kernel += terms.quadratic * self.quadratic
        kernel += terms.ripple * self.ripple
        return kernel


def reach(shape: Shape, squares: Floats) -> Floats:
    """The size of ripples and noise at these squared distances from the centre."""
    return (shape.core + squares) / (shape.core + 1)


class Surface:
    def __init__(self, shape: Shape, points: Floats, loss: Floats, centre: Floats) -> None:
        self.shape, self.centre = shape, centre
        terms = shape.terms
        self.unit = _median(shape.distances(points - centre))
        self.basis = shape.basis * self.unit
        self.z = z = self.coordinates(points)
        self.squares = (z * z).sum(axis=1)
        self.reach = reach(shape, self.squares)
        gaps = loss / 2 - loss.min() / 2  # halved, since the difference could overflow
        with np.errstate(over="ignore"):
            self.gaps = np.minimum(gaps / _median(gaps), 1e30)

        self.pairs = Pairs(shape, z, z)
        level = 10 * sum(terms)
        kernel = self.pairs.kernel() + level
        #: The inverse of the kernel's Cholesky factor.
        self.whiten = _whitening(kernel, terms.noise * self.reach**2)
        white = self.whiten @ warped(self.gaps, shape.power, shape.knee)
        self.weights = weights = white @ self.whiten
        self.variance = max(float(white @ white) / len(z), 1e-200)

        self.slope = terms.slope * weights @ z
        self.curvature = 2 * terms.quadratic * (z.T * weights) @ z
        self.curvature += 2 * terms.bowl * (weights @ self.squares) * np.eye(z.shape[1])
        self._ripples = terms.ripple * weights * self.reach

    def coordinates(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.shape.inverse / self.unit

    def expansion(self, z: Floats) -> tuple[float, Floats, Floats]:
        """The mean at `z`, up to a constant, and its gradient and Hessian."""
        away, k, eye = z - self.z, 5 / self.shape.length**2, np.eye(len(z))
        s = np.sqrt(k * (away * away).sum(axis=1))
        decayed = self._ripples * np.exp(-s)
        pull = -k / 3 * decayed * (1 + s)
        ripple, slope = decayed @ (1 + s * (1 + s / 3)), pull @ away
        bend = pull.sum() * eye + k * k / 3 * (away.T * decayed) @ away
        size, growth = reach(self.shape, z @ z), 2 / (self.shape.core + 1)
        mixed = growth * np.outer(z, slope)
        return (
            float((self.slope + self.curvature @ z / 2) @ z + size * ripple),
            self.slope + self.curvature @ z + size * slope + growth * ripple * z,
            self.curvature + size * bend + mixed + mixed.T + growth * ripple * eye,
        )

    def changes(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean and covariance of the change from the centre to each row, and its noise."""
        noise = self.shape.terms.noise * reach(self.shape, (z * z).sum(axis=1)) ** 2
        z = np.vstack([np.zeros(z.shape[1]), z])
        cross, prior = Pairs(self.shape, z, self.z).kernel(), Pairs(self.shape, z, z).kernel()
        cross = cross[1:] - cross[0]
        prior = prior[1:, 1:] - prior[0, 1:] - prior[1:, :1] + prior[0, 0]
        white = cross @ self.whiten.T
        noise += _JITTER * np.abs(prior).max()
        return (
            cross @ self.weights,
            self.variance * (prior - white @ white.T),
            self.variance * noise,
        )

    def resolution(self) -> float:
        """How far from the centre the curvature rises above the noise, and at most 1."""
        shape = self.shape
        noise = (self.variance * shape.terms.noise) ** 0.5 * shape.core / (shape.core + 1)
        bend = float(np.linalg.norm(self.curvature)) / len(self.curvature) ** 0.5
        return float(np.sqrt(noise / max(bend, noise)))


def _whitening(kernel: Floats, noise: Floats) -> Floats:
    diagonal = kernel.diagonal().copy()
    for jitter in _JITTER * 1e3 ** np.arange(6):
        np.fill_diagonal(kernel, diagonal * (1 + jitter) + noise)
        factor, failed = lapack.dpotrf(kernel, lower=True)
        if not failed:
            break
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])
