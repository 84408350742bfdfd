"""Early stopping, by a model of the gain that is still to come.

Stopping by rank prefers fast starters, and a stopped run never shows that it would have won. So at
a few steps, the *rungs*, a Gaussian process learns from the finished runs how much a run with these
parameters and this loss goes on to gain. A run stops if its chance to reach the bar is small for
what is left of its cost.

w       asinh((loss - best) / unit): linear near the best loss, and logarithmic far from it
unit    how far the median finished run is behind the best
x       w of a run's lowest loss up to a rung
gain    x - w(its final loss)
bar     w at the lower quartile of the final losses. A bar at the best itself would leave the search
        too few exact results near its best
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
_RUNGS = (0.06, 0.12, 0.25, 0.5)
#: The chance that a run needs for the cost of one whole usual run, and the most that it ever needs.
_CHANCE = 0.1
_MOST_CHANCE = 0.5
#: With more finished runs than this, the chance that is needed falls with their square. Stopping
#: pays while the search looks around; later it needs exact results to refine its best.
_EARLY_RUNS = 15
_BAR_QUANTILE = 0.25
#: The finished runs that it takes to stop any, and to fit the kernel instead of assuming one.
_LEAST_RUNS = 2
_RUNS_TO_FIT = 8
#: The deviation that a gain is assumed to have before any is seen.
_PRIOR_DEVIATION = 0.3
#: An estimate stays this far behind the best, so that the search never takes it for the best.
_LEAST_ESTIMATE = 0.05
_MOST_WARPED = 30
_GRID = 40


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
        self._space = space
        self._best = best
        self._rungs: list[_Rung] = []
        self._chance = _CHANCE * min(1.0, _EARLY_RUNS / len(runs)) ** 2
        losses = np.sort([run.loss for run in runs])
        behind = losses[losses > best] / 2 - best / 2  # halved, since the difference could overflow
        self._unit = min(2 * float(np.median(behind)), sys.float_info.max) if len(behind) else 0.0
        if not self._unit:
            return
        quartile = losses[[int(_BAR_QUANTILE * (len(runs) - 1))]]
        self._bar = max(0.0, float(self._warped(quartile)[0]))
        longest = max(runs, key=lambda run: run.steps[-1]).steps
        for reports in sorted({max(1, round(share * len(longest))) for share in _RUNGS}):
            step = float(longest[reports - 1])
            went_on = [run for run in runs if run.steps[0] <= step < run.steps[-1]]
            if len(went_on) >= _LEAST_RUNS:
                self._rungs.append(self._rung(step, 1 - reports / len(longest), went_on))

    def ceilings(self, genome: Floats, cost: float = 1.0) -> dict[float, float]:
        """By step, the highest loss that lets a run go on. `cost` is a multiple of the usual."""
        point = self._space.to_unit(genome)
        ceilings = {}
        for rung in self._rungs:
            chance = min(_MOST_CHANCE, self._chance * rung.share_left * cost)
            ceilings[rung.step] = self._unwarped(rung.ceiling(point, self._bar, chance))
        return ceilings

    def estimate(self, genome: Floats, step: float, lowest: float) -> float | None:
        """The final loss of a run that had got this far. None before the first rung."""
        passed = [rung for rung in self._rungs if rung.step <= step]
        if not passed:
            return None
        x = self._warped(np.array([lowest]))
        gain, _ = passed[-1].gains(self._space.to_unit(genome), x)
        return self._unwarped(max(float(x[0] - gain[0]), _LEAST_ESTIMATE))

    def _rung(self, step: float, share_left: float, runs: Sequence[FinishedRun]) -> "_Rung":
        lowest = [run.lowest[np.searchsorted(run.steps, step, "right") - 1] for run in runs]
        x = self._warped(np.array(lowest))
        final = self._warped(np.array([run.loss for run in runs]))
        points = self._space.to_unit(np.array([run.genome for run in runs]))
        return _Rung(step, share_left, self._space, points, x, x - final)

    def _warped(self, loss: Floats) -> Floats:
        with np.errstate(over="ignore"):
            warped = np.arcsinh((loss - self._best) / self._unit)
        return np.asarray(np.clip(warped, -_MOST_WARPED, _MOST_WARPED))

    def _unwarped(self, warped: float) -> float:
        return min(self._best + self._unit * math.sinh(warped), sys.float_info.max)


@dataclass
class _Rung:
    """The model of the gain after one step. It is fitted when it is first asked."""

    step: float
    share_left: float
    space: Space
    #: Of the finished runs: their unit coordinates, their x, and their gain.
    points: Floats
    x: Floats
    gain: Floats

    def ceiling(self, point: Floats, bar: float, wanted: float) -> float:
        """The highest x that leaves at least the `wanted` chance to reach the bar."""
        x = np.linspace(bar, max(self.x.max(), bar) + 3, _GRID)
        mean, deviation = self.gains(point, x)
        # Student's t, since the deviation is itself estimated from these few runs.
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
        level, scale = self._level_and_scale
        kernel, inverse, weights = self._process
        cross = kernel(_inputs(np.tile(point, (len(x), 1)), x), _inputs(self.points, self.x))
        explained = np.einsum("ij,ij->i", cross @ inverse, cross)
        variance = np.maximum(kernel.joint + kernel.separate - explained, 0) + kernel.noise
        return level + scale * (cross @ weights), scale * np.sqrt(variance)

    @cached_property
    def _level_and_scale(self) -> tuple[float, float]:
        """A few gains may agree by chance, so their size counts as some of their spread."""
        level = float(self.gain.mean())
        prior = level**2 + _PRIOR_DEVIATION**2 * self.share_left
        squares = np.sum((self.gain - level) ** 2) + prior
        return level, float(np.sqrt(squares / len(self.gain)))

    @cached_property
    def _process(self) -> tuple[Kernel, Floats, Floats]:
        """The kernel, the inverse of the covariance, and that times the targets."""
        level, scale = self._level_and_scale
        targets = (self.gain - level) / scale
        inputs = _inputs(self.points, self.x)
        unordered = np.r_[self.space.unordered, False]
        if len(targets) >= _RUNS_TO_FIT:
            kernel = fit(inputs, targets, unordered)
        else:
            weights = np.full(len(unordered), 4 / len(unordered))
            kernel = Kernel(unordered, weights, joint=0.6, separate=0.6, noise=0.1)
        covariance = kernel(inputs, inputs) + kernel.noise * np.eye(len(targets))
        inverse = np.asarray(np.linalg.inv(covariance), float)
        return kernel, inverse, inverse @ targets


def _inputs(points: Floats, x: Floats) -> Floats:
    """x is one more gene, scaled so that its usual range is about 1."""
    return np.column_stack([points, np.clip(x, -1, 6) / 3])
