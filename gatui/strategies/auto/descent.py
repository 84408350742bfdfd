"""A trust-region descent on the local model, from its first probes until it stalls."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import msgspec
import numpy as np

from gatui.criteria import lowest
from gatui.space import Floats, Ids
from gatui.strategies.auto import choice, probes
from gatui.strategies.auto.window import Window, capacity, whitening
from gatui.strategies.base import Observations
from gatui.strategies.frame import FINEST, Frame, spread_over_ranks
from gatui.strategies.replay import Replay

_FIRST_RADIUS, _SMALL_RADIUS, _LEAST_RADIUS = 1.4, 1e-2, 1e-12
#: Earlier results say nothing of a gene that they moved by less than this share of its scale.
_UNMOVED = 1e-2

_replay: Replay[Window] = Replay()


class Inherits(IntEnum):
    """Which of the earlier results a descent learns from."""

    NONE = 0
    ALL = 1
    BEST = 2


class Place(msgspec.Struct, array_like=True):
    """Where a descent is. The rest of it is rebuilt from the observations."""

    #: The evaluation that it starts from.
    origin: int
    #: How many evaluations the session had when it began.
    since: int
    inherits: Inherits
    #: Above 1, it assumes for a while that the objective is rough, and narrows that much slower.
    patience: int = 1
    #: How many evaluations the session had when the probes were done; 0 until then.
    probed: int = 0
    radius: float = _FIRST_RADIUS
    #: The length of the last step, and the id of its evaluation.
    step: float = 0.0
    asked: int = 0
    rough: bool = False


@dataclass(frozen=True)
class Descent:
    observations: Observations
    loss: Floats
    frame: Frame
    place: Place

    def survey(self) -> probes.Survey:
        """The probes: of every gene, or of those that the inherited results hardly moved."""
        frame, origin = self.frame, self.observations.genomes[self.place.origin]
        scales = probes.first_scales(self.observations, frame, origin)
        offsets = frame.points(self.observations.genomes[self._inherited()]) - frame.points(origin)
        unknown = np.ones(frame.size, bool)
        if len(offsets) > 2 * frame.size:
            spreads = np.minimum(np.quantile(np.abs(offsets), 0.75, axis=0), frame.width)
            unknown = spreads <= (self.place.inherits == Inherits.ALL) * _UNMOVED * scales
            scales = np.where(unknown, scales, np.maximum(spreads, FINEST))
        loss = self.loss[: self.place.probed or None]
        return probes.survey(
            self.observations, loss, frame, origin, np.flatnonzero(unknown), scales
        )

    def stalled(self, tolerance: float) -> bool:
        """Whether it has stopped gaining, or gains too slowly to catch up with an earlier one."""
        place, own = self.place, self.loss[self.place.probed :]
        span = (3 * self.frame.size + 10) * place.patience
        if place.rough or place.radius > _SMALL_RADIUS:
            span *= 3
        if len(own) <= span:
            return place.radius < _LEAST_RADIUS
        best, before = float(own.min()), float(own[:-span].min())
        enough = tolerance * abs(best) + 0.1 * (best - float(self.loss.min()))
        return place.radius < _LEAST_RADIUS or not before - best > enough

    def points(self, rng: np.random.Generator) -> Iterator[Floats]:
        """The next points, most promising first. This moves `place` on."""
        place, frame, window = self.place, self.frame, self._window()
        surface = window.surface
        widest = float(np.linalg.norm(frame.width[:, None] * surface.shape.inverse))
        place.radius, place.rough = _rounded(min(self._radius(window), widest)), window.rough
        radius = place.radius / surface.unit
        z = choice.minimum(surface, frame, 0.7 * radius if window.rough else radius)
        place.step, place.asked = _rounded(np.linalg.norm(z) * surface.unit), len(self.loss)
        unusable = self.observations.failed | (self.observations.valid & np.isinf(self.loss))
        failed = place.since + np.flatnonzero(unusable[place.since :])
        failures = frame.points(self.observations.genomes[failed[-2 * frame.size :]])
        wide = window.rough and rng.random() < 0.8
        return choice.around(surface, frame, z, radius, wide, failures, rng)

    def _radius(self, window: Window) -> float:
        """The trust radius, after the latest results."""
        place, size, surface = self.place, self.frame.size, window.surface
        latest, best = self.loss[place.asked :], window.loss.min()
        if not place.asked:
            return place.radius
        radius, paid, tries = place.radius, latest.min(initial=np.inf) <= best, len(latest) ** 0.5
        if window.rough and not place.rough:
            radius = max(radius, 0.7 * surface.unit)
        elif window.rough:
            # Steady when one try in eight pays.
            radius *= np.exp((8 * paid - tries) / (4 * (size + 2) * place.patience))
        elif not paid:
            radius *= np.exp(-0.33 * tries / size**0.5)
        elif np.count_nonzero(window.loss == best) > 1:
            radius *= 1.5  # a plateau
        else:
            radius = np.clip(2 * place.step, radius * np.exp(-0.2 / size), 2 * radius)
        # Steps that drown in the noise would end the descent before it is found to be rough.
        return radius if window.rough else max(radius, 2 * surface.resolution() * surface.unit)

    def _inherited(self) -> Ids:
        known, room = self.loss[: self.place.since], capacity(self.frame.size)
        if self.place.inherits == Inherits.NONE:
            return np.arange(0)
        if self.place.inherits == Inherits.BEST:
            return lowest(known, room)
        return np.union1d(lowest(known, room // 3), spread_over_ranks(known, room - room // 3))

    def _window(self) -> Window:
        place, frame, genomes = self.place, self.frame, self.observations.genomes
        # A lesson is dear with many genes, so there it follows only some of the results.
        stride = 1 + frame.size // 50
        assumed_rough = (place.patience - 1) * 10 * (frame.size + 2)

        def advance(window: Window, step: int) -> Window:
            row = place.probed + step
            if not (np.isfinite(self.loss[row]) and self.observations.space.contains(genomes[row])):
                return window
            if step % stride == 0:
                window = window.taught(assume_rough=step < assumed_rough)
            return window.joined(frame.points(genomes[row]), self.loss[row])

        def inputs(steps: int) -> tuple[object, ...]:
            end = place.probed + steps
            scales = probes.first_scales(self.observations, frame, genomes[place.origin])
            ends = [frame.low, frame.high, scales, genomes[place.origin], genomes[end - 1]]
            fixed = place.origin, place.since, place.inherits, place.patience, place.probed
            results = zlib.crc32(
                self.loss[:end].tobytes() + self.observations.failed[:end].tobytes()
            )
            return *fixed, results, np.concatenate(ends).tobytes()

        return _replay.after(len(self.loss) - place.probed, self._first_window, advance, inputs)

    def _first_window(self) -> Window:
        place, frame, survey = self.place, self.frame, self.survey()
        own = np.arange(place.since, place.probed)[-capacity(frame.size) :]
        rows = np.unique(np.r_[place.origin, self._inherited(), np.array(survey.rows, int), own])
        rows = rows[np.isfinite(self.loss[rows])]
        # The centre must be in the space. Worse results a little outside it still teach.
        points, loss = frame.points(self.observations.genomes[rows]), self.loss[rows]
        inside = self.observations.space.contains(self.observations.genomes[rows])
        near = (np.abs(points - frame.clip(points)) < 10 * frame.width).all(axis=1)
        useful = inside | (near & (loss > self.loss[place.origin]))
        points, loss = points[useful], loss[useful]
        offsets = points - points[loss.argmin()]
        if survey.rows:
            # Results that barely differ would make the model as short-sighted as they are.
            apart = np.linalg.norm(offsets / survey.scales, axis=1) > 3 * _UNMOVED
            apart[loss.argmin()] = True
            points, loss, offsets = points[apart], loss[apart], offsets[apart]
        if len(survey.rows) > frame.size:
            return Window.of(points, loss, np.diag(survey.scales), lessons=5)
        return Window.of(points, loss, whitening(offsets, survey.scales), lessons=25)


def _rounded(number: float | np.floating) -> float:
    return float(f"{number:.3g}")
