"""What the local model has learnt about the objective, and hands from one fit to the next."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gatui.space import Floats


class Terms(NamedTuple):
    """The prior variance of each of the model's terms."""

    slope: float = 3.0
    #: The same curvature in every direction.
    bowl: float = 1.0
    #: Any curvature.
    quadratic: float = 0.3
    #: A Matérn process, for what a quadratic misses.
    ripple: float = 1e-2
    noise: float = 1e-5


@dataclass(frozen=True)
class Shape:
    #: `x = centre + z @ basis` makes the objective about round in z.
    basis: Floats
    inverse: Floats
    terms: Terms = Terms()  # noqa: RUF009
    #: The ripples' length scale.
    length: float = 2.0
    #: Ripples and noise grow as `core + |z|²`. It is small near a smooth minimum.
    core: float = 1.0
    #: The model sees `(knee + loss - best) ** power`, which turns a cone into a bowl.
    power: float = 1.0
    knee: float = 1.0

    @classmethod
    def first(cls, basis: Floats) -> "Shape":
        scales = np.linalg.norm(basis, axis=0)
        return cls(basis, np.linalg.inv(basis / scales) / scales[:, None])

    def stretched(self, axes: Floats, logs: Floats) -> "Shape":
        """Longer by `exp(logs)` along the orthonormal columns of `axes`, with the same volume."""
        excess = np.exp(logs.sum() / len(axes))
        basis = self.basis + (axes * np.expm1(logs)) @ (axes.T @ self.basis)
        inverse = self.inverse + (self.inverse @ axes * np.expm1(-logs)) @ axes.T
        return replace(self, basis=basis / excess, inverse=inverse * excess)

    def distances(self, offsets: Floats) -> Floats:
        return np.asarray(np.linalg.norm(offsets @ self.inverse, axis=-1))


def quadratic_terms(genes: int) -> int:
    return (genes + 1) * (genes + 2) // 2
