"""Calls of the objective: recorded before they are made, and again as they end."""

import time
from collections.abc import Iterator
from itertools import chain

from gatui import quota_day
from gatui.executors.base import CallOrder
from gatui.objectives.outcomes import Failed, Fault, Outcome, Refused, Scored
from gatui.records import Call, Miss, Phase, Result
from gatui.settings.rules import has_server
from gatui.state import EvaluationStatus
from gatui.storage.store import Store
from gatui.text import one_line
from gatui.worker.backoff import Backoff
from gatui.worker.objective import OpenObjective
from gatui.worker.quota import Denial, Quota


class Calls:
    def __init__(
        self, store: Store, objective: OpenObjective, allowance: Quota, health: Backoff
    ) -> None:
        self._store, self._course = store, store.state.course
        self._objective, self._allowance, self._health = objective, allowance, health
        self._unsent: list[int] = []

    def due(self) -> Iterator[int]:
        """The evaluations that want a call and have none running, in the order to make them."""
        course, health = self._course, self._health
        planned = iter(course.open.waiting if course.open else ())
        if health.has_suspects:
            planned = iter(sorted(planned, key=health.suspicions))
        set_aside = course.unanswered if health.answered else ()
        return (e for e in chain(set_aside, course.retries, planned) if e not in course.running)

    def room(self) -> int:
        course, settings = self._course, self._course.settings
        # One request at a time until the server answers, so a wrong key or an outage costs little.
        cautious = has_server(settings.objective) and not self._health.answered
        room = (1 if cautious else settings.objective.workers) - len(course.running)
        if settings.budget.total is not None:
            room = min(room, settings.budget.total - course.spent)
        return room

    def start(self, before: float) -> Phase | Denial | None:
        """Fills the free workers. Returns what held a call back, if anything did."""
        held: Phase | Denial | None = None
        for _, evaluation in zip(range(self.room()), self.due(), strict=False):
            if (now := time.time()) >= before:
                break
            if held := self._health.hold(now) or self._allowance.take(now):
                break
            self._store.add(Call(evaluation, _to_milliseconds(now)))
            self._unsent.append(evaluation)
        self._store.commit()
        while self._unsent:
            self._send(self._unsent[0])
            del self._unsent[0]  # only now: after an error it is still unsent
        return held

    def _send(self, evaluation: int) -> None:
        values = self._store.state.evaluations.values(evaluation)
        settings = self._course.settings
        metrics = tuple(settings.fitness.metrics)
        order = CallOrder(evaluation, values, settings.objective.timeout, metrics)
        self._objective.executor.start(order)

    def cancel_unsent(self, reason: str) -> None:
        while self._unsent:
            self._settle(self._unsent.pop(), Fault(reason, reached=False))

    def collect(self, patience: float) -> None:
        """Records the calls that have ended, after waiting that long at most for the first."""
        if not self._course.running:
            time.sleep(max(patience, 0))
            return
        for evaluation, outcome in self._objective.executor.poll(patience):
            self._settle(evaluation, outcome)

    def _settle(self, evaluation: int, outcome: Outcome) -> None:
        now, course, health = time.time(), self._course, self._health
        match outcome:
            case Scored() | Failed():
                health.note_answer()
                health.acquit(evaluation)
                self._store.add(self._result(evaluation, outcome))
            case Refused():
                words = one_line(outcome.words)
                health.note_refusal(
                    words, now, quota_day.trusted_bounds(course.settings.budget, now)[1]
                )
                self._store.add(Miss(evaluation, f"refused: {words}"))
            case Fault():
                began, answering = course.running[evaluation], health.answered
                health.note_fault(outcome, now)
                self._store.add(Miss(evaluation, outcome.reason, free=not outcome.reached))
                if not outcome.reached:
                    self._allowance.refund(began, now)
                elif outcome.suspect:
                    self._judge(evaluation, outcome.reason, answering)

    def _judge(self, evaluation: int, reason: str, answering: bool) -> None:
        """A vector has failed only if it fails once more just after the server answered another."""
        version = self._course.version
        standing = self._store.state.evaluations.standing(evaluation)
        if standing is EvaluationStatus.PENDING and not self._health.suspect(evaluation):
            return
        self._health.acquit(evaluation)
        if standing is EvaluationStatus.FAILED or (
            standing is EvaluationStatus.UNANSWERED and answering
        ):
            reason += ", for this vector alone"
            self._store.add(Result(evaluation, (), "failed", reason, version=version))
        else:
            self._store.add(Result(evaluation, (), "unanswered", reason, version=version))

    def _result(self, evaluation: int, outcome: Scored | Failed) -> Result:
        course, seconds = self._course, float(f"{outcome.seconds:.4g}")
        if isinstance(outcome, Failed):
            reason = outcome.reason
        elif course.pairs is None or course.pairs == (len(outcome.scores) == 2):
            return Result(
                evaluation, outcome.scores, "ok", "", seconds, outcome.output, course.version
            )
        elif course.pairs:
            reason = f"it gave one score, {outcome.scores[0]}, where earlier results are pairs"
        else:
            reason = f"it gave the pair {outcome.scores}, where earlier results are single scores"
        return Result(evaluation, (), "failed", reason, seconds, outcome.output, course.version)


def _to_milliseconds(now: float) -> float:
    return int(now * 1000) / 1000
