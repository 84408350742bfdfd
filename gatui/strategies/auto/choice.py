"""Chooses points near the local model's minimum: where it expects a gain, or may learn of one."""

from collections.abc import Iterator

import numpy as np

from gatui.space import Floats, Mask
from gatui.strategies.auto.step import Walls, lowest_point
from gatui.strategies.auto.surface import Surface
from gatui.strategies.frame import Frame

_CANDIDATES = 60
_NEWTON_STEPS = 3
#: How many standard deviations a candidate is credited with: the first of a batch, and the rest.
_OPTIMISM, _BATCH_OPTIMISM = 2.6, 6.0


def minimum(surface: Surface, frame: Frame, radius: float) -> Floats:
    """The model's lowest z within `radius` and the bounds."""
    walls = Walls.of(surface.basis, frame.low - surface.centre, frame.high - surface.centre)
    z = np.zeros(frame.size)
    first, gradient, hessian = surface.expansion(z)
    value = first
    for _ in range(_NEWTON_STEPS):
        trial = lowest_point(gradient - hessian @ z, hessian, radius, walls)
        for _ in range(3):
            if (there := surface.expansion(trial))[0] < value:
                break
            trial = (z + trial) / 2
        else:
            break
        gain, z = value - there[0], trial
        value, gradient, hessian = there
        if gain < 0.02 * (first - value):
            break
    return z


def around(
    surface: Surface,
    frame: Frame,
    z: Floats,
    radius: float,
    wide: bool,
    failures: Floats,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """Endless points, each chosen as if the results of the earlier ones were known.

    With `wide` they all keep their distance from `z`, which averages noise and ripples out.
    """
    length = float(np.linalg.norm(z))
    nearest = (length + 1e-3 * radius) * 0.25
    farthest = max(length, 1.1 * radius)
    optimism = _OPTIMISM
    while True:
        if wide:
            nearest = farthest / 2
        directions = rng.standard_normal((_CANDIDATES, len(z)))
        lengths = np.exp(rng.uniform(np.log(nearest), np.log(farthest), _CANDIDATES))
        lengths[0] *= wide
        offsets = directions * (lengths / np.linalg.norm(directions, axis=1))[:, None]
        points = frame.clip(surface.centre + (z + offsets) @ surface.basis)
        candidates = surface.coordinates(points)
        mean, covariance, noise = surface.changes(candidates)
        mean[_near_failure(candidates, surface.coordinates(failures))] = np.inf
        for _ in range(_CANDIDATES // 8):
            bounds = mean - optimism * np.sqrt(np.maximum(covariance.diagonal(), 0))
            pick = int(bounds.argmin() if np.isfinite(bounds).any() else rng.integers(_CANDIDATES))
            yield points[pick]
            mean[pick] = np.inf
            link = covariance[pick]
            variance = abs(link[pick]) + noise[pick] + 1e-300
            covariance = covariance - np.outer(link, link / variance)
            optimism = _BATCH_OPTIMISM
        wide = True


def _near_failure(candidates: Floats, failures: Floats) -> Mask:
    """Whether a candidate is nearer to a failed evaluation than to the best point."""
    return np.asarray((2 * candidates @ failures.T > (failures**2).sum(axis=1)).any(axis=1))
