"""`auto` for real genes: descents on a local model, cut short if an exact model turns up."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec
import numpy as np

from gatui.space import Floats
from gatui.strategies.auto import losses
from gatui.strategies.auto.exact import fit as exact
from gatui.strategies.auto.exact.model import NoModel
from gatui.strategies.auto.local import probes
from gatui.strategies.auto.local.descent import Descent, DescentMemo, WarmStart
from gatui.strategies.auto.space_filling import maximin
from gatui.strategies.base import Answer, Child, Done, Proposal, Request, parsed_memo
from gatui.strategies.coordinates import Coordinates
from gatui.strategies.deduplicator import EXHAUSTED, Deduplicator
from gatui.strategies.selection import best_inside

CONVERGED = "converged: an exact model explains the results, and its optimum has been tried"
#: After this many evaluations a descent is renewed, which bounds the cost of replaying it.
LONGEST_DESCENT = 1_200
#: Random vectors that an exact model must explain too, before the run may end.
_CHECKS = 4
#: With more results than this from elsewhere, it starts again from all that is known.
_MAX_FOREIGN = 8
_MAX_SLOWDOWN = 6
_MAX_FAILURES = 100
#: The relative gain below which a descent has stalled. The lowest total is only a means to the gap.
_TOLERANCE = 1e-11
_GAP_TOLERANCE = 3e-3


class Progress(msgspec.Struct, omit_defaults=True):
    """The memo."""

    #: A checksum of the criteria.
    criteria: int
    #: How many evaluations the session has once this plan is made.
    rows: int = 0
    #: How many descents have stalled. One turn in four is patient; the others start elsewhere.
    turn: int = 0
    place: DescentMemo | None = None
    #: The exact model is next tried at this many evaluations.
    fit: int = 0
    checks: int = 0


def propose(request: Request) -> Answer:
    observations = request.observations
    criteria = zlib.crc32(repr(observations.criteria).encode())
    progress = parsed_memo(request.memo, Progress) or Progress(criteria)
    best = best_inside(observations, observations.loss)
    foreign = range(progress.rows, len(observations.loss))
    if progress.criteria != criteria or len(foreign) > _MAX_FOREIGN or best in foreign:
        progress = Progress(criteria, checks=progress.checks)
    return _Planner(request, progress).proposal(best)


class _Planner:
    """Makes one proposal, and moves `progress` on."""

    def __init__(self, request: Request, progress: Progress) -> None:
        observations = request.observations
        self.observations = observations
        self.progress = progress
        self.count = request.count
        self.rng = request.rng
        self.coordinates = Coordinates(observations.space)
        self.deduplicator = Deduplicator(observations, request.pending)
        self.rows = len(observations.loss)
        self.seeks_gap = losses.seeks_gap(observations)

    def proposal(self, best: int | None) -> Answer:
        if best is None or not self.coordinates.size:
            return self._first_vectors()
        # A start may be far worse than no knowledge at all, as an overfit one is.
        middle = self.coordinates.genome(self.coordinates.middle)
        early = self.progress.place is None and self.rows <= 2 * self.coordinates.size
        if early and self.observations.find(middle) is None:
            genomes = chain([middle], self._near(self.observations.genomes[best]))
            return self._plan("probe", "trying the middle of the box", genomes)
        return self._solve(best) or self._descend()

    def _first_vectors(self) -> Answer:
        """With no result yet: the start and its first probes, or after a failure, anywhere."""
        observations = self.observations
        coordinates = self.coordinates
        start = (
            coordinates.genome(coordinates.middle)
            if observations.space.start is None
            else observations.space.start
        )
        if observations.find(start) is None:
            scales = probes.first_scales(coordinates, start)
            first = probes.probe(
                observations,
                observations.loss,
                coordinates,
                start,
                np.arange(coordinates.size),
                scales,
            )
            genomes = chain([start], first.wanted, self._near(start))
            return self._plan("probe", "trying the start", genomes)
        near = islice(self._near(start), (self.count + self.rows % 3) // 3)
        failed = observations.genomes[np.flatnonzero(observations.failed)[-_MAX_FAILURES:]]
        far = maximin(observations.space, failed, Deduplicator(observations), self.rng)
        return self._plan("random", "looking for a vector that works", chain(near, far))

    def _solve(self, best: int) -> Answer | None:
        """The exact model's next step, if there is such a model."""
        observations = self.observations
        progress = self.progress
        size = self.coordinates.size
        if self.rows < progress.fit or not exact.can_fit(observations, size):
            return None
        optimum_failed = 0 < progress.fit < self.rows and observations.failed[progress.fit]
        model = (
            NoModel.REFUTED if optimum_failed else exact.fit(observations, self.coordinates, best)
        )
        better = model if isinstance(model, NoModel) else model.improvement(observations)
        if better is None:
            if progress.checks >= _CHECKS:
                return Done(CONVERGED)
            progress.fit = 0
            progress.checks = progress.checks + self.count
            note = (
                f"checking the exact model far away, {min(progress.checks, _CHECKS)} of {_CHECKS}"
            )
            return self._plan("check", note, [])
        if better is NoModel.REFUTED:
            progress.fit = self.rows + 20 + self.rows // 4
            progress.checks = 0
        elif (
            better is NoModel.UNDETERMINED
            or observations.find(self.coordinates.genome(better)) is not None
        ):
            progress.fit = self.rows + 1 + size**2 // 50 + self.rows // 500
        else:
            progress.fit = self.rows
            progress.checks = progress.checks + self.count - 1
            note = "trying the optimum of an exact model"
            return self._plan("optimum", note, [self.coordinates.genome(better)])
        return None

    def _descend(self) -> Answer:
        progress = self.progress
        place = self.progress.place
        if place is None or np.isinf(self._loss(place.since)[place.origin]):
            place = self._first_place()
        elif place.probed and self._descent(place).stalled(
            _GAP_TOLERANCE if self.seeks_gap else _TOLERANCE
        ):
            progress.turn = progress.turn + 1
            progress.place = None
            if self._starts_elsewhere():
                return self._random_restart()
            place = self._first_place()
        elif place.probed and self.rows - place.probed > LONGEST_DESCENT:
            place = self._from_best(WarmStart.BEST)
        progress.place = place
        descent = self._descent(place)
        if not place.probed:
            probing = descent.probing()
            if probing.wanted:
                done = len(probing.rows)
                wanted = len(probing.wanted)
                total = max(done + wanted, probing.planned)
                note = f"probing scales, {done + min(self.count, wanted)} of {total}"
                near = self._near(self.observations.genomes[place.origin], probing.scales)
                return self._plan("probe", note, chain(probing.wanted, near))
            place.probed = self.rows
        points = descent.points(self.rng)
        note = "averaging over a rough surface" if place.rough else "following a local model"
        note += f", descent {progress.turn + 1}" if progress.turn else ""
        return self._plan("model", note, map(self.coordinates.genome, points))

    def _starts_elsewhere(self) -> bool:
        turn = self.progress.turn
        return turn > 0 and turn % 4 != 2 and not self.seeks_gap

    def _first_place(self) -> DescentMemo:
        observations = self.observations
        turn = self.progress.turn
        last = self.rows - 1
        usable = np.isfinite(self._loss(last)[last])
        if (
            self._starts_elsewhere()
            and usable
            and observations.space.contains(observations.genomes[last])
        ):
            return DescentMemo(last, last, WarmStart.NONE)
        if turn % 4 != 2:
            return self._from_best(WarmStart.ALL)
        return self._from_best(WarmStart.NONE, min(2 + turn // 4, _MAX_SLOWDOWN))

    def _from_best(self, warm_start: WarmStart, slowdown: int = 1) -> DescentMemo:
        origin = best_inside(self.observations, self._loss(self.rows))
        assert origin is not None
        return DescentMemo(origin, self.rows, warm_start, slowdown)

    def _random_restart(self) -> Answer:
        origin = self.observations.genomes[self._from_best(WarmStart.NONE).origin]
        centre = self.coordinates.points(origin)
        reach = 5 * probes.first_scales(self.coordinates, origin)
        low = self.coordinates.clip(centre - reach)
        high = self.coordinates.clip(centre + reach)
        genomes = (self.coordinates.genome(self.rng.uniform(low, high)) for _ in range(self.count))
        return self._plan("random", "starting a descent somewhere else", genomes)

    def _descent(self, place: DescentMemo) -> Descent:
        return Descent(self.observations, self._loss(place.since), self.coordinates, place)

    def _loss(self, since: int) -> Floats:
        if not self.seeks_gap:
            loss = self.observations.loss
        elif self.progress.turn % 2:
            loss = losses.penalized_gap(self.observations, since)
        else:
            loss = losses.total_error(self.observations)
        usable = losses.without_penalty(loss)
        return loss if usable is loss or best_inside(self.observations, usable) is None else usable

    def _near(self, genome: Floats, scales: Floats | None = None) -> Iterator[Floats]:
        if scales is None:
            scales = probes.first_scales(self.coordinates, genome)
        centre = self.coordinates.points(genome)
        size = self.coordinates.size
        while size:
            yield self.coordinates.genome(
                centre + scales * self.rng.standard_normal(size) / size**0.5
            )

    def _plan(self, origin: str, note: str, genomes: Iterable[Floats]) -> Answer:
        """The first new ones of `genomes`. Random vectors fill what is left of the batch."""
        new = filter(self.deduplicator.claim, islice(genomes, 2 * self.count + 20))
        children = [Child(genome, origin) for genome in islice(new, self.count)]
        while len(children) < self.count:
            if (genome := self.deduplicator.claim_random(self.rng)) is None:
                break
            children.append(Child(genome, "random"))
        self.progress.rows = self.rows + len(children)
        memo = msgspec.to_builtins(self.progress)
        return Proposal(children, note, memo=memo) if children else Done(EXHAUSTED)
