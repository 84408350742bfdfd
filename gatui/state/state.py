"""The present, as the fold of all records."""

from collections.abc import Iterator, Sequence

import numpy as np

from gatui import records
from gatui.criteria import Criteria
from gatui.errors import BadInput
from gatui.metrics import PAIR, SINGLE
from gatui.settings import Settings, Value
from gatui.settings.rules import has_server, waits_for_next_plan
from gatui.space import Space
from gatui.state.arrivals import Arrivals
from gatui.state.calls import Calls
from gatui.state.control import Control, LoggedEvent
from gatui.state.generations import Generations
from gatui.state.line import Line
from gatui.state.noise import standard_error
from gatui.state.queue import CallQueue
from gatui.state.ranking import Ranking
from gatui.state.reports import ReportIndex
from gatui.state.results import SCORED, EvaluationStatus, Results
from gatui.state.trials import TrialNames
from gatui.state.vectors import Vectors


class State:
    """Hands each record to the parts that it concerns, and answers what spans several parts."""

    def __init__(self, header: records.Header) -> None:
        self.control = Control.at_start(header)
        self.space = Space(header.settings.space)
        self.vectors = Vectors(self.space)
        self.results = Results()
        self.arrivals = Arrivals()
        self.calls = Calls()
        self.reports = ReportIndex()
        self.trials = TrialNames()
        self.queue = CallQueue()
        self.line = Line()
        self.generations = Generations()
        self.rank_again()

    @property
    def parts(self) -> list[object]:
        """All that a checkpoint keeps. The rest is derived from them."""
        columns = [self.vectors, self.vectors.genes, self.results, self.arrivals, self.generations]
        calls = [self.calls, self.reports, self.trials, self.queue]
        return [self.control, self.line, *calls, *columns]

    def become(self, other: "State") -> None:
        """For a reader whose log was replaced: those who hold this state see the new one."""
        vars(self).update(vars(other))

    # Reading

    @property
    def settings(self) -> Settings:
        return self.control.settings

    @property
    def criteria(self) -> Criteria:
        return self.ranking.criteria

    @property
    def usual_metrics(self) -> Sequence[str]:
        """Those of the first result or, before it, those that a server is known to give."""
        objective = self.settings.objective
        if self.results.first_names and self.results.first_is_doubtful:
            return ()
        if self.results.first_names or not has_server(objective):
            return self.results.first_names
        if len(objective.scores_at) == 1:
            return SINGLE
        return PAIR if objective.scores_at or objective.demo else ()

    @property
    def generation(self) -> int | None:
        """The number of the current line's last generation."""
        return None if self.line.head is None else self.generations.number(self.line.head)

    @property
    def next_generation(self) -> int:
        return 0 if self.generation is None else self.generation + 1

    @property
    def population(self) -> list[int]:
        """The current line's last population, best first under the present criteria."""
        head = self.line.head
        return [] if head is None else self.ranking.ranked(self.generations.population(head))

    @property
    def under_way(self) -> list[int]:
        """The vectors that have been planned since the last generation, with a result or not."""
        if plan := self.line.generational_plan:
            return plan.members
        return [*self.line.arrived, *self.queue.having("planned")]

    @property
    def pending_settings(self) -> list[str]:
        """The keys of edits that the open plan was made without."""
        since = self.control.events[self.line.plan_events :] if self.line.plan else []
        keys = {key for logged in since for key in logged.event.changes}
        return sorted(filter(waits_for_next_plan, keys))

    def settings_of(self, generation: int) -> Settings:
        """The settings that a generation was planned with."""
        return self.control.settings_after(int(self.generations.events[generation][0]))

    def criteria_of(self, generation: int) -> Criteria:
        """The criteria that selected a generation's population."""
        settings = self.control.settings_after(int(self.generations.events[generation][1]))
        population = self.generations.population(generation)
        given = self.usual_metrics
        if population and self.results.status(population[0]) is EvaluationStatus.DISOWNED:
            given = list(self.results.metrics(population[0]))
        return Criteria.of(settings.fitness, given)

    def fitness(self, vector: int) -> float | None:
        """Also of a result that doesn't count, as far as its metrics allow."""
        loss = float(self.ranking.loss[vector])
        if loss < np.inf:
            return -loss if self.criteria.maximizes else loss
        if not (metrics := self.results.metrics(vector)):
            return None
        criteria = self.criteria
        if self.results.status(vector) is EvaluationStatus.DISOWNED:
            criteria = Criteria.of(self.settings.fitness, list(metrics))
        fitness = float(criteria.fitness(self.results.matrix(criteria.names, [vector]))[0])
        return None if np.isnan(fitness) else fitness

    def standard_error(self, vector: int) -> float | None:
        """Of its fitness, where that is the mean of several results."""
        return standard_error(self.results, self.criteria, vector)

    def missing_metrics(self, vector: int) -> list[str]:
        """Those that count, and that its result lacks."""
        metrics = self.results.metrics(vector)
        return [name for name in self.criteria.names if name not in metrics]

    def id_of(self, values: Sequence[Value]) -> int | None:
        """The vector with these values, with or without a result, unless it was disowned."""
        found = self.vectors.genes.id_of(values, self.is_paid)
        if found is None or self.results.status(found) is EvaluationStatus.DISOWNED:
            return None
        return found

    def is_paid(self, vector: int) -> bool:
        """Whether it has a result, good or failed, that was not disowned."""
        status = self.results.status(vector)
        return status not in (EvaluationStatus.PENDING, EvaluationStatus.DISOWNED)

    def status_of(self, vector: int) -> EvaluationStatus:
        """For an id that the user gave."""
        count = len(self.vectors)
        if not 0 <= vector < count:
            known = f"the ids are 0 to {count - 1}" if count else "there are none yet"
            raise BadInput(f"there is no evaluation {vector}: {known}")
        return self.results.status(vector)

    def inside(self, vector: int) -> bool:
        """Whether it lies in the present space."""
        return bool(self.vectors.inside[vector])

    def unstarted_repeats(self) -> Iterator[tuple[int, int]]:
        """The vector and the number of each repeat that is owed and not running."""
        running = {(call.id, call.repeat) for call in self.calls.running.values()}
        for vector, numbers in self.queue.repeats.items():
            yield from ((vector, number) for number in numbers if (vector, number) not in running)

    def next_repeat(self, vector: int) -> int:
        """The `repeat` of a call that starts now. One that was cut off gets its number again."""
        if vector not in self.queue.repeats:
            return 0
        return next((number for owed, number in self.unstarted_repeats() if owed == vector), 0)

    # Folding

    def apply(self, record: records.Record) -> None:
        match record:
            case records.Vector():
                self.vectors.add(record)
                self.results.add_vector()
                self.arrivals.add_vector()
            case records.Call():
                self.calls.begin(record)
                if not record.repeat:
                    self.trials.begin(record.id, has_result=not self.results.is_pending(record.id))
                self.control.last_seen = record.at
            case records.Reports():
                call = self.calls.running.get(record.call)
                self.reports.add(record, is_repeat=bool(call and call.repeat))
                self.control.last_seen = record.at
            case records.Result() if record.repeat:
                self._apply_repeat(record)
            case records.Result():
                self._apply_result(record)
            case records.Repeats():
                self.queue.add_repeats(record.ids)
            case records.Reread():
                self.results.extend(record.id, record.metrics)
                self.rank_again()
            case records.Miss():
                self._end_call(record)
            case records.Plan():
                self._apply_plan(record)
            case records.Generation():
                self._apply_generation(record)
            case records.Event():
                self._apply_event(record)
            case records.ClockJump():
                self.calls.note_jump(record)
            case records.Account() if self.control.ledger:
                self.calls.ledgers_left.append((self.control.ledger, self.calls.mark))
                self.control.apply(record)
            case records.Start() if self.queue.repeats:
                resumes = self.control.resumes
                self.control.apply(record)
                self.control.resumes = resumes  # it is for the repeats, and not to search further
                self._count(record)
            case records.Upgrade():
                self.control.began_in_format_1 |= record.format == 1
                self.line.forget_memos()
            case _:
                self.control.apply(record)
                self._count(record)

    def rank_again(self) -> None:
        criteria = Criteria.of(self.settings.fitness, self.usual_metrics)
        self.ranking = Ranking(
            criteria, self.vectors, self.results, noisy=self.settings.objective.noisy
        )

    def _count(self, record: records.Record) -> None:
        match record:
            case records.Submission(sent=True):
                self.calls.count_request(record.at)
            case records.Receipt(status="unsent"):
                submission = self.control.submissions[record.submission].submission
                self.calls.adjustments.append((submission.at, -1))
            case records.Start() | records.Phase(ended=True):
                self.calls.running.clear()
                self.reports.running.clear()

    def _end_call(self, record: records.Result | records.Miss) -> None:
        if record.call is not None:
            has_failed = isinstance(record, records.Miss) or record.status == "failed"
            self.reports.end(record.call, has_failed=has_failed)
        call = self.calls.end(record)
        if call and isinstance(record, records.Result):
            self.control.last_seen = max(self.control.last_seen, call.at + (record.seconds or 0))

    def _apply_result(self, result: records.Result) -> None:
        vector = result.id
        before = self.results.status(vector)
        is_first_success = not self.results.first_names
        if result.call is not None or result.seconds is not None:  # an import has neither
            self._end_call(result)
        self.calls.killed.discard(vector)
        if result.status != "unanswered":  # which was interrupted, and is owed another call
            counts = result.status == "ok" or before not in SCORED
            self.trials.end(vector, result.folder, counts=counts)
        self.results.add(result, self.calls.spent)

        was_planned = self.queue.remove(vector) == "planned"
        plan = self.line.generational_plan
        if not (was_planned and plan):
            self.arrivals.add(vector)
        if was_planned and not plan:
            self.line.receive(vector)
            self.vectors.generations[vector] = self.next_generation

        if result.status == "unanswered" and before not in SCORED:
            self.queue.add_urgent([vector], "unanswered")
        if result.status != "ok":
            return
        if is_first_success or before in SCORED:
            self.rank_again()
        else:
            self.ranking.add(vector)
        if before is not EvaluationStatus.PENDING and not (plan and vector in plan.members):
            self.line.join_late([vector])

    def _apply_repeat(self, result: records.Result) -> None:
        self._end_call(result)
        if self.calls.running_call_of(result.id) is None:
            self.calls.killed.discard(result.id)
        self.queue.remove_repeat(result.id, result.repeat)
        self.results.add_repeat(result)
        if result.status == "ok":
            self.rank_again()

    def _apply_plan(self, plan: records.Plan) -> None:
        unpaid = list(filter(self.results.is_pending, plan.members))
        self.vectors.plans.array[unpaid] = plan.number
        self.vectors.generations.array[unpaid] = self.next_generation
        self.queue.add_planned(unpaid)
        self.line.open(plan, self.calls.spent, len(self.control.events))

    def _apply_generation(self, generation: records.Generation) -> None:
        is_imported = generation.plan is None
        # An import's event follows its generation.
        now = (self.calls.spent, len(self.control.events) + is_imported)
        if is_imported:
            self._plan_again()
        else:
            self._deliver_results()
            self.control.count_step()
            self.vectors.generations.array[generation.members] = generation.number
        self.generations.add(generation, self.line.begun or now, now)
        if not generation.members:
            self.queue.drop_planned()  # a repaired log may have lost some results
        self.line.close(generation, calls_owed=bool(self.queue.having("planned")))

    def _deliver_results(self) -> list[int]:
        """Lets strategies see what the open generational plan has paid for, and returns that."""
        plan = self.line.generational_plan
        paid = [m for m in plan.members if not self.results.is_pending(m)] if plan else []
        for vector in paid:
            self.arrivals.add(vector)
        return paid

    def _plan_again(self) -> None:
        """Drops what is planned. What has been paid for competes in the next plan."""
        self.line.join_late(self._deliver_results())
        if self.line.plan:
            self.line.join_late(self.calls.running_vectors())
        self.line.drop_plan()
        self.queue.drop_planned()

    def _move_to(self, generation: int | None) -> None:
        self._plan_again()
        self.line.move_to(generation)
        self.results.failure_streak.clear()

    def _apply_event(self, event: records.Event) -> None:
        before = self.settings
        self.control.apply_event(
            LoggedEvent(event, self.calls.spent, self.line.head, self.results.count)
        )
        if event.changes:
            self._adopt_settings(before)
        match event.kind:
            case "rollback" | "restart":
                self._move_to(event.generation)
            case "inject" | "import":
                self.line.joining.update(dict.fromkeys(event.ids, "user"))
            case "retry":
                self.queue.add_urgent(event.ids, "retry")
                self.reports.start_again(event.ids)
                self.results.failure_streak.clear()
            case "repeat":
                self.queue.add_repeats(event.ids * event.count)
            case "kill":
                self.calls.killed.update(event.ids)
                self.queue.drop_repeats(event.ids)
            case "strike" | "unstrike":
                status = EvaluationStatus.STRUCK if event.kind == "strike" else EvaluationStatus.OK
                self.results.mark(event.ids, status)
                self.queue.drop_repeats(event.ids)
                self.rank_again()
            case "recount":
                self.calls.adjustments.append((event.at, event.count))
            case "objective" if event.disown:
                self.trials.outdate()
                self._disown()
            case "objective" if not self.results.first_names:  # so nobody was asked
                self.trials.outdate()
        if event.replan:
            self._plan_again()

    def _adopt_settings(self, before: Settings) -> None:
        space_changed = self.settings.space != before.space
        if space_changed:
            self.space = Space(self.settings.space)
            self.vectors.adopt(self.space)
            self.line.forget_memos()
            self.queue.keep(lambda vector, _: self.inside(vector))
            self.queue.drop_repeats(v for v in self.queue.repeats if not self.inside(v))
        criteria = Criteria.of(self.settings.fitness, self.usual_metrics)
        noise_changed = self.settings.objective.noisy != before.objective.noisy
        if space_changed or noise_changed or criteria != self.criteria:
            self.rank_again()

    def _disown(self) -> None:
        self._move_to(None)
        self.results.disown()
        self.queue.owed.clear()
        self.queue.repeats.clear()
        self.line.joining = dict.fromkeys(
            filter(self.results.is_pending, self.line.joining), "user"
        )
        self.rank_again()
