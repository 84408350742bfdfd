"""The results that the local model learns from, and how they change as new ones come in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gatui.space import Floats
from gatui.strategies.auto.learning import improved
from gatui.strategies.auto.shape import Shape, quadratic_terms
from gatui.strategies.auto.surface import Surface

#: Results farther away than this many usual steps would drown the near ones.
_FARTHEST = 1e4
#: How much longer, or shorter, steps become in a direction that paid, or did not.
_PAID, _WASTED = 0.35, -0.03


def capacity(genes: int) -> int:
    """Enough for a full quadratic with some to spare, while that is cheap."""
    return min(int(1.8 * quadratic_terms(genes)) + 10, max(280, 3 * genes))


@dataclass(frozen=True)
class Window:
    #: Oldest first.
    points: Floats
    loss: Floats
    shape: Shape
    #: The objective is rugged or noisy at this scale, so the best result may only be lucky.
    rough: bool = False

    @classmethod
    def of(cls, points: Floats, loss: Floats, basis: Floats, lessons: int) -> "Window":
        shape = Shape.first(basis)
        near = shape.distances(points - points[loss.argmin()]) <= _FARTHEST
        window = cls(points[near], loss[near], shape)
        for _ in range(lessons):
            window = replace(window, shape=improved(window.surface, rough=False))
        return window

    @cached_property
    def centre(self) -> Floats:
        """The best point or, where it is rough, a mean of the better recent ones as in CMA-ES."""
        if not self.rough:
            return np.asarray(self.points[self.loss.argmin()])
        recent = 3 * self.points.shape[1] + 6
        order = np.argsort(self.loss[-recent:], kind="stable")[: int(0.4 * recent)]
        weights = np.log(len(order) + 0.5) - np.log1p(np.arange(len(order)))
        points = self.points[-recent:][order]
        return np.asarray(points[0] + weights @ (points - points[0]) / weights.sum())

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.shape, self.points, self.loss, self.centre)

    def taught(self, assume_rough: bool) -> "Window":
        shape = improved(self.surface, self.rough)
        unexplained = shape.terms.ripple + shape.terms.noise
        # It takes more to become rough than to stay so.
        core, share = (0.7, 0.05) if self.rough else (2.5, 0.3)
        rough = assume_rough or (shape.core > core and unexplained > share)
        return replace(self, shape=shape, rough=rough)

    def joined(self, point: Floats, loss: float) -> "Window":
        """With one more result. Once it is full, a far and old one makes room."""
        shape, size, paid = self.shape, len(point), loss < self.loss.min()
        move = (point - self.centre) @ shape.inverse
        length = np.linalg.norm(move)
        if (
            length > _FARTHEST * max(1, shape.distances(self.points - self.centre).max())
            and not paid
        ):
            return self
        if length:
            stretch = np.array([_PAID if paid else _WASTED]) / size
            shape = shape.stretched(move[:, None] / length, stretch)
        points, losses = np.vstack([self.points, point]), np.append(self.loss, loss)
        if len(points) > capacity(size):
            ages = np.exp(np.linspace(0.5, 0, len(points)))
            remoteness = shape.distances(points - points[losses.argmin()]) * ages
            leaving = 0 if self.rough else remoteness[:-1].argmax()
            points, losses = np.delete(points, leaving, axis=0), np.delete(losses, leaving)
        return Window(points, losses, shape, self.rough)


def whitening(offsets: Floats, scales: Floats) -> Floats:
    """A basis in which `offsets` point evenly in all directions, and have a median length of 1.

    This is Tyler's estimate of scatter, which a few far rows can't sway.
    """
    size = len(scales)
    z = offsets[offsets.any(axis=1)] / scales
    basis = np.diag(scales)
    if not len(z):
        return basis
    for _ in range(min(8, len(z) // size)):
        directions = z / np.linalg.norm(z, axis=1, keepdims=True)
        spreads, axes = np.linalg.eigh(directions.T @ directions * size / len(z))
        roots = np.sqrt(np.maximum(spreads, 0) + 0.1)
        z, basis = z @ (axes / roots), (axes * roots).T @ basis
    return np.asarray(basis * np.median(np.linalg.norm(z, axis=1)))
