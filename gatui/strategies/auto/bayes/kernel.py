"""How additive_part two points are expected to score. Points are in unit coordinates.

The covariance has two parts. Matérn 5/2, with a weight for each gene, allows any interaction. An
additive part lets a good value of one gene count in combinations that have never been tried.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from gatui.space import Floats, Mask

#: The squared distance between two unordered choices, where a range has width 1.
_CHOICE_DISTANCE = 0.4
#: A gap of d counts as d² + _ROUGHNESS × d: real objectives have kinks and cliffs.
_ROUGHNESS = 0.45
#: (frequency, share of the variance) of the waves that make up an ordered gene's own effect.
_FOURIER_TERMS = ((2, 0.6), (5, 0.3), (9, 0.1))


@dataclass(frozen=True)
class Kernel:
    """The covariance function, with its hyperparameters."""

    unordered: Mask
    weights: Floats
    #: Variances: of the Matérn part, of the additive part, and of a result's noise.
    joint: float
    separate: float
    noise: float

    def __call__(self, left: Floats, right: Floats) -> Floats:
        joint = matern(squared_distances(left, right, self.unordered, self.weights))[0]
        return self.joint * joint + self.separate * additive(left, right, self.unordered)


def squared_distances(left: Floats, right: Floats, unordered: Mask, weights: Floats) -> Floats:
    """`gene_distances` times `weights` for every pair, without an array of pairs by genes."""
    first = left[:, ~unordered]
    second = right[:, ~unordered]
    scale = weights[~unordered]
    return np.asarray(
        cdist(first * scale**0.5, second * scale**0.5, "sqeuclidean")
        + _ROUGHNESS * cdist(first * scale, second * scale, "cityblock")
        + _mismatches(
            left[:, unordered], right[:, unordered], _CHOICE_DISTANCE * weights[unordered]
        )
    )


def gene_distances(differences: Floats, unordered: Mask) -> Floats:
    """What each gene adds to a squared distance, at weight 1."""
    gaps = np.abs(differences)
    return np.where(unordered, _CHOICE_DISTANCE * (gaps > 0), gaps * (gaps + _ROUGHNESS))


def matern(squared: Floats) -> tuple[Floats, Floats]:
    """The correlation at a squared distance, and its derivative by that."""
    distance = np.sqrt(5 * squared)
    decay = np.exp(-distance)
    linear = (1 + distance) * decay
    return linear + 5 / 3 * squared * decay, -5 / 6 * linear


def additive(left: Floats, right: Floats, unordered: Mask) -> Floats:
    """The mean, over the genes, of a correlation in that gene alone."""
    ones = np.ones(unordered.sum())
    matches = len(ones) - _mismatches(left[:, unordered], right[:, unordered], ones)
    return (
        _fourier_features(left[:, ~unordered]) @ _fourier_features(right[:, ~unordered]).T + matches
    ) / len(unordered)


def _mismatches(left: Floats, right: Floats, weights: Floats) -> Floats | float:
    return weights.sum() * cdist(left, right, "hamming", w=weights) if len(weights) else 0.0


def _fourier_features(points: Floats) -> Floats:
    return np.hstack(
        [
            share**0.5 * wave(rate * points)
            for rate, share in _FOURIER_TERMS
            for wave in (np.cos, np.sin)
        ]
    )
