"""`auto` within limits."""

import math

import numpy as np
import pytest

from gatui.strategies.auto.limits.surrogate import Surrogate
from tests.strategies.driver import Run
from tests.strategies.test_mixed import SPACE, bowl


def within(**limits):
    """Settings that minimize `cost`. A number is an upper limit."""
    tables = {n: {"at_most": b} if np.isscalar(b) else b for n, b in limits.items()}
    return {"fitness.metrics": {"cost": {"goal": "min"}, **tables}}


def test_the_models_find_the_form_of_each_metric():
    def metrics(x):
        plane = 1e-9 * (x @ [1, -2, 3] - 1)
        return np.c_[plane, 1e12 * (x[:, 0] * x[:, 1] - 0.3), np.exp(x @ [9, 3, -5]) - 1]

    points = np.random.default_rng(1).random((25, 3))
    surrogate = Surrogate(points[:15], metrics(points[:15]))
    means, deviations = surrogate.predict(points[15:])
    expected = metrics(points[15:])
    expected[:, 2] = np.log1p(expected[:, 2])
    assert means == pytest.approx(expected, rel=1e-6, abs=0)
    assert (deviations < 1e-3 * np.abs(expected)).all()


def test_the_models_have_the_gradients_of_their_values():
    rng = np.random.default_rng(2)
    points = rng.random((30, 4))
    values = np.c_[np.sin(4 * points @ rng.random((4, 3))), ((points - 0.3) ** 4).sum(axis=1)]
    surrogate = Surrogate(points, values)
    point = rng.random(4)
    steps = 1e-5 * np.eye(4)
    slopes = (surrogate.predict(point + steps)[0] - surrogate.predict(point - steps)[0]) / 2e-5
    assert surrogate.values(point) == pytest.approx(surrogate.predict(point[None])[0][0])
    assert surrogate.gradients(point) == pytest.approx(slopes.T, abs=1e-4)


def model(values):
    """About one random point in 500 is within the limits. The least cost there is 0.25."""
    rate, share, depth, kind = values
    memory = 100 * depth * (2 if kind == "a" else 1)
    miss = (math.log10(rate) + 2) ** 2 + (6 * (share - 0.6)) ** 2 - 0.045
    return {"cost": bowl([rate, share - 0.3, depth, kind]), "memory": memory, "miss": miss}


@pytest.mark.parametrize("workers", [1, 4])
def test_it_finds_a_small_feasible_region_of_a_mixed_space(workers):
    settings = {**within(memory=1150, miss=0), "objective.workers": workers}
    run = Run(model, SPACE, settings=settings).run(calls=60, target=0.3)
    assert run.state.ranking.feasible(run.state.ranking.best)
    assert run.best <= 0.3
