"""Early stopping, by a model of the gain that is still to come.

Stopping by rank prefers fast starters, and a stopped run never shows that it would have won. So at
a few steps, the *rungs*, a Gaussian process learns from the finished runs how much a run with these
parameters and this loss goes on to gain. A run stops if its chance to beat the best is small for
what is left of its cost.

x       a run's lowest loss up to a rung
y       its final loss
w       a warp that is linear near the best y, and logarithmic far from it
gain    w(x) - w(y)
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from gatui.space import Floats, Space
from gatui.strategies.auto.bayes.gp import fit
from gatui.strategies.auto.bayes.kernel import Kernel

#: The rungs, as shares of the longest finished run's reports.
_RUNGS = (0.04, 0.08, 0.15, 0.3, 0.6)
_CHANCE = 0.1
_KNEE = 1.0
_FIRST = 2
_FIT_FROM = 8
_FLOOR = 0.3
_COST_POWER = 1.0
_GRID = 40
_QUANTILE = 0.25


@dataclass(frozen=True)
class FinishedRun:
    """An evaluation that ran to its end."""

    genome: Floats
    #: Rising, and the lowest loss that had been reported by each.
    steps: Floats
    lowest: Floats
    loss: float


class StoppingRule:
    """What the finished runs say of those that are under way."""

    def __init__(self, space: Space, runs: Sequence[FinishedRun], best: float) -> None:
        self._best = best
        self._space = space
        longest = max(runs, key=lambda run: run.steps[-1]).steps
        places = {max(0, round(share * len(longest)) - 1) for share in _RUNGS}
        self._rungs = []
        self._knee = _knee(runs, best)
        losses = np.sort([run.loss for run in runs])
        rival = losses[int(_QUANTILE * (len(runs) - 1))]
        self._bar = max(0.0, float(self._warped(np.array([rival]))[0])) if self._knee else 0.0
        for place in sorted(places):
            step = float(longest[place])
            went_on = [run for run in runs if run.steps[0] <= step < run.steps[-1]]
            if len(went_on) >= _FIRST and self._knee > 0:
                left = 1 - (place + 1) / len(longest)
                self._rungs.append(self._rung(step, left, went_on))

    def ceilings(self, genome: Floats, cost: float = 1.0) -> dict[float, float]:
        """By step. `cost` is the whole run's, as a multiple of the usual one."""
        point = self._space.to_unit(genome)
        ceilings = {}
        for rung in self._rungs:
            wanted = min(0.5, _CHANCE * rung.share_left * cost**_COST_POWER)
            ceilings[rung.step] = self._unwarped(rung.ceiling(point, self._bar, wanted))
        return ceilings

    def estimate(self, genome: Floats, step: float, lowest: float) -> float | None:
        """The final loss of a run that had got this far, which is never below the best."""
        passed = [rung for rung in self._rungs if rung.step <= step]
        if not passed:
            return None
        x = self._warped(np.array([lowest]))
        gain = passed[-1].gains(self._space.to_unit(genome), x)[0]
        return self._unwarped(max(float(x[0] - gain[0]), 0.05))

    def _rung(self, step: float, share_left: float, runs: Sequence[FinishedRun]) -> "_Rung":
        lowest = [run.lowest[np.searchsorted(run.steps, step, "right") - 1] for run in runs]
        x = self._warped(np.array(lowest))
        y = self._warped(np.array([run.loss for run in runs]))
        points = self._space.to_unit(np.array([run.genome for run in runs]))
        return _Rung(step, share_left, self._space, points, x, x - y)

    def _warped(self, loss: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(np.arcsinh((loss - self._best) / self._knee), -30, 30))

    def _unwarped(self, warped: float) -> float:
        return min(self._best + self._knee * math.sinh(warped), sys.float_info.max)


@dataclass
class _Rung:
    """The model of the gain after one step."""

    step: float
    share_left: float
    space: Space
    points: Floats
    x: Floats
    gain: Floats

    def ceiling(self, point: Floats, bar: float, wanted: float) -> float:
        """The highest warped x that leaves at least the `wanted` chance to beat the best."""
        x = np.linspace(bar, max(self.x.max(), bar) + 3, _GRID)
        mean, deviation = self.gains(point, x)
        chance = stdtr(len(self.x), (bar + mean - x) / deviation)
        hopeful = np.flatnonzero(chance >= wanted)
        if not len(hopeful):
            return bar
        last = hopeful[-1]
        if last == len(x) - 1:
            return float(x[last])
        return float(np.interp(wanted, chance[[last + 1, last]], x[[last + 1, last]]))

    def gains(self, point: Floats, x: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation of the gain, for each x."""
        level, scale = self._standard
        kernel, inverse, weights = self._process
        cross = kernel(self._inputs(np.tile(point, (len(x), 1)), x), self._known)
        explained = np.einsum("ij,ij->i", cross @ inverse, cross)
        variance = np.maximum(kernel.joint + kernel.separate - explained, 0) + kernel.noise
        return level + scale * (cross @ weights), scale * np.sqrt(variance)

    @cached_property
    def _standard(self) -> tuple[float, float]:
        """A few gains may agree by chance, so their size counts as some of their spread."""
        level = float(self.gain.mean())
        squares = np.sum((self.gain - level) ** 2) + level**2 + _FLOOR**2 * self.share_left
        return level, float(np.sqrt(squares / len(self.gain)))

    @cached_property
    def _known(self) -> Floats:
        return self._inputs(self.points, self.x)

    def _inputs(self, points: Floats, x: Floats) -> Floats:
        return np.column_stack([points, np.clip(x, -1, 6) / 3])

    @cached_property
    def _process(self) -> tuple[Kernel, Floats, Floats]:
        level, scale = self._standard
        targets = (self.gain - level) / scale
        unordered = np.r_[self.space.unordered, False]
        if len(targets) >= _FIT_FROM:
            kernel = fit(self._known, targets, unordered)
        else:
            kernel = Kernel(unordered, np.full(len(unordered), 4 / len(unordered)), 0.6, 0.6, 0.1)
        covariance = kernel(self._known, self._known) + kernel.noise * np.eye(len(targets))
        inverse = np.asarray(np.linalg.inv(covariance), float)
        return kernel, inverse, inverse @ targets


def _knee(runs: Sequence[FinishedRun], best: float) -> float:
    """The size of the differences that matter among finished runs."""
    behind = np.array([run.loss / 2 - best / 2 for run in runs])
    behind = behind[behind > 0]
    return float(2 * _KNEE * np.median(behind)) if len(behind) else 0.0
