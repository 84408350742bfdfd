"""Results that were paid for elsewhere."""

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gatui import commands, limits
from gatui.criteria import Criteria
from gatui.errors import BadInput
from gatui.imported import ImportedRow, RowBatch
from gatui.metrics import PAIR, SINGLE, Metrics, listed, named
from gatui.records import Event, Generation, Record, Reports, Result, Vector
from gatui.settings import Value
from gatui.space import Ids
from gatui.state import State
from gatui.state.results import SCORED
from gatui.text import counted, one_line

_KINDS: dict[type, int] = {Vector: 0, Reports: 1, Result: 2}


class Importer:
    """Turns the rows of one import into records. The state must stand still meanwhile."""

    def __init__(self, state: State, command: commands.Import) -> None:
        self._state = state
        self._command = command
        self._source = one_line(command.source)
        self._criteria = state.criteria
        self._running = state.calls.running_vectors()
        self._old_vectors = len(state.vectors)
        self._next_id = self._old_vectors
        goals = [goal.name for goal in state.criteria.goals]
        #: The named metric that a bare score stands for.
        self._sole_goal = goals[0] if len(goals) == 1 and goals != [*SINGLE] else None
        #: By key: the vector, and whether it gains a result.
        self._ids = array("q")
        self._gains_a_result = bytearray()
        #: The keys of the rows that have succeeded, and their metrics that count.
        self._ranked_keys = array("q")
        self._metrics = array("d")
        self._names: Metrics = {}
        self._statuses = dict.fromkeys(["ok", "stopped", "failed"], 0)
        self._known = 0
        #: What it did, once all records have been drawn.
        self.summary = ""

    def records(
        self, batches: Iterable[RowBatch], now: float, ticket: str
    ) -> Iterator[list[Record]]:
        """A group at a time, and none if nothing is new. It may refuse until the last is drawn."""
        population = []
        for batch in batches:
            population += batch.population
            group: list[Record] = []
            for row, key, copies in zip(batch.rows, batch.keys, batch.copies, strict=True):
                self._add(row, key, copies, group)
            if group:
                yield sorted(group, key=_place_in_group)
        self._check_metrics()
        count = sum(self._statuses.values())
        self.summary = self._in_words(count)
        if count:
            generation, joining = self._place_the_best(population)
            event = Event("import", now, self.summary, ticket, ids=joining, count=count)
            yield [*generation, event]

    def _add(self, row: ImportedRow, key: int, copies: int, group: list[Record]) -> None:
        if key == len(self._ids):
            self._ids.append(self._identify(row.values, group))
            self._gains_a_result.append(False)
        vector = self._ids[key]
        is_ok = row.status == "ok"
        metrics = self._take_metrics(row, key) if is_ok else {}
        if vector < self._old_vectors and not (is_ok and self._lacks(vector, metrics, copies)):
            self._known += 1
            return
        if row.steps and row.curves and not self._has_a_curve(vector, key):
            curves: dict[str, list[float | None]] = {n: [*v] for n, v in row.curves.items()}
            group.append(Reports(vector, None, 0.0, row.steps, curves))
        self._gains_a_result[key] |= is_ok
        self._statuses[row.status] += 1
        group.append(
            Result(
                vector,
                row.scores,
                row.status,
                row.reason,
                row.seconds,
                version=self._state.control.version,
                metrics=row.metrics,
                estimate=row.estimate,
                source=row.source or self._source,
            )
        )

    def _identify(self, values: list[Value], group: list[Record]) -> int:
        space = self._state.space
        if len(values) != space.size:  # a parameter was added while the source was read
            values = space.checked(values, bounded=False)
        known = self._state.id_of(values) if self._old_vectors else None
        if known is not None:
            return known
        group.append(Vector(self._next_id, values, "imported"))
        self._next_id += 1
        return self._next_id - 1

    def _take_metrics(self, row: ImportedRow, key: int) -> Metrics:
        if self._sole_goal and len(row.scores) == 1:
            row.metrics = row.metrics | {self._sole_goal: row.scores[0]}
            row.scores = ()
        if not self._names:
            given = self._state.usual_metrics or list(named(row.scores) or row.metrics)
            self._criteria = Criteria.of(self._state.settings.fitness, given)
        metrics = named(row.scores) | row.metrics
        self._names |= metrics
        if not self._gains_a_result[key]:
            self._ranked_keys.append(key)
            for name in self._criteria.names:
                self._metrics.append(metrics.get(name, math.nan))
        return metrics

    def _lacks(self, vector: int, metrics: Metrics, copies: int) -> bool:
        """Whether a vector of the session has yet to get this result."""
        results = self._state.results
        if results.status(vector) not in SCORED:
            return True
        if not self._command.has_repeats:
            return False
        stored = results.repeated.get(vector) or [results.metrics(vector)]
        alike = [s for s in stored if all(s.get(n, value) == value for n, value in metrics.items())]
        return len(alike) <= copies

    def _has_a_curve(self, vector: int, key: int) -> bool:
        """A vector's curve is that of its first result that counts."""
        is_scored = vector < self._old_vectors and self._state.results.status(vector) in SCORED
        return is_scored or bool(self._gains_a_result[key]) or vector in self._running

    def _check_metrics(self) -> None:
        state = self._state
        names = tuple(self._names)
        if names and not self._names.keys() >= set(self._criteria.names):
            raise BadInput(
                f"{self._source} has {_metrics_in_words(names)}, "
                f"but the session has {_metrics_in_words(self._criteria.names)}"
            )
        if len({*names, *state.results.names}) > limits.METRICS:
            raise BadInput(
                f"{self._source} would give the session more than {limits.METRICS} metrics"
            )
        nothing_is_known = not (state.usual_metrics or state.settings.fitness.metrics)
        if self._criteria.names == SINGLE and nothing_is_known and state.settings.objective.url:
            raise BadInput(
                f"{self._source} has a single score, and a server usually gives two: name the "
                "columns train and validation, or import after the server's first answer"
            )

    def _in_words(self, count: int) -> str:
        words = f"imported {counted(count, 'evaluation')} from {self._source}"
        others = [f"{n:,} {status}" for status, n in self._statuses.items() if n and status != "ok"]
        if others:
            words += f" ({', '.join(others)})"
        if self._known:
            words += f"; {self._known:,} were in the session already"
        if self._statuses["ok"] and not self._criteria.goals:
            words += (
                f"; no metric has a goal, so say which of {listed(self._names)} counts, "
                "with fitness.metrics.NAME.goal=min or max"
            )
        return words

    def _place_the_best(self, population: list[int]) -> tuple[list[Generation], list[int]]:
        """The generation that the import makes, if any, and the vectors that join the next."""
        state = self._state
        size = state.settings.search.population
        best = self._best_of(np.flatnonzero(np.frombuffer(self._gains_a_result, np.uint8)))[:size]
        # Only a session with no population takes over the source's. Otherwise the two compete.
        members = [] if state.population else self._best_of(np.array(population, np.int64))
        if not (members and best):
            return [], best
        # A log of one vector a generation has no population of its own.
        members = members if len(members) > 1 else best
        self.summary += f"; {len(members):,} of them are now the population"
        number = state.next_generation
        generation = Generation(len(state.generations), state.line.head, number, None, members)
        # Where they fill no population, a genetic algorithm would never breed from the best.
        joining = (
            [vector for vector in best if vector not in members] if len(members) < size else []
        )
        return [generation], joining

    def _best_of(self, keys: Ids) -> list[int]:
        """Their vectors, best first."""
        ranked_keys = np.array(self._ranked_keys)
        metrics = np.array(self._metrics).reshape(len(ranked_keys), len(self._criteria.names))
        is_asked_for = np.isin(ranked_keys, keys)
        order = self._criteria.order(metrics[is_asked_for])[: limits.POPULATION]
        return list(dict.fromkeys(self._ids[key] for key in ranked_keys[is_asked_for][order]))


def _place_in_group(record: Record) -> int:
    """Records of one kind in a row are folded together."""
    return _KINDS[type(record)]


def _metrics_in_words(names: Sequence[str]) -> str:
    presets = {SINGLE: "a single score", PAIR: "train and validation errors"}
    return presets.get(tuple(names)) or f"the metrics {listed(names)}"
