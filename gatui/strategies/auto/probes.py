"""Finds each gene's scale by moving it alone, until its step has an effect like the others'."""

from dataclasses import dataclass

import numpy as np

from gatui.space import Floats, Ids
from gatui.strategies.base import Observations
from gatui.strategies.frame import FINEST, Frame

_MOST_ROUNDS = 5
#: The longest move of a gene towards its own minimum, in its scale.
_LEAP = 6
#: With fewer genes a full quadratic is only a few evaluations away, and the leap saves nothing.
_LEAP_GENES = 4
#: A step is about right if its effect is within these multiples of the usual one.
_TOO_WEAK, _TOO_STRONG = 1e-3, 30


@dataclass(frozen=True)
class Survey:
    scales: Floats
    #: The probes that have been paid for.
    rows: list[int]
    #: The genomes to try next. With none, the scales are known.
    wanted: list[Floats]
    #: How many probes it takes if every first guess is about right.
    planned: int


def first_scales(observations: Observations, frame: Frame, origin: Floats) -> Floats:
    """The first probes' steps."""
    start = observations.space.start
    scales = frame.guessed_scales(frame.points(origin if start is None else start))
    return scales * np.where(scales < frame.box_scales(), 0.5, 0.9)


def survey(
    observations: Observations,
    loss: Floats,
    frame: Frame,
    origin: Floats,
    genes: Ids,
    guess: Floats,
) -> Survey:
    """Probes `genes` around the genome `origin`. It looks its earlier probes up."""
    centre = frame.points(origin)
    inward = np.where(centre < frame.middle, 1.0, -1.0)
    steps, scales = guess * inward, guess.copy()
    level = _loss_at(observations, loss, origin)[1]
    rows, wanted, planned = [], [], 2 * len(genes)
    usual = np.nan
    seen: dict[int, list[tuple[float, float]]] = {}
    for lap in range(_MOST_ROUNDS):
        changes = {}
        for gene in genes:
            genome = frame.moved(origin, gene, centre[gene] + steps[gene])
            row, value = _loss_at(observations, loss, genome)
            if row is None:
                wanted.append(genome)
            else:
                rows.append(row)
                changes[gene] = value - level
                step = frame.points(genome)[gene] - centre[gene]
                if step and np.isfinite(changes[gene]):
                    seen.setdefault(gene, []).append((step, changes[gene]))
        if wanted or not np.isfinite(level):
            break
        if lap == 0:
            effects = [abs(change) for change in changes.values() if np.isfinite(change)]
            usual = _usual_effect(level, effects)
        again = []
        for gene, change in changes.items():
            factor = _correction(abs(change), usual, frame.box_scales()[gene] / scales[gene])
            if factor != 1 or lap == 0:
                again.append(gene)
                factor = max(factor, FINEST / scales[gene])
                scales[gene] *= factor
                # The second probe goes on downhill, or else to the other side.
                step = steps[gene] * (2 if factor == 1 and change < 0 else -factor)
                fits = frame.low[gene] <= centre[gene] + step <= frame.high[gene]
                steps[gene] = step if fits else inward[gene] * scales[gene] * (1 + (factor == 1))
        genes = np.array(again, np.int64)
    if wanted or not seen:
        return Survey(scales, rows, wanted, planned)
    slopes, bends = _parabolas(seen, scales)
    # If the genes don't interact, each one's own minimum is the answer.
    stiffness = np.maximum(2 * bends, np.abs(slopes) / _LEAP + 1e-300)
    leap = frame.genome(centre - scales * slopes / stiffness)
    if len(seen) == frame.size >= _LEAP_GENES and _loss_at(observations, loss, leap)[0] is None:
        wanted.append(leap)
    return Survey(_evened(scales, slopes, bends, 2 * frame.box_scales()), rows, wanted, planned)


def _parabolas(seen: dict[int, list[tuple[float, float]]], scales: Floats) -> tuple[Floats, Floats]:
    """Each gene's `slope * u + bend * u²`, u in its scale, from its last two (step, change)."""
    slopes, bends = np.zeros((2, len(scales)))
    for gene, probes in seen.items():
        steps, changes = np.array(probes[-2:]).T
        steps, changes = steps / scales[gene], np.clip(changes, -1e200, 1e200)
        if steps[0] != steps[-1]:
            rates = changes / steps
            bends[gene] = (rates[1] - rates[0]) / (steps[1] - steps[0])
            slopes[gene] = rates[1] - bends[gene] * steps[1]
    return slopes, bends


def _evened(scales: Floats, slopes: Floats, bends: Floats, most: Floats) -> Floats:
    """Scales at which the genes' effects are more alike."""
    effects = np.maximum(np.abs(bends), 0.1 * np.abs(slopes))
    if not (known := effects > 0).any():
        return scales
    factors = np.ones(len(scales))
    factors[known] = np.quantile(effects[known], 0.3) ** 0.3 / effects[known] ** 0.3
    return np.minimum(scales * np.clip(factors, 1e-3, 30), most)


def _loss_at(observations: Observations, loss: Floats, genome: Floats) -> tuple[int | None, float]:
    row = observations.find(genome)
    return (None, np.nan) if row is None or row >= len(loss) else (row, float(loss[row]))


def _usual_effect(level: float, effects: list[float]) -> float:
    """The score's own size, as for an error, unless the probes show that to mean nothing."""
    if not any(effects):
        return abs(level)
    low, high = np.quantile([effect for effect in effects if effect], [0, 0.75])
    return min(max(abs(level), float(low)), 10 * float(high))


def _correction(effect: float, usual: float, most: float) -> float:
    """The factor for a step, if its effect grows with its square."""
    if not np.isfinite(effect):
        return 0.3
    if effect > _TOO_STRONG * usual > 0:
        return float(np.sqrt(usual / effect))
    if effect <= _TOO_WEAK * usual and most > 1.5:
        return min(most, float(np.sqrt(0.1 * usual / effect)) if effect else 1e4)
    return 1.0
