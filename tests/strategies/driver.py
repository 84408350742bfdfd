"""Runs any strategy on a function in memory, through the product's own state and planning."""

import math

import msgspec
import numpy as np

from gatui import records
from gatui.decisions import planning
from gatui.settings import Settings
from gatui.settings.rules import DERIVED, edited
from gatui.state import State


class Run:
    """`objective` takes the list of values, and returns a score or (train, validation).

    None, or a score that is not finite, is a failure. Other settings are given by dotted key:
    `Run(f, {"size": 2, "low": 0, "high": 1}, "auto", settings={"search.batch": 4})`.
    """

    def __init__(self, objective, space, strategy="auto", seed=1, settings=None):
        self.objective = objective
        changes = {
            "objective.function": "in memory",
            "space": space,
            "search": {"strategy": strategy, "seed": seed, "batch": 1},
            **(settings or {}),
        }
        resolved, _, derived = edited(Settings(), changes, DERIVED)
        self.log = [records.Header(records.FORMAT, 0.0, resolved, derived, "", ".")]
        self.state = State(self.log[0])
        self.plans = []
        #: The values of every call, and after each one the best fitness so far (or None).
        self.calls = []
        self.curve = []
        #: Why the strategy last had nothing to propose.
        self.finished = None

    @property
    def history(self):
        return planning.history_of(self.state)

    @property
    def best(self):
        """The best fitness."""
        best = self.state.evaluations.best
        return None if best is None else self.state.evaluations.measures(best)[2]

    @property
    def best_values(self):
        return self.state.evaluations.values(self.state.evaluations.best)

    def record(self, record):
        record = msgspec.json.decode(msgspec.json.encode(record), type=type(record))
        self.log.append(record)
        self.state.apply(record)
        if isinstance(record, records.Plan):
            self.plans.append(record)

    def event(self, kind, **fields):
        """Steers: `event("strike", ids=[3])`, `event("rollback", generation=2)`."""
        self.record(records.Event(kind, 0.0, kind, **fields))

    def set(self, changes):
        _, changes, derived = edited(self.state.settings, changes, self.state.course.derived)
        replan = any(key.startswith("space.") or key == "search.strategy" for key in changes)
        self.event("set", changes=changes, derived=derived, replan=replan)

    def add(self, values, scores=None):
        """Imports a result, or without scores injects the vector."""
        evaluation = len(self.state.evaluations)
        values = self.state.space.checked(list(values), bounded=False)
        self.record(records.Vector(evaluation, values, "imported" if scores else "injected"))
        if scores:
            self.record(records.Result(evaluation, tuple(map(float, scores))))
        else:
            self.event("inject", ids=[evaluation])
        return evaluation

    def next_plan(self):
        head = self.state.course.head
        parent = None if head is None else self.plans[self.state.generations.plan(head)]
        return planning.next_plan(self.state, parent)

    def run(self, calls=math.inf, generations=math.inf, target=None):
        """Goes on for that many more calls or generations, or until the loss reaches `target`."""
        state = self.state
        last_call, last_generation = len(self.calls) + calls, len(state.generations) + generations
        self.finished = None
        while len(state.generations) < last_generation:
            if state.course.open and not state.course.open.waiting:
                self.record(planning.completed_generation(state))
            elif len(self.calls) >= last_call or self._reached(target):
                break
            elif state.course.open:
                self._evaluate(next(iter(state.course.open.waiting)))
            elif isinstance(planned := self.next_plan(), str):
                self.finished = planned
                break
            else:
                for record in planned:
                    self.record(record)
        return self

    def _reached(self, target):
        evaluations = self.state.evaluations
        if target is None or evaluations.best is None:
            return False
        return evaluations.loss[evaluations.best] <= target

    def _evaluate(self, evaluation):
        values = self.state.evaluations.values(evaluation)
        self.calls.append(values)
        self.record(records.Call(evaluation, 0.0))
        scores = np.atleast_1d(np.array(self.objective(values), float))
        if np.isfinite(scores).all():
            self.record(records.Result(evaluation, tuple(scores.tolist())))
        else:
            self.record(records.Result(evaluation, status="failed"))
        self.curve.append(self.best)
