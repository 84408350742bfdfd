"""`auto` for real genes within limits: trust-region descents on a model of each metric."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat

import msgspec
import numpy as np

from gatui.space import Floats
from gatui.strategies.auto.limits.archive import Archive
from gatui.strategies.auto.limits.edge import Edge
from gatui.strategies.auto.limits.geometry import informative_points
from gatui.strategies.auto.limits.subproblem import Solution, Subproblem
from gatui.strategies.base import Answer, Child, Done, Observations, Proposal, Request, parsed_memo
from gatui.strategies.deduplicator import EXHAUSTED, Deduplicator
from gatui.strategies.selection import best_inside

#: With more genes than this, a model has too few rows to learn more than slopes.
MAX_GENES = 60
# Radii are half widths of a box, where a gene's likely range is 1.
_FIRST_RADIUS = 0.25
_POLISHING_RADIUS = 0.02
# Where a descent ends: one that is behind the best, one that leads, and one that polishes.
_LAST_RADII = (3e-3, 1e-4, 1e-11)
#: Where one ends that failures hold back. Each halving of the gap to their edge costs more of them.
_EDGE_RADIUS = 2e-3
# The relative gain that counts as progress: for one that leads, and one that polishes.
_TOLERANCE = 1e-5
_POLISHING_TOLERANCE = 1e-11
#: The margin to a limit, in deviations of its model. It grows with each step that breaks one.
_MARGIN = 0.5
_MAX_MARGIN = 4.0
#: Two points that are nearer than this lie at the same minimum.
_SAME_MINIMUM = 0.02
_GLOBAL_STARTS = 4
_MAX_PENDING = 128
#: Failures act as a limit once there are this many of late.
_MIN_FAILURES = 4
_FAILING_SHARE = 0.2
#: A probe or a start must be this likely to work. Only so many are passed over for each.
_LOG_SAFE = np.log(0.85)
_SAFE_TRIES = 20
#: A descent ends when its models have seen nothing to gain this many times in a row.
_MAX_IDLE = 2


class LimitsMemo(msgspec.Struct, array_like=True):
    """Where the search is, as a list."""

    #: `Observations.criteria_checksum`.
    criteria: int
    #: The row of the descent's best result. None until its first vector has a result.
    centre: int | None
    #: The number of the descent's first plan.
    first_plan: int
    #: How many rows there were: at the latest plan, and when a limit last held a step back.
    rows: int
    bound_at: int
    #: The centre when the descent last made progress, and how many rows there were then.
    milestone: int = 0
    milestone_at: int = 0
    #: How many descents have ended.
    turn: int = 0
    radius: float = _FIRST_RADIUS
    #: The length of the latest step, or 0 where the latest plan took none.
    step: float = 0.0
    #: How many steps in a row have gained nothing, and how many of those broke a limit.
    misses: int = 0
    breaches: int = 0
    #: How many times in a row the models have seen nothing to gain.
    idle: float = 0.0
    #: Whether a limit held back the latest step from the best result.
    is_bound: bool = False


@dataclass(frozen=True)
class _Move:
    """What to propose: the first new ones of `points`, each with its origin."""

    note: str
    points: Iterator[tuple[str, Floats]]


def applies(request: Request) -> bool:
    """Whether limits, or a region where evaluations fail, hold the search back or may yet do so."""
    observations = request.observations
    criteria = observations.criteria
    space = observations.space
    if criteria.has_several_goals or criteria.seeks_gap or space.discrete.any():
        return False
    if not 0 < np.count_nonzero(space.low < space.high) <= MAX_GENES:
        return False
    best = best_inside(observations, observations.loss)
    if best is None:
        return False
    memo = _memo_of(request)
    lately = 2 * space.size + 10
    if memo is not None and len(observations) - memo.bound_at < lately:
        return True
    if criteria.limits and (len(observations) < lately or _limits_bind(observations, best)):
        return True
    if observations.failed[-lately:].sum() < max(_MIN_FAILURES, _FAILING_SHARE * lately):
        return False
    archive = Archive(observations, [best])
    return Edge.of(archive, archive.best_of(np.flatnonzero(archive.inside))) is not None


def _limits_bind(observations: Observations, best: int) -> bool:
    """Whether nothing is feasible, or an infeasible result beats the best."""
    criteria = observations.criteria
    if criteria.violation(observations.metrics[[best]])[0] > 0:
        return True
    loss = np.where(observations.valid, criteria.loss(observations.metrics), np.inf)
    return bool(loss[best_inside(observations, loss)] < loss[best])


def propose(request: Request) -> Answer:
    """Only where `applies`."""
    return _Planner(request).answer()


def _memo_of(request: Request) -> LimitsMemo | None:
    memo = parsed_memo(request.memo.get("limits", {}), LimitsMemo)
    is_current = memo is not None and memo.criteria == request.observations.criteria_checksum
    return memo if is_current else None


class _Planner:
    """Makes one proposal, and moves the memo on."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.observations = observations = request.observations
        self.rows = len(observations)
        self.deduplicator = Deduplicator(observations, request.pending)
        best = best_inside(observations, observations.loss)
        assert best is not None
        stored = _memo_of(request)
        checksum = observations.criteria_checksum
        self.memo = memo = stored or LimitsMemo(checksum, None, 0, self.rows, self.rows)
        self.archive = archive = Archive(observations, [best, memo.centre or 0, memo.milestone])
        self.best = archive.best_of(np.flatnonzero(archive.inside))
        self.pending = archive.points_of(request.pending[-_MAX_PENDING:])
        self.size = len(archive.low)
        #: With many workers, each result is a share of what a step would do to the radius.
        self.pace = request.workers**-0.75
        self.edge: Edge | None = None
        if stored is None:
            self._begin(self.best, _FIRST_RADIUS)

    def answer(self) -> Answer:
        request = self.request
        move = self._move()
        children: list[Child] = []
        for origin, point in islice(move.points, 3 * request.count + 20):
            genome = self.archive.genome_of(point)
            if self.deduplicator.claim(genome):
                children.append(Child(genome, origin))
            if len(children) == request.count:
                break
        while len(children) < request.count:
            drawn = self.deduplicator.claim_random(request.rng)
            if drawn is None:
                break
            children.append(Child(drawn, "random"))
        if not children:
            return Done(EXHAUSTED)
        self.memo.rows = self.rows
        if self.memo.is_bound:
            self.memo.bound_at = self.rows
        self.memo.radius = _rounded(self.memo.radius)
        return Proposal(children, move.note, memo={"limits": msgspec.to_builtins(self.memo)})

    def _move(self) -> _Move:
        memo = self.memo
        centre = self._take_in_results()
        if centre is None:
            return self._start_elsewhere()
        if not self._has_ended(centre):
            return self._descend(centre)
        memo.turn += 1
        memo.first_plan = self.request.plan
        if self._polishes:
            self._begin(self.best, _POLISHING_RADIUS)
            return self._descend(self.best)
        memo.centre = None
        return self._start_elsewhere()

    @property
    def _polishes(self) -> bool:
        """One descent in four goes back to the best."""
        return self.memo.turn % 4 == 2

    def _begin(self, centre: int, radius: float) -> None:
        memo = self.memo
        memo.centre = int(self.archive.rows[centre])
        memo.milestone = memo.centre
        memo.milestone_at = self.rows
        memo.radius = radius
        memo.step = 0.0
        memo.misses = 0
        memo.breaches = 0
        memo.idle = 0.0

    def _take_in_results(self) -> int | None:
        """The place of the centre, after the new results have moved it and the radius."""
        memo = self.memo
        archive = self.archive
        is_new = archive.inside & (archive.rows >= memo.rows)
        is_own = self.observations.plans[archive.rows] >= memo.first_plan
        new = np.flatnonzero(is_new & is_own)
        if is_new[self.best] and not is_own[self.best]:
            self._begin(self.best, _FIRST_RADIUS)
            return self.best
        if memo.centre is None:
            if not len(new):
                return None
            self._begin(archive.best_of(new), _FIRST_RADIUS)
            return archive.best_of(new)
        before = archive.place_of(memo.centre)
        if before is None:
            self._begin(self.best, _FIRST_RADIUS)
            return self.best
        centre = archive.best_of(np.r_[before, new])
        memo.centre = int(archive.rows[centre])
        if not memo.step or self.rows == memo.rows:
            return centre
        if centre != before:
            most = 2 ** min(self.pace * self.request.count, 1) * memo.radius
            memo.radius = float(np.clip(2 * memo.step, memo.radius**2 / most, most))
            memo.misses = 0
            memo.breaches = 0
            return centre
        memo.misses += 1
        tries = min(self.pace * (self.rows - memo.rows), 2)
        is_breach = archive.violation[new] > archive.violation[centre]
        memo.breaches += bool(is_breach.any())
        if (is_breach & (archive.loss[new] < archive.loss[centre])).any():
            # The next step corrects this one, so it needs nearly as much room.
            tries /= 2
        else:
            memo.radius = float(np.clip(2 * memo.step, memo.radius / 2**tries, memo.radius))
        memo.radius *= float(np.exp(-0.7 * tries / self.size**0.5))
        return centre

    def _has_ended(self, centre: int) -> bool:
        """Whether it has converged, or gains too slowly to catch up with an earlier descent."""
        memo = self.memo
        archive = self.archive
        leads = centre == self.best
        if memo.radius < _LAST_RADII[leads + (leads and self._polishes)]:
            return True
        if memo.idle >= _MAX_IDLE + self._polishes:
            return True
        offset = archive.points[centre] - archive.points[self.best]
        if not leads and np.abs(offset).max() < _SAME_MINIMUM:
            return True
        milestone = archive.place_of(memo.milestone)
        if milestone is None or self._is_progress(milestone, centre):
            memo.milestone = int(archive.rows[centre])
            memo.milestone_at = self.rows
        patience = (2 * self.size + 8) * (2 if leads else 1) + 2 * (self.request.workers - 1)
        return self.rows - memo.milestone_at > patience

    def _is_progress(self, earlier: int, later: int) -> bool:
        violation = self.archive.violation
        if violation[earlier] > 0:
            return bool(violation[later] < 0.9 * violation[earlier])
        loss = self.archive.loss
        enough = self._tolerance(later) + 0.2 * (loss[later] - loss[self.best])
        return bool(loss[earlier] - loss[later] > enough)

    def _tolerance(self, centre: int) -> float:
        """The least gain that counts: a share of the loss, or of how much the losses differ."""
        loss = self.archive.loss
        scale = min(abs(loss[centre]), np.quantile(np.abs(loss - loss[centre]), 0.75))
        return float(scale * (_POLISHING_TOLERANCE if self._polishes else _TOLERANCE))

    def _descend(self, centre: int) -> _Move:
        memo = self.memo
        archive = self.archive
        middle = archive.points[centre]
        self.edge = Edge.of(archive, centre)
        memo.radius = min(memo.radius, float((archive.high - archive.low).max()))
        previous_step = memo.step
        memo.step = 0.0
        known = np.vstack([archive.points, self.pending])
        places = archive.around(centre, memo.radius)
        if len(places) < 2 or len(known) <= self.size or (known == middle).all(axis=0).any():
            note = f"probing slopes, {min(len(known), self.size)} of {self.size}"
            return _Move(note, self._probes(middle, memo.radius))

        is_feasible = archive.violation[centre] == 0
        note = "following a model of each metric" if is_feasible else "seeking a feasible vector"
        if memo.turn:
            note += f", descent {memo.turn + 1}"
        if self.request.workers == 1 and previous_step and memo.misses and memo.misses % 3 == 0:
            return _Move(note, self._probes(middle, min(previous_step, memo.radius)))
        low = np.maximum(middle - memo.radius, archive.low)
        high = np.minimum(middle + memo.radius, archive.high)
        if (low == high).all():
            memo.radius = 0.0
            return _Move(note, iter(()))
        subproblem = Subproblem(archive.models(places), low, high, archive.slopes, self.edge)
        solution = subproblem.solve(middle)
        if centre == self.best:
            memo.is_bound = solution.is_at_limit or solution.is_at_edge
        if solution.is_at_edge and memo.radius < _EDGE_RADIUS:
            memo.idle = _MAX_IDLE + 1
            return _Move(note, self._probes(middle, _POLISHING_RADIUS))
        margin = min(_MARGIN * (1 + memo.breaches), _MAX_MARGIN)
        solution = subproblem.with_margins(solution, margin)
        length = float(np.abs(solution.point - middle).max())
        if not self._promises(subproblem, solution, centre, archive.unit_of_loss(places)):
            share = min(self.pace * self.request.count, 1)
            memo.radius *= 0.2**share
            memo.idle = _rounded(memo.idle + share)
            return _Move(note, self._probes(middle, memo.radius))

        memo.step = _rounded(length)
        memo.idle = 0.0
        probes = self._probes(solution.point, max(length, 0.1 * memo.radius) / 2)
        if (np.abs(self.pending - solution.point).max(axis=1) < 0.1 * length).any():
            return _Move(note, probes)
        return _Move(note, chain([("model", solution.point)], probes))

    def _promises(
        self, subproblem: Subproblem, solution: Solution, centre: int, unit: float
    ) -> bool:
        if not self.deduplicator.is_new(self.archive.genome_of(solution.point)):
            return self.deduplicator.is_pending(self.archive.genome_of(solution.point))
        if self.archive.violation[centre] == 0:
            gain = solution.gain * subproblem.units[0] / subproblem.models.warp_slopes[0] * unit
            return bool(gain > 0.1 * self._tolerance(centre))
        return solution.excess < 0.999 * subproblem.at(subproblem.models.centre).excess

    def _probes(self, middle: Floats, distance: float) -> Iterator[tuple[str, Floats]]:
        archive = self.archive
        known = np.vstack([archive.points, self.pending])
        rng = self.request.rng
        points = informative_points(middle, distance, known, archive.low, archive.high, rng)
        for point in self._likely_to_work(points):
            yield "probe", point

    def _likely_to_work(self, points: Iterator[Floats]) -> Iterator[Floats]:
        """Of endless points, those that are safe, or else the safest of several."""
        while True:
            tried = []
            for point in islice(points, _SAFE_TRIES):
                log_success = self.edge.model.log_success(point[None])[0] if self.edge else 0.0
                tried.append((log_success, point))
                if log_success > _LOG_SAFE:
                    break
            yield max(tried, key=lambda pair: pair[0])[1]

    def _start_elsewhere(self) -> _Move:
        self.memo.step = 0.0
        self.edge = Edge.of(self.archive, self.best)
        return _Move("starting a descent somewhere else", self._starts())

    def _starts(self) -> Iterator[tuple[str, Floats]]:
        """A minimum of the models that is better than the best, if any, and then far points."""
        archive = self.archive
        rng = self.request.rng
        middle = archive.points[self.best]
        low = np.maximum(middle - 1, archive.low)
        high = np.minimum(middle + 1, archive.high)
        known = np.vstack([archive.points, archive.failed, self.pending])

        def room(point: Floats) -> float:
            return float(np.abs(known - point).max(axis=1).min())

        places = archive.spread(self.best)
        if len(places) > self.size and self.memo.first_plan == self.request.plan:
            subproblem = Subproblem(archive.models(places), low, high, archive.slopes, self.edge)
            found = [subproblem.solve(rng.uniform(low, high)) for _ in range(_GLOBAL_STARTS)]
            found = [s for s in found if s.is_feasible and room(s.point) > _SAME_MINIMUM]
            solution = max(found, key=lambda s: s.gain, default=None)
            if solution and (solution.gain > 0 or archive.violation[self.best] > 0):
                yield "model", subproblem.with_margins(solution, _MARGIN).point
        draws = self._likely_to_work(rng.uniform(low, high) for _ in repeat(None))
        while True:
            point = max(islice(draws, 4), key=room)
            known = np.vstack([known, point])
            yield "random", point


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
