"""One small step of every part of a `Shape` towards what explains the results best.

A step for each new result tracks the objective as the search moves, at the cost of a single fit.
"""

from dataclasses import replace

import numpy as np

from gatui.space import Floats
from gatui.strategies.auto.shape import Shape, Terms, quadratic_terms
from gatui.strategies.auto.surface import Surface, warped

#: In degrees of freedom: how much a term must explain before it is believed to be there.
_INERTIA, _RIPPLE_DOUBT, _NOISE_DOUBT = 0.1, 0.45, 0.8
_LENGTH_RATE, _LENGTHS = 0.03, (0.6, 10)
_CORE_RATE, _CORES = 0.05, (0.03, 30)
_POWERS, _KNEES = (0.2, 2.5), (0.02, 50)
_POWER_MOVES = np.array([[0, 0.01, -0.01, 0.08, -0.08, 0, 0]]).T
_KNEE_MOVES = np.array([[1, 1, 1, 1, 1, 1.3, 1 / 1.3]]).T
_LIKELIHOOD_RATE, _LIKELIHOOD_LIMIT = 0.035, 0.08
_CURVATURE_RATE = 0.015


def improved(surface: Surface, rough: bool) -> Shape:
    shape, pairs = surface.shape, surface.pairs
    count, size = surface.z.shape
    # Few results fit some quadratic whatever the objective is, so their evidence counts less.
    ripeness = min(1.0, count / quadratic_terms(size)) ** 2
    precision = surface.whiten.T @ surface.whiten
    seen = np.outer(surface.weights, surface.weights / surface.variance)
    terms = _terms(surface, precision, seen, ripeness, rough)

    # The log-likelihood's derivative by the kernel is half of `excess`.
    excess = seen - precision
    pull = excess * (1 + pairs.s) * pairs.decay * (shape.terms.ripple / 6)
    by_length = np.vdot(pull, pairs.s**2)
    by_reach = shape.terms.ripple * np.einsum("ij,ij->i", excess, pairs.ripple)
    by_reach += shape.terms.noise * excess.diagonal() * surface.reach**2
    by_core = by_reach @ (
        shape.core / (shape.core + surface.squares) - shape.core / (shape.core + 1)
    )

    pull *= 5 / shape.length**2
    by_dots = excess * (shape.terms.slope / 2 + shape.terms.quadratic * pairs.slope) + 2 * pull
    by_dots[np.diag_indices(count)] += (
        shape.terms.bowl * excess @ surface.squares
        + by_reach / (shape.core + surface.squares)
        - 2 * pull.sum(axis=1)
    )
    slopes, axes = np.linalg.eigh(surface.z.T @ by_dots @ surface.z)
    slopes -= slopes.mean()
    rate = _LIKELIHOOD_LIMIT / max(np.abs(slopes).max(), _LIKELIHOOD_LIMIT / _LIKELIHOOD_RATE)
    shape = shape.stretched(axes, -slopes * rate * ripeness * min(1, 10 / size))

    power, knee = _warp(surface)
    return replace(
        shape.stretched(*_rounding(surface)),
        terms=terms,
        length=_moved(shape.length, _LENGTH_RATE * by_length, _LENGTHS),
        core=_moved(shape.core, _CORE_RATE * by_core, _CORES),
        power=power,
        knee=knee,
    )


def _moved(value: float, log_step: float | np.floating, limits: tuple[float, float]) -> float:
    return float(np.clip(value * np.exp(np.clip(log_step, -0.25, 0.25)), *limits))


def _terms(
    surface: Surface, precision: Floats, seen: Floats, ripeness: float, rough: bool
) -> Terms:
    """MacKay's rule: a term grows if it explains more than its degrees of freedom."""
    pairs, variances = surface.pairs, np.array(surface.shape.terms)

    def shares(matrix: Floats) -> Floats:
        parts = pairs.slope, pairs.bowl, pairs.quadratic, pairs.ripple
        sums = [*(np.vdot(matrix, part) for part in parts), matrix.diagonal() @ surface.reach**2]
        return np.asarray(np.maximum(variances * np.array(sums), 0) + _INERTIA)

    doubt = ripeness * np.array([0, 0, 0, _RIPPLE_DOUBT, 0 if rough else _NOISE_DOUBT])
    variances *= np.clip(shares(seen) / (shares(precision) + doubt), 0.3, 3)
    slope, bowl, quadratic, ripple, noise = (variances / variances[1:].sum()).tolist()
    # A term that fell to nothing could never be found again, so each has a floor.
    ripple = max(ripple, 3 * noise, 1e-3 * (1 - ripeness), 1e-9)
    return Terms(
        slope=min(max(slope, 1e-2), 1e6),
        bowl=min(max(bowl, 1e-2), 0.2**ripeness),
        quadratic=max(quadratic, 0.1 * min(1, 10 / surface.z.shape[1]) ** 2),
        ripple=ripple,
        noise=max(noise, (1e-3 if rough else 1e-8) * ripple, 1e-12),
    )


def _warp(surface: Surface) -> tuple[float, float]:
    """The likeliest power and knee among the present ones and their neighbours."""
    shape, gaps = surface.shape, surface.gaps
    if len(gaps) <= 2 * surface.z.shape[1] + 1 or not gaps.any():
        return shape.power, shape.knee
    powers = np.clip(shape.power + _POWER_MOVES, *_POWERS)
    knees = np.clip(shape.knee * _KNEE_MOVES, *_KNEES)
    white = warped(gaps, powers, knees) @ surface.whiten.T
    log_jacobian = (powers - 1) * np.log1p(gaps / knees)
    log_jacobian += np.log(powers / knees / np.expm1(powers * np.log1p(1 / knees)))
    bent = np.abs(np.log(powers[:, 0]))
    misfit = len(gaps) / 2 * np.log((white * white).sum(axis=1))
    best = np.argmax(log_jacobian.sum(axis=1) - misfit - bent * (10 + 2 * bent))
    return float(powers[best, 0]), float(knees[best, 0])


def _rounding(surface: Surface) -> tuple[Floats, Floats]:
    """The stretch that makes the model's curvature a little more even."""
    at_centre = surface.expansion(np.zeros(surface.z.shape[1]))[2]
    curvatures, axes = np.linalg.eigh((at_centre + surface.curvature) / 2)
    curvatures = np.abs(curvatures)
    floor = 0.05 * curvatures.mean() + 1e-3 * np.linalg.norm(surface.slope) + 1e-12
    logs = np.log(curvatures + floor)
    return axes, -_CURVATURE_RATE * (logs - logs.mean())
