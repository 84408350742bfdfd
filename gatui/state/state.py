"""The present, as the fold of all records."""

import numpy as np

from gatui import records
from gatui.settings import Settings
from gatui.settings.changes import with_changes
from gatui.settings.rules import has_server
from gatui.space import Space
from gatui.state.column import Column
from gatui.state.course import Course, Logged, OpenPlan, Submitted
from gatui.state.evaluations import Evaluations, EvaluationStatus
from gatui.state.generations import Generations


def waits_for_next_plan(key: str) -> bool:
    at_once = ("search.generations", "search.target", "search.strategy")
    return key.startswith("search.") and key not in at_once


class State:
    def __init__(self, header: records.Header) -> None:
        self.course = Course(
            header=header,
            settings=header.settings,
            derived=set(header.derived),
            fingerprint=header.fingerprint,
            phase=records.Phase(header.created, "stopped", "it has not been started", ended=True),
        )
        self.space = Space(header.settings.space)
        self.evaluations = Evaluations(self.space, header.settings.fitness)
        self.generations = Generations()
        #: For each plan, the number of the generation that it was for.
        self.plan_generations = Column(np.int32)
        #: Of every call and submit, in order.
        self.request_times = Column(np.float64)

    @property
    def settings(self) -> Settings:
        return self.course.settings

    @property
    def pairs(self) -> bool | None:
        """Whether results are (train, validation) pairs. None while nothing says."""
        objective = self.settings.objective
        if self.course.pairs is None and has_server(objective):
            return len(objective.scores_at) != 1 if objective.scores_at or objective.demo else None
        return self.course.pairs

    @property
    def generation(self) -> int | None:
        """The number of the current line's last generation."""
        return None if self.course.head is None else self.generations.number(self.course.head)

    @property
    def next_generation(self) -> int:
        return 0 if self.generation is None else self.generation + 1

    @property
    def population(self) -> list[int]:
        """The current line's last population, best first under the present fitness."""
        head = self.course.head
        return [] if head is None else self.evaluations.ranked(self.generations.population(head))

    @property
    def pending_settings(self) -> list[str]:
        """The keys of edits that the open plan was made without."""
        since = self.course.events[self.course.open.events :] if self.course.open else []
        keys = {key for logged in since for key in logged.event.changes}
        return sorted(filter(waits_for_next_plan, keys))

    def settings_of(self, generation: int) -> Settings:
        """The settings that a generation was planned with."""
        before = self.course.events[: self.generations.events[generation]]
        changes = {k: v for logged in before for k, v in logged.event.changes.items()}
        return with_changes(self.course.header.settings, changes)

    def requests_since(self, time: float) -> int:
        """This session's own calls and submits, with the user's corrections."""
        made = len(self.request_times) - int(np.searchsorted(self.request_times.array, time))
        return max(0, made + sum(change for at, change in self.course.adjustments if at >= time))

    def adopt(self, settings: Settings) -> None:
        previous, self.course.settings = self.settings, settings
        if settings.space != previous.space:
            self.space = Space(settings.space)
            self.evaluations.genes.adopt(self.space)
        if settings.fitness != previous.fitness:
            self.evaluations.rank_by(settings.fitness)

    def apply(self, record: records.Record) -> None:
        course = self.course
        match record:
            case records.Vector():
                self.evaluations.add(record)
            case records.Call():
                course.running[record.id] = record.at
                course.spent += 1
                self._count_request(record.at)
            case records.Result():
                self._settle(record)
            case records.Miss():
                began = course.running.pop(record.id, None)
                if record.free and began is not None:
                    course.spent -= 1
                    course.adjustments.append((began, -1))
            case records.Plan():
                self._open(record)
            case records.Generation():
                self._complete(record)
            case records.Event():
                course.events.append(Logged(record, course.spent, course.head))
                self._steer(record)
            case records.Submission():
                course.submissions.append(Submitted(record))
                if record.sent:
                    self._count_request(record.at)
            case records.Receipt():
                submitted = course.submissions[record.submission]
                submitted.status, submitted.reply = record.status, record.reply
                if record.status == "unsent":
                    course.adjustments.append((submitted.submission.at, -1))
            case records.Start():
                course.worker, course.running = record, {}
            case records.Phase():
                course.phase = record
                if record.ended:
                    course.worker, course.running = None, {}
            case records.Account():
                course.ledger = record.ledger

    def _count_request(self, time: float) -> None:
        times = self.request_times
        # Kept in order even if the clock steps back.
        times.append(max(time, times[len(times) - 1]) if len(times) else time)

    def _settle(self, result: records.Result) -> None:
        course, evaluation = self.course, result.id
        first = self.evaluations.standing(evaluation) is EvaluationStatus.PENDING
        self.evaluations.settle(result, course.results, course.spent)
        course.results += 1
        course.settled += first
        course.running.pop(evaluation, None)
        if course.open:
            course.open.waiting.pop(evaluation, None)
        if not first:
            course.retries.pop(evaluation, None)
            course.unanswered.pop(evaluation, None)
        if result.status == "ok":
            course.pairs = len(result.scores) == 2
            course.streak.clear()
            if not first and not (course.open and evaluation in course.open.plan.members):
                course.stragglers[evaluation] = None
        elif result.status == "unanswered":
            course.unanswered[evaluation] = None
        elif first:
            course.streak.append(evaluation)

    def _open(self, plan: records.Plan) -> None:
        course, evaluations = self.course, self.evaluations
        waiting = [m for m in plan.members if evaluations.standing(m) is EvaluationStatus.PENDING]
        for member in waiting:
            evaluations.plans[member] = plan.number
        course.open = OpenPlan(plan, course.spent, len(course.events), dict.fromkeys(waiting))
        course.plans += 1
        self.plan_generations.append(self.next_generation)

    def _complete(self, generation: records.Generation) -> None:
        course = self.course
        opened = None if generation.plan is None else course.open
        spent, events = (
            (opened.spent, opened.events) if opened else (course.spent, len(course.events))
        )
        self.generations.add(generation, (spent, course.spent), events)
        if opened:
            self._close_plan()
            if course.steps is not None:
                course.steps -= 1
                if course.steps == 0:
                    self._pause("the step is done")
        else:
            self._plan_again()
        course.head = generation.id

    def _close_plan(self) -> None:
        course = self.course
        if course.open and (course.newcomers or course.stragglers):
            for member in course.open.plan.members:
                course.newcomers.pop(member, None)
                course.stragglers.pop(member, None)
        course.open = None

    def _plan_again(self) -> None:
        """Drops the open plan. What it has paid for competes in the next one."""
        course = self.course
        if course.open:
            paid = (m for m in course.open.plan.members if m not in course.open.waiting)
            course.stragglers |= dict.fromkeys(paid)
        course.open = None

    def _pause(self, reason: str | None) -> None:
        self.course.paused, self.course.pause_reason, self.course.steps = True, reason, None

    def _steer(self, event: records.Event) -> None:
        course = self.course
        if event.changes:
            self._edit(event)
        match event.kind:
            case "pause":
                self._pause(event.summary)
            case "resume" | "step":
                course.paused, course.steps = False, event.count or None
            case "rollback" | "restart":
                course.head, course.open = event.generation, None
                course.stragglers, course.streak = {}, []
                self._pause(event.summary)
            case "inject" | "import":
                course.newcomers |= dict.fromkeys(event.ids)
            case "retry":
                course.retries |= dict.fromkeys(event.ids)
                course.streak.clear()
            case "strike":
                self.evaluations.mark(event.ids, EvaluationStatus.STRUCK)
            case "unstrike":
                self.evaluations.mark(event.ids, EvaluationStatus.OK)
            case "recount":
                course.adjustments.append((event.at, event.count))
            case "objective":
                course.version += 1
                course.fingerprint = event.fingerprint
                if event.disown:
                    self._disown()
        if event.replan:
            self._plan_again()

    def _edit(self, event: records.Event) -> None:
        course, previous = self.course, self.settings
        course.derived -= event.changes.keys() - set(event.derived)
        self.adopt(with_changes(previous, event.changes))
        if self.settings.space != previous.space:
            course.first_plan_of_space = course.plans
            for queue in (course.retries, course.unanswered):
                for evaluation in [e for e in queue if not self.inside(e)]:
                    del queue[evaluation]

    def inside(self, evaluation: int) -> bool:
        """Whether it lies in the present space."""
        return bool(self.space.contains(self.space.encode(self.evaluations.values(evaluation))))

    def _disown(self) -> None:
        course = self.course
        scored = np.flatnonzero(self.evaluations.standings.array != EvaluationStatus.PENDING)
        self.evaluations.mark(scored, EvaluationStatus.DISOWNED)
        course.head = course.open = course.pairs = None
        course.retries, course.unanswered, course.stragglers, course.streak = {}, {}, {}, []
        course.newcomers = {
            e: None
            for e in course.newcomers
            if self.evaluations.standing(e) is EvaluationStatus.PENDING
        }
