"""The lowest point of a quadratic within a ball and the bounds."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from gatui.space import Floats


@dataclass(frozen=True)
class Walls:
    """The bounds, as `normals @ z <= room`."""

    normals: Floats
    room: Floats

    @classmethod
    def of(cls, basis: Floats, below: Floats, above: Floats) -> "Walls":
        """For `below <= z @ basis <= above`."""
        lengths = np.linalg.norm(basis, axis=0)
        normals = (basis / lengths).T
        return cls(np.vstack([normals, -normals]), np.r_[above / lengths, -below / lengths])


def lowest_point(gradient: Floats, hessian: Floats, radius: float, walls: Walls) -> Floats:
    """About the minimum of `gradient @ z + z @ hessian @ z / 2`, for |z| <= radius."""
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = gradient @ axes
    most = float(np.linalg.norm(slopes)) / radius
    if not most > 0:
        return np.zeros_like(gradient)
    curvatures = curvatures - min(curvatures[0], 0.0)
    dampings = most * np.logspace(-12, 0, 193)
    lengths = np.linalg.norm(slopes / (curvatures + dampings[:, None]), axis=1)
    fits = int(np.argmax(lengths <= radius * 1.000001))
    near = walls.room < radius
    normals, room = walls.normals[near] @ axes, walls.room[near]

    def damped(index: int) -> Floats:
        root = np.sqrt(curvatures + dampings[index])
        return np.asarray(_nearest(-slopes / root, normals / root, room) / root)

    step = -slopes / (curvatures + dampings[fits])
    if (normals @ step > room).any():
        # A wall shortens the step, so less damping may do.
        step, too_little = damped(fits), -1
        while fits - too_little > 2:
            middle = (fits + too_little) // 2
            trial = damped(middle)
            if np.linalg.norm(trial) <= radius:
                step, fits = trial, middle
            else:
                too_little = middle
    return np.asarray(axes @ step)


def _nearest(point: Floats, normals: Floats, room: Floats) -> Floats:
    """Projects onto `normals @ z <= room`: least distance programming, by Lawson and Hanson."""
    lengths, size = np.linalg.norm(normals, axis=1), np.linalg.norm(point)
    system = np.vstack([-normals.T, (normals @ point - room) / size]) / lengths
    last = np.zeros(len(system))
    last[-1] = 1.0
    try:
        residual = system @ nnls(system, last, maxiter=20 * len(room))[0] - last
    except RuntimeError:  # it cycled between parallel walls
        return np.zeros_like(point)
    return np.asarray(point - size * residual[:-1] / residual[-1])
