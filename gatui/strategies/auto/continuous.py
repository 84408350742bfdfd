"""`auto` for real genes: descents on a local model, cut short if an exact model turns up."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec
import numpy as np

from gatui.space import Floats
from gatui.strategies.auto import exact, goal, probes
from gatui.strategies.auto.descent import Descent, Inherits, Place
from gatui.strategies.auto.mixed.spread import spread_out
from gatui.strategies.auto.quadratic import Doubt
from gatui.strategies.base import Answer, Child, Done, Proposal, Request, parsed_memo
from gatui.strategies.frame import Frame, best_inside
from gatui.strategies.novelty import EXHAUSTED, Novelty

CONVERGED = "converged: an exact model explains the results, and its optimum has been tried"
#: After this many evaluations a descent is renewed, which bounds the cost of replaying it.
LONGEST_DESCENT = 1_200
#: Random vectors that an exact model must explain too, before the run may end.
_CHECKS = 4
#: With more results than this from elsewhere, it starts again from all that is known.
_FEW = 8
_MOST_PATIENCE = 6
_MOST_FAILURES = 100
#: The relative gain below which a descent has stalled. The lowest total is only a means to the gap.
_TOLERANCE, _GAP_TOLERANCE = 1e-11, 3e-3


class Progress(msgspec.Struct, omit_defaults=True):
    #: A checksum of the criteria.
    criteria: int
    #: How many evaluations the session has once this plan is made.
    rows: int = 0
    #: How many descents have stalled. One turn in four is patient; the others start elsewhere.
    turn: int = 0
    place: Place | None = None
    #: The exact model is next tried at this many evaluations.
    fit: int = 0
    checks: int = 0


def propose(request: Request) -> Answer:
    observations = request.observations
    aim = zlib.crc32(repr(observations.criteria).encode())
    progress = parsed_memo(request.memo, Progress) or Progress(aim)
    best = best_inside(observations, observations.loss)
    foreign = range(progress.rows, len(observations.loss))
    if progress.criteria != aim or len(foreign) > _FEW or best in foreign:
        progress = Progress(aim, checks=progress.checks)
    return _Planner(request, progress).proposal(best)


class _Planner:
    def __init__(self, request: Request, progress: Progress) -> None:
        observations = request.observations
        self.observations, self.progress, self.count, self.rng = (
            observations,
            progress,
            request.count,
            request.rng,
        )
        self.frame, self.novelty = Frame(observations.space), Novelty(observations, request.pending)
        self.rows = len(observations.loss)
        self.seeks_gap = goal.seeks_gap(observations)

    def proposal(self, best: int | None) -> Answer:
        if best is None or not self.frame.size:
            return self._open()
        # A start may be far worse than no knowledge at all, as an overfit one is.
        middle = self.frame.genome(self.frame.middle)
        early = self.progress.place is None and self.rows <= 2 * self.frame.size
        if early and self.observations.find(middle) is None:
            genomes = chain([middle], self._near(self.observations.genomes[best]))
            return self._plan("probe", "trying the middle of the box", genomes)
        return self._solve(best) or self._descend()

    def _open(self) -> Answer:
        """With no result yet: the start and its first probes, or after a failure, anywhere."""
        observations, frame = self.observations, self.frame
        start = (
            frame.genome(frame.middle)
            if observations.space.start is None
            else observations.space.start
        )
        if observations.find(start) is None:
            scales = probes.first_scales(observations, frame, start)
            first = probes.survey(
                observations, observations.loss, frame, start, np.arange(frame.size), scales
            )
            genomes = chain([start], first.wanted, self._near(start))
            return self._plan("probe", "trying the start", genomes)
        near = islice(self._near(start), (self.count + self.rows % 3) // 3)
        failed = observations.genomes[np.flatnonzero(observations.failed)[-_MOST_FAILURES:]]
        far = spread_out(observations.space, failed, Novelty(observations), self.rng)
        return self._plan("random", "looking for a vector that works", chain(near, far))

    def _solve(self, best: int) -> Answer | None:
        """The exact model's next step, if there is such a model."""
        observations, progress, size = self.observations, self.progress, self.frame.size
        if self.rows < progress.fit or not exact.can_fit(observations, size):
            return None
        optimum_failed = 0 < progress.fit < self.rows and observations.failed[progress.fit]
        model = Doubt.REFUTED if optimum_failed else exact.fit(observations, self.frame, best)
        better = model if isinstance(model, Doubt) else model.improvement(observations)
        if better is None:
            if progress.checks >= _CHECKS:
                return Done(CONVERGED)
            progress.fit, progress.checks = 0, progress.checks + self.count
            note = (
                f"checking the exact model far away, {min(progress.checks, _CHECKS)} of {_CHECKS}"
            )
            return self._plan("check", note, [])
        if better is Doubt.REFUTED:
            progress.fit, progress.checks = self.rows + 20 + self.rows // 4, 0
        elif better is Doubt.OPEN or observations.find(self.frame.genome(better)) is not None:
            progress.fit = self.rows + 1 + size**2 // 50 + self.rows // 500
        else:
            progress.fit, progress.checks = self.rows, progress.checks + self.count - 1
            note = "trying the optimum of an exact model"
            return self._plan("optimum", note, [self.frame.genome(better)])
        return None

    def _descend(self) -> Answer:
        progress, place = self.progress, self.progress.place
        if place is None or np.isinf(self._loss(place.since)[place.origin]):
            place = self._first_place()
        elif place.probed and self._descent(place).stalled(
            _GAP_TOLERANCE if self.seeks_gap else _TOLERANCE
        ):
            progress.turn, progress.place = progress.turn + 1, None
            if self._starts_elsewhere():
                return self._jump()
            place = self._first_place()
        elif place.probed and self.rows - place.probed > LONGEST_DESCENT:
            place = self._from_best(Inherits.BEST)
        progress.place, descent = place, self._descent(place)
        if not place.probed:
            survey = descent.survey()
            if survey.wanted:
                done, wanted = len(survey.rows), len(survey.wanted)
                total = max(done + wanted, survey.planned)
                note = f"probing scales, {done + min(self.count, wanted)} of {total}"
                near = self._near(self.observations.genomes[place.origin], survey.scales)
                return self._plan("probe", note, chain(survey.wanted, near))
            place.probed = self.rows
        points = descent.points(self.rng)
        note = "averaging over a rough surface" if place.rough else "following a local model"
        note += f", descent {progress.turn + 1}" if progress.turn else ""
        return self._plan("model", note, map(self.frame.genome, points))

    def _starts_elsewhere(self) -> bool:
        turn = self.progress.turn
        return turn > 0 and turn % 4 != 2 and not self.seeks_gap

    def _first_place(self) -> Place:
        observations, turn, last = self.observations, self.progress.turn, self.rows - 1
        usable = np.isfinite(self._loss(last)[last])
        if (
            self._starts_elsewhere()
            and usable
            and observations.space.contains(observations.genomes[last])
        ):
            return Place(last, last, Inherits.NONE)
        if turn % 4 != 2:
            return self._from_best(Inherits.ALL)
        return self._from_best(Inherits.NONE, min(2 + turn // 4, _MOST_PATIENCE))

    def _from_best(self, inherits: Inherits, patience: int = 1) -> Place:
        origin = best_inside(self.observations, self._loss(self.rows))
        assert origin is not None
        return Place(origin, self.rows, inherits, patience)

    def _jump(self) -> Answer:
        origin = self.observations.genomes[self._from_best(Inherits.NONE).origin]
        centre = self.frame.points(origin)
        reach = 5 * probes.first_scales(self.observations, self.frame, origin)
        low, high = self.frame.clip(centre - reach), self.frame.clip(centre + reach)
        genomes = (self.frame.genome(self.rng.uniform(low, high)) for _ in range(self.count))
        return self._plan("random", "starting a descent somewhere else", genomes)

    def _descent(self, place: Place) -> Descent:
        return Descent(self.observations, self._loss(place.since), self.frame, place)

    def _loss(self, since: int) -> Floats:
        if not self.seeks_gap:
            loss = self.observations.loss
        elif self.progress.turn % 2:
            loss = goal.penalized_gap(self.observations, since)
        else:
            loss = goal.total_error(self.observations)
        usable = goal.without_penalty(loss)
        return loss if usable is loss or best_inside(self.observations, usable) is None else usable

    def _near(self, genome: Floats, scales: Floats | None = None) -> Iterator[Floats]:
        if scales is None:
            scales = probes.first_scales(self.observations, self.frame, genome)
        centre, size = self.frame.points(genome), self.frame.size
        while size:
            yield self.frame.genome(centre + scales * self.rng.standard_normal(size) / size**0.5)

    def _plan(self, origin: str, note: str, genomes: Iterable[Floats]) -> Answer:
        """The first new ones of `genomes`. Random vectors fill what is left of the batch."""
        new = filter(self.novelty.claim, islice(genomes, 2 * self.count + 20))
        children = [Child(genome, origin) for genome in islice(new, self.count)]
        while len(children) < self.count:
            if (genome := self.novelty.claim_random(self.rng)) is None:
                break
            children.append(Child(genome, "random"))
        self.progress.rows = self.rows + len(children)
        memo = msgspec.to_builtins(self.progress)
        return Proposal(children, note, memo=memo) if children else Done(EXHAUSTED)
