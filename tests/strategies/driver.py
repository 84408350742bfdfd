"""Runs any strategy on a function in memory, with the worker's own scheduler and state."""

import heapq
import math

import msgspec
import numpy as np

from gatui import records
from gatui.decisions import planning, results
from gatui.decisions.edits import edit_event
from gatui.decisions.limits import Ending
from gatui.decisions.observations import observations_of
from gatui.decisions.schedule import Append, Conditions, StartCalls, StayPaused, schedule
from gatui.settings import Settings
from gatui.settings.rules import DERIVED, edited
from gatui.state import State


class Run:
    """`objective` takes the list of values, and returns a score, a pair or a dict of metrics.

    None, or a score that is not finite, is a failure. Other settings are given by dotted key:
    `Run(f, {"size": 2, "low": 0, "high": 1}, "auto", settings={"objective.workers": 4})`.
    `duration` takes the values too, and says how long their evaluation lasts on `clock`.
    """

    def __init__(self, objective, space, strategy="auto", seed=1, settings=None, duration=None):
        self.objective = objective
        self.duration = duration or (lambda values: 1.0)
        changes = {
            "objective.function": "in memory",
            "objective.directory": ".",
            "space": space,
            "search": {"strategy": strategy, "seed": seed},
            **(settings or {}),
        }
        resolved, _, derived = edited(Settings(), changes, DERIVED)
        self.log = [records.Header(records.FORMAT, 0.0, resolved, derived, "", ".")]
        self.state = State(self.log[0])
        self.plans = []
        #: The values of every call as it ends, the best fitness then (or None), and the time.
        self.calls = []
        self.curve = []
        self.times = []
        self.clock = 0.0
        #: Why the run last ended by itself.
        self.finished = None
        #: The running calls, as (when it ends, its number).
        self._ends = []

    @property
    def history(self):
        return observations_of(self.state)

    @property
    def best(self):
        """The best fitness."""
        best = self.state.ranking.best
        return None if best is None else self.state.fitness(best)

    @property
    def best_values(self):
        return self.state.vectors.values(self.state.ranking.best)

    def record(self, record):
        record = msgspec.json.decode(msgspec.json.encode(record), type=type(record))
        self.log.append(record)
        self.state.apply(record)
        if isinstance(record, records.Plan):
            self.plans.append(record)

    def event(self, kind, **fields):
        """Steers: `event("strike", ids=[3])`, `event("rollback", generation=2)`."""
        self.record(records.Event(kind, self.clock, kind, **fields))

    def set(self, changes):
        self.record(edit_event(self.state, changes, self.clock, live=True))

    def add(self, values, scores=None):
        """Imports a result, or without scores injects the vector."""
        vector = len(self.state.vectors)
        values = self.state.space.checked(list(values), bounded=False)
        self.record(records.Vector(vector, values, "imported" if scores else "injected"))
        if isinstance(scores, dict):
            self.record(records.Result(vector, metrics=scores))
        elif scores:
            self.record(records.Result(vector, tuple(map(float, scores))))
        else:
            self.event("inject", ids=[vector])
        return vector

    def next_plan(self, count=None):
        count = count or self.state.settings.search.batch
        return planning.next_plan(self.state, count, self.plans.__getitem__)

    def run(self, calls=math.inf, generations=math.inf, target=None):
        """Goes on for that many more results or generations, or until the loss reaches `target`.

        It resumes a paused run. Calls that are running when it returns go on at the next `run`.
        """
        last_call = len(self.calls) + calls
        last_generation = len(self.state.generations) + generations
        self.finished = None
        if self.state.control.paused:
            self.event("resume")
        while len(self.state.generations) < last_generation:
            enough = len(self.calls) >= last_call or self._reached(target)
            stop = Ending("stopped", "user", "enough") if enough else None
            match schedule(self.state, Conditions(self.clock, stop=stop), self.next_plan):
                case Append(new):
                    for record in new:
                        self.record(record)
                case StartCalls(vectors) if vectors:
                    for vector in vectors:
                        self._start(vector)
                case _ if self._ends and not enough:
                    self._end_next_call()
                case Ending(reason=reason) if not enough:
                    self.finished = reason
                    break
                case Ending() | StayPaused():
                    break
                case StartCalls():
                    raise AssertionError("it waits, with nothing running")
        return self

    def _reached(self, target):
        ranking = self.state.ranking
        if target is None or ranking.best is None:
            return False
        return ranking.feasible(ranking.best) and ranking.loss[ranking.best] <= target

    def _start(self, vector):
        seconds = self.duration(self.state.vectors.values(vector))
        heapq.heappush(self._ends, (self.clock + seconds, self.state.calls.made))
        self.record(records.Call(vector, self.clock))

    def _end_next_call(self):
        self.clock, number = heapq.heappop(self._ends)
        call = self.state.calls.running[number]
        values = self.state.vectors.values(call.id)
        self.calls.append(values)
        numbers = _numbers(self.objective(values))
        result = records.Result(call.id, seconds=self.clock - call.at, call=number, **numbers)
        for record in results.records_for(self.state, result, self.clock):
            self.record(record)
        self.curve.append(self.best)
        self.times.append(self.clock)


def _numbers(returned):
    if isinstance(returned, dict):
        return {"metrics": {name: float(value) for name, value in returned.items()}}
    return {"scores": tuple(np.atleast_1d(np.array(returned, float)).tolist())}
