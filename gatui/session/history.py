"""Reads all that a session has stored. It writes nothing, and runs none of the session's code."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from gatui import commands, records
from gatui.decisions.edits import edit_event
from gatui.decisions.steering import standing_of
from gatui.formats.exports import EvaluationRow, GenerationRow
from gatui.session.live_status import status_now
from gatui.settings import Value
from gatui.state import EvaluationStatus
from gatui.state.course import Submitted
from gatui.status import Snapshot, Status
from gatui.storage.database import Documents
from gatui.storage.folder import Folder
from gatui.storage.store import Store
from gatui.worker.submits import chosen_vector


@dataclass(frozen=True)
class Birth:
    """How one member of a plan came about."""

    id: int
    parents: tuple[int, ...]
    #: None where it was not bred.
    after_crossover: list[Value] | None
    after_mutation: list[Value]


@dataclass(frozen=True)
class SubmitPreview:
    values: list[Value]
    #: The evaluation that has these values, if one does.
    id: int | None
    #: The earlier submissions of the same vector that may have arrived.
    earlier: list[Submitted]


class History:
    def __init__(self, folder: Folder) -> None:
        self._store = Store(folder)
        #: The fold of all records, in columns. Read it; don't change it.
        self.state = self._store.state
        #: Goes up whenever `refresh` finds something new.
        self.revision = 0
        self.database = self._store.database
        self.database.storage.tables["evaluations"] = Documents(self.settled, self._document)

    def refresh(self) -> bool:
        changed = self._store.refresh()
        self.revision += changed
        return changed

    def status(self) -> Status:
        """Refreshes, so that the status and `state` agree."""

        def take_snapshot() -> Snapshot:
            self.refresh()
            return self._store.snapshot()

        return status_now(self._store.folder, take_snapshot)

    def evaluation(self, id: int) -> EvaluationRow:
        state, evaluations = self.state, self.state.evaluations
        standing, seconds = standing_of(state, id), float(evaluations.seconds[id])
        status = standing.word
        if standing in (EvaluationStatus.FAILED, EvaluationStatus.UNANSWERED) and (
            result := self.result(id)
        ):
            status += f": {result.reason}"
        plan = int(evaluations.plans[id])
        return EvaluationRow(
            id,
            state.space.shown(evaluations.values(id)),
            *evaluations.measures(id),
            status=status,
            origin=evaluations.origin(id),
            generation=None if plan < 0 else int(state.plan_generations[plan]),
            seconds=None if math.isnan(seconds) else float(f"{seconds:.4g}"),
        )

    def evaluations(self, ids: Iterable[int] | None = None) -> Iterator[EvaluationRow]:
        """By default all that have a result of any kind, oldest first."""
        return map(self.evaluation, self.settled() if ids is None else ids)

    def result(self, id: int) -> records.Result | None:
        """An evaluation's latest result, with its output and the reason for a failure."""
        document = int(self.state.evaluations.results[id])
        return None if document < 0 else self._store.get(records.Result, document)

    def generations(self) -> Iterator[GenerationRow]:
        """The completed ones of every branch, oldest first."""
        generations, evaluations = self.state.generations, self.state.evaluations
        for generation in range(len(generations)):
            stored = generations.population(generation)
            population = list(dict.fromkeys([*evaluations.ranked(stored), *stored]))
            parent, number = generations.parent(generation), generations.number(generation)
            yield GenerationRow(generation, parent, number, population)

    def plan(self, number: int) -> records.Plan:
        return self._store.get(records.Plan, number)

    def brood(self, plan_number: int) -> list[Birth]:
        plan = self.plan(plan_number)
        return [self._birth(plan, place) for place in range(len(plan.members))]

    def birth(self, id: int) -> Birth:
        if (number := int(self.state.evaluations.plans[id])) < 0:
            return Birth(id, (), None, self.state.evaluations.values(id))
        plan = self.plan(number)
        return self._birth(plan, plan.members.index(id))

    def submissions(self) -> Iterator[dict[str, Any]]:
        for submitted in self.state.course.submissions:
            submission = submitted.submission
            yield {
                "id": submission.id,
                "time": _iso(submission.at),
                "evaluation": submission.evaluation,
                "values": self.state.space.shown(submission.values),
                "status": submitted.status,
                "reply": submitted.reply,
            }

    def events(self) -> Iterator[dict[str, Any]]:
        """Every steering action."""
        for logged in self.state.course.events:
            fields = msgspec.to_builtins(logged.event)
            told = {name: fields[name] for name in fields if name not in ("t", "at", "command")}
            yield {"time": _iso(logged.event.at), **told, "used_total": logged.spent}

    def check_settings(self, changes: Mapping[str, Any]) -> records.Event:
        """What `Session.set` would record, or the `BadSetting` that it would raise."""
        return edit_event(self.state, changes, time.time(), live=self._store.folder.has_worker())

    def preview_submit(self, command: commands.Submit) -> SubmitPreview:
        values, evaluation = chosen_vector(self.state, command)
        earlier = [
            submitted
            for submitted in self.state.course.submissions
            if submitted.submission.values == values and submitted.status in ("accepted", "unknown")
        ]
        return SubmitPreview(values, evaluation, earlier)

    def _birth(self, plan: records.Plan, place: int) -> Birth:
        member = plan.members[place]
        values = self.state.evaluations.values(member)
        if place >= len(plan.lineage) or not (lineage := plan.lineage[place]).parents:
            return Birth(member, (), None, values)
        crossed = [lineage.crossed.get(gene, value) for gene, value in enumerate(values)]
        return Birth(member, lineage.parents, crossed, values)

    def settled(self) -> list[int]:
        return list(np.flatnonzero(self.state.evaluations.results.array >= 0).tolist())

    def _document(self, id: int) -> dict[str, Any]:
        if self.state.evaluations.results.array[id] < 0:
            raise IndexError(id)
        return msgspec.structs.asdict(self.evaluation(id))


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
