"""The numerics under `auto`, against slower ways to the same answer."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from gatui.strategies.auto.shape import Shape, Terms
from gatui.strategies.auto.step import Walls, lowest_point
from gatui.strategies.auto.surface import Surface


@pytest.mark.parametrize("seed", range(20))
def test_a_step_is_nearly_the_best_within_the_ball_and_the_bounds(seed):
    rng = np.random.default_rng(seed)
    root, basis = rng.standard_normal((2, 4, 4))
    gradient, hessian, radius = 3 * rng.standard_normal(4), root @ root.T, rng.uniform(0.2, 3)
    walls = Walls.of(basis, -rng.random(4), rng.random(4) * [0, 1, 1, 9])

    def value(z):
        return gradient @ z + z @ hessian @ z / 2

    def slack(z):
        return np.append(walls.room - walls.normals @ z, radius**2 - z @ z)

    step = lowest_point(gradient, hessian, radius, walls)
    best = minimize(value, np.zeros(4), constraints={"type": "ineq", "fun": slack})
    assert slack(step).min() > -1e-5
    assert value(step) <= 0.8 * best.fun + 1e-6


def test_the_surface_agrees_with_its_results_and_its_own_derivatives():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((30, 3))
    loss = np.sin(points).sum(axis=1) + (points**2).sum(axis=1)
    shape = Shape(np.eye(3), np.eye(3), Terms(ripple=1, noise=1e-12))
    surface = Surface(shape, points, loss, points[loss.argmin()])
    mean, covariance, _ = surface.changes(surface.z)
    assert mean == pytest.approx(surface.gaps, abs=1e-6)
    assert covariance == pytest.approx(0 * covariance, abs=1e-6)

    z = rng.standard_normal(3) / 2
    value, gradient, hessian = surface.expansion(z)
    assert value - surface.expansion(0 * z)[0] == pytest.approx(surface.changes(z[None])[0][0])
    for order, exact in enumerate([gradient, hessian]):
        numeric = approx_fprime(z, lambda at, order=order: surface.expansion(at)[order], 1e-6)
        assert exact == pytest.approx(numeric, abs=1e-4)


def test_a_stretch_keeps_the_volume_and_the_inverse():
    rng = np.random.default_rng(0)
    shape = Shape.first(rng.standard_normal((3, 3)) * [1, 1e-6, 1e-12])
    axes = np.linalg.qr(rng.standard_normal((3, 2)))[0]
    stretched = shape.stretched(axes, np.array([0.5, -0.1]))
    assert stretched.basis @ stretched.inverse == pytest.approx(np.eye(3), abs=1e-9)
    assert np.linalg.det(stretched.basis) / np.linalg.det(shape.basis) == pytest.approx(1)
