"""Vectors that come from the user: injected ones, and imported results."""

from collections.abc import Sequence

import msgspec
import numpy as np

from gatui import commands, limits
from gatui.criteria import Criteria
from gatui.errors import BadInput
from gatui.metrics import PAIR, SINGLE, Metrics, listed, named
from gatui.records import Event, Generation, Record, Result, Vector
from gatui.settings import Value
from gatui.state import EvaluationStatus, State
from gatui.state.results import SCORED
from gatui.text import counted, one_line

#: Bare scores, or named metrics.
Numbers = tuple[float, ...] | Metrics


class _Identifier:
    """Gives each vector its id: the one that it has, or a new one."""

    def __init__(self, state: State, origin: str) -> None:
        self._state = state
        self._origin = origin
        self._new_ids: dict[bytes, int] = {}
        self.new: list[Record] = []

    def id_for(self, values: list[Value]) -> int:
        known = self._state.id_of(values)
        if known is not None:
            return known
        next_id = len(self._state.vectors) + len(self.new)
        # By their bytes, since True equals 1.
        vector = self._new_ids.setdefault(msgspec.msgpack.encode(values), next_id)
        if vector == next_id:
            self.new.append(Vector(vector, values, self._origin))
        return vector

    def status(self, vector: int) -> EvaluationStatus:
        is_new = vector >= len(self._state.vectors)
        return EvaluationStatus.PENDING if is_new else self._state.results.status(vector)


def inject(state: State, command: commands.Inject, now: float) -> list[Record]:
    if not 0 < len(command.vectors) <= limits.POPULATION:
        raise BadInput(f"inject takes 1 to {limits.POPULATION:,} vectors at a time")
    vectors = _Identifier(state, "injected")
    ids = list(dict.fromkeys(vectors.id_for(state.space.checked(v)) for v in command.vectors))
    summary = f"injected {counted(len(ids), 'vector')} into the next generation ({_ids(ids)})"
    paid = sum(vectors.status(vector) is not EvaluationStatus.PENDING for vector in ids)
    if paid:
        summary += f"; {paid} already had a result, and will cost nothing"
    return [*vectors.new, Event("inject", now, summary, ids=ids)]


def import_rows(state: State, command: commands.Import, now: float) -> list[Record]:
    rows = msgspec.msgpack.decode(command.packed_rows, type=list[commands.ImportRow])
    numbers = _under_the_sessions_names(state, [given for _, given in rows])
    given = state.usual_metrics or (list(_metrics(numbers[0])) if numbers else ())
    criteria = Criteria.of(state.settings.fitness, given)
    if numbers:
        _check_metrics(state, criteria, command.source, numbers)
    vectors = _Identifier(state, "imported")
    ids = [vectors.id_for(_as_of_now(state, values)) for values, _ in rows]
    # Where a file has a vector twice, its last row counts.
    new_rows = {v: row for row, v in enumerate(ids) if vectors.status(v) not in SCORED}
    results = [_result(state, vector, numbers[row]) for vector, row in new_rows.items()]
    summary = f"imported {counted(len(results), 'evaluation')} from {one_line(command.source)}"
    if len(rows) > len(results):
        summary += f"; {len(rows) - len(results):,} were in the session already"
    if results and not criteria.goals:
        summary += (
            f"; no metric has a goal, so say which of {listed(given)} counts, "
            "with fitness.metrics.NAME.goal=min or max"
        )

    def best_of(places: Sequence[int]) -> list[int]:
        order = _order(criteria, [numbers[place] for place in places])
        return list(dict.fromkeys(ids[places[rank]] for rank in order))

    records: list[Record] = [*vectors.new, *results]
    size = state.settings.search.population
    best = best_of(list(new_rows.values()))[:size]
    # Only a session with no population takes over the log's. Otherwise the two compete.
    members = best_of(command.population) if results and not state.population else []
    if members:
        # A log of one vector a generation has no population of its own.
        members = members if len(members) > 1 else best
        number = state.next_generation
        records.append(Generation(len(state.generations), state.line.head, number, None, members))
        summary += f"; {len(members):,} of them are now the population"
    # Where they fill no population, a genetic algorithm would never breed from the best.
    joining = [vector for vector in best if vector not in members] if len(members) < size else []
    return [*records, Event("import", now, summary, ids=joining, count=len(results))]


def _as_of_now(state: State, values: list[Value]) -> list[Value]:
    """A parameter may have been added while the file was read."""
    space = state.space
    return values if len(values) == space.size else space.checked(values, bounded=False)


def _metrics(numbers: Numbers) -> Metrics:
    return numbers if isinstance(numbers, dict) else named(numbers)


def _under_the_sessions_names(state: State, numbers: list[Numbers]) -> list[Numbers]:
    """A bare score is the one metric that counts, where there is just one."""
    names = state.criteria.names
    if len(names) != 1 or names == SINGLE:
        return numbers
    return [
        {names[0]: given[0]} if isinstance(given, tuple) and len(given) == 1 else given
        for given in numbers
    ]


def _check_metrics(state: State, criteria: Criteria, source: str, numbers: list[Numbers]) -> None:
    shapes = {tuple(_metrics(given)): None for given in numbers}
    names = dict.fromkeys(name for shape in shapes for name in shape)
    if any(name not in names for name in criteria.names):
        raise BadInput(
            f"{source} has {_in_words(list(names))}, "
            f"but the session has {_in_words(criteria.names)}"
        )
    if len({*names, *state.results.names}) > limits.METRICS:
        raise BadInput(f"{source} would give the session more than {limits.METRICS} metrics")
    nothing_is_known = not (state.usual_metrics or state.settings.fitness.metrics)
    if tuple(names) == SINGLE and nothing_is_known and state.settings.objective.url:
        raise BadInput(
            f"{source} has a single score, and a server usually gives two: name the "
            "columns train and validation, or import after the server's first answer"
        )


def _in_words(names: Sequence[str]) -> str:
    presets = {SINGLE: "a single score", PAIR: "train and validation errors"}
    return presets.get(tuple(names)) or f"the metrics {listed(names)}"


def _result(state: State, vector: int, numbers: Numbers) -> Result:
    if isinstance(numbers, dict):
        return Result(vector, metrics=numbers, version=state.control.version)
    return Result(vector, numbers, version=state.control.version)


def _order(criteria: Criteria, numbers: Sequence[Numbers]) -> list[int]:
    """The places of the best, best first."""
    rows = map(_metrics, numbers)
    values = (row.get(name, np.nan) for row in rows for name in criteria.names)
    matrix = np.fromiter(values, float).reshape(len(numbers), len(criteria.names))
    return list(criteria.order(matrix)[: limits.POPULATION].tolist())


def _ids(ids: Sequence[int]) -> str:
    word = "id" if len(ids) == 1 else "ids"
    return one_line(f"{word} {', '.join(map(str, ids))}", 60)
