"""Checks an evaluation's reports against the boundary that the worker has set for it."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any


class BoundaryCheck:
    """Follows one evaluation. `boundary` has the fields of `gatui.boundary.Boundary`, or is None.

    The boundary may be replaced at any time, and may watch other metrics than the one before.
    """

    def __init__(self, boundary: Mapping[str, Any] | None = None) -> None:
        self.boundary = boundary
        self._latest: dict[str, float] = {}
        self._weights: Mapping[str, float] = {}
        self._lowest = math.inf
        #: Each metric's extremes, for a boundary that comes when the evaluation is under way.
        self._least: dict[str, float] = {}
        self._greatest: dict[str, float] = {}

    def should_stop(self, step: float, metrics: Mapping[str, float], *, printed: bool) -> bool:
        self._latest.update(metrics)
        for name, value in metrics.items():
            if math.isfinite(value):
                self._least[name] = min(value, self._least.get(name, value))
                self._greatest[name] = max(value, self._greatest.get(name, value))
        boundary = self.boundary
        if not boundary or not boundary["weights"].keys() <= self._latest.keys():
            return False
        self._follow(boundary["weights"])
        if printed and not boundary["for_printed"]:
            return False
        passed = bisect_right(boundary["steps"], step)
        return bool(passed and self._lowest > boundary["ceilings"][passed - 1])

    def _follow(self, weights: Mapping[str, float]) -> None:
        if weights != self._weights:
            self._weights = weights
            self._lowest = sum(self._lowest_term(name, weights[name]) for name in weights)
        loss = sum(weight * self._latest[name] for name, weight in weights.items())
        if math.isfinite(loss):
            self._lowest = min(self._lowest, loss)

    def _lowest_term(self, name: str, weight: float) -> float:
        extremes = self._least if weight > 0 else self._greatest
        return weight * extremes[name] if name in extremes else math.inf
