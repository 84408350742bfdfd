"""A Gaussian process that finds out which genes a score depends on.

It needs only NumPy, since every worker fits one and SciPy is slow to load. Equations: Rasmussen
and Williams (2006).

points      a column for each gene. An ordered one was tried between 0 and 1
trend       a gene's own linear and quadratic effect, which carries on past the results
detail      the rest of its own effect: waves, or a level for each choice
joint       Matérn 5/2 over all genes, for their interactions
K           trend + detail + joint + level + noise, between the points
alpha       K⁻¹ targets

Each of the three parts has a weight for each gene. Its logarithm is the sum of three terms: the
gene's, the part's and its own. So a gene that is idle in one part is expected to be in the others.
"""

from typing import NamedTuple

import numpy as np

from gatui.space import Floats, Ids, Mask

_TREND, _DETAIL, _JOINT = range(3)
_WAVES = np.arange(1, 9)
#: Normal priors on logarithms, as (centre, deviation), for targets of variance 1.
_GENE_PRIOR = (-3.0, 4.0)
_PART_PRIORS = ((1.0, 2.0), (-1.0, 3.0), (1.0, 2.0))
_OWN_PRIOR = (0.0, 2.0)
_JOINT_PRIOR = (-1.0, 3.0)
_NOISE_PRIOR = (-5.0, 4.0)
#: These keep K invertible.
_LEAST_NOISE = 1e-6
_LARGEST_LOGARITHM = 8.0
_LEVEL = 10.0
_STEPS = 50


class _Features(NamedTuple):
    """Columns that describe points, with the part and the gene that each belongs to."""

    columns: Floats
    parts: Ids
    genes: Ids


class EffectModel:
    """Fitted to `targets` of mean 0 and variance 1."""

    def __init__(self, points: Floats, unordered: Mask, targets: Floats) -> None:
        self._size = points.shape[1]
        self._ordered = np.flatnonzero(~unordered)
        self._choices = {int(g): np.unique(points[:, g]) for g in np.flatnonzero(unordered)}
        self._targets = targets
        features = self._features(points)
        self._is_joint = features.parts == _JOINT
        self._own = features.columns[:, ~self._is_joint]
        self._coordinates = features.columns[:, self._is_joint]
        #: The place of each column's weight, in a table of parts by genes.
        self._places = features.parts * self._size + features.genes
        self._fit()

    def predict(self, points: Floats) -> Floats:
        """But for a constant."""
        columns = self._features(points).columns
        own = self._weights[~self._is_joint] * (self._alpha @ self._own)
        correlation, _ = self._matern(columns[:, self._is_joint])
        return np.asarray(
            columns[:, ~self._is_joint] @ own + self._joint * correlation @ self._alpha
        )

    def uncertainty(self, points: Floats) -> float:
        """The mean variance of the predictions at `points` (2.26)."""
        columns = self._features(points).columns
        own = columns[:, ~self._is_joint]
        weighted = own * self._weights[~self._is_joint]
        correlation, _ = self._matern(columns[:, self._is_joint])
        covariance = weighted @ self._own.T + self._joint * correlation + _LEVEL
        prior = (weighted * own).sum(axis=1) + self._joint + _LEVEL
        return float(np.mean(prior - _quadratic_forms(self._inverse, covariance.T)))

    def left_out_errors(self) -> Floats:
        """By how much each target is missed, when it is predicted from the others (5.12)."""
        return np.asarray(self._alpha / self._inverse.diagonal())

    def _features(self, points: Floats) -> _Features:
        ordered = points[:, self._ordered]
        centred = 2 * ordered - 1
        angles = np.pi * ordered.clip(0, 1)
        blocks = [
            (centred, _TREND, self._ordered),
            (1.5 * centred**2 - 0.5, _TREND, self._ordered),
            *((np.cos(wave * angles) / wave, _DETAIL, self._ordered) for wave in _WAVES),
            (ordered, _JOINT, self._ordered),
        ]
        for gene, choices in self._choices.items():
            chosen = points[:, [gene]] == choices
            genes = np.full(len(choices), gene)
            blocks += [(chosen * 1.0, _TREND, genes), (chosen / 2, _JOINT, genes)]
        return _Features(
            np.hstack([columns for columns, _, _ in blocks]),
            np.concatenate([np.full(len(genes), part) for _, part, genes in blocks]),
            np.concatenate([genes for _, _, genes in blocks]),
        )

    def _matern(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """The correlations with the fitted points, and their slopes by the squared distance."""
        scales = np.sqrt(self._weights[self._is_joint])
        left = coordinates * scales
        right = self._coordinates * scales
        squared = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
        distance = np.sqrt(5 * np.maximum(squared, 0))
        decay = np.exp(-distance)
        linear = (1 + distance) * decay
        return linear + distance**2 / 3 * decay, -5 / 6 * linear

    def _fit(self) -> None:
        """Finds the most probable weights by Rprop, which needs only the gradient's signs."""
        priors = [_JOINT_PRIOR, _NOISE_PRIOR, *_PART_PRIORS]
        priors += [_GENE_PRIOR] * self._size + [_OWN_PRIOR] * 3 * self._size
        centre, deviation = np.array(priors).T
        terms = centre.copy()
        steps = np.full(len(terms), 0.3)
        last_signs = np.zeros(len(terms))
        for _ in range(_STEPS):
            signs = np.sign(self._condition(terms) + (terms - centre) / deviation**2)
            agreement = signs * last_signs
            steps[agreement > 0] *= 1.2
            steps[agreement < 0] *= 0.5
            last_signs = np.where(agreement < 0, 0, signs)
            terms -= last_signs * np.minimum(steps, 1.0)

    def _condition(self, terms: Floats) -> Floats:
        """Takes on these terms. Returns the gradient of the negative log likelihood (5.9)."""
        variances, of_parts, of_genes, own_terms = np.split(terms, [2, 5, 5 + self._size])
        table = of_parts[:, None] + of_genes + own_terms.reshape(3, -1)
        self._weights = np.exp(np.minimum(table, _LARGEST_LOGARITHM)).ravel()[self._places]
        self._joint, noise = np.exp(np.minimum(variances, _LARGEST_LOGARITHM))
        correlation, slope = self._matern(self._coordinates)
        covariance = self._own * self._weights[~self._is_joint] @ self._own.T
        covariance += self._joint * correlation + _LEVEL
        covariance[np.diag_indices_from(covariance)] += noise + _LEAST_NOISE
        self._inverse = np.linalg.inv(covariance)
        self._alpha = self._inverse @ self._targets

        by_covariance = (self._inverse - np.outer(self._alpha, self._alpha)) / 2
        by_distance = self._joint * by_covariance * slope
        laplacian = np.diag(by_distance.sum(axis=1)) - by_distance
        by_column = np.empty(len(self._places))
        by_column[~self._is_joint] = _quadratic_forms(by_covariance, self._own)
        by_column[self._is_joint] = 2 * _quadratic_forms(laplacian, self._coordinates)
        by_table = np.bincount(self._places, by_column * self._weights, table.size).reshape(3, -1)
        by_joint = self._joint * (by_covariance * correlation).sum()
        by_noise = noise * by_covariance.trace()
        sums = [by_table.sum(axis=1), by_table.sum(axis=0), by_table.ravel()]
        return np.concatenate([[by_joint, by_noise], *sums])


def _quadratic_forms(matrix: Floats, columns: Floats) -> Floats:
    return np.asarray((matrix @ columns * columns).sum(axis=0))
