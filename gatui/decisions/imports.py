"""Vectors that come from the user: injected ones, and imported results."""

from collections.abc import Sequence

import msgspec

from gatui import commands, limits
from gatui.errors import BadInput
from gatui.records import Event, Generation, Record, Result, Vector
from gatui.settings import Value
from gatui.state import EvaluationStatus, State, ranking
from gatui.text import counted, one_line

_SCORED = (EvaluationStatus.OK, EvaluationStatus.STRUCK)


class _Vectors:
    """Gives each vector its id: the one that it has, or a new one."""

    def __init__(self, state: State, origin: str) -> None:
        self._evaluations, self._origin = state.evaluations, origin
        self._new_ids: dict[bytes, int] = {}
        self.new: list[Record] = []

    def id_for(self, values: list[Value]) -> int:
        if (known := self._evaluations.id_of(values)) is not None:
            return known
        # By their bytes, since True equals 1.
        evaluation = self._new_ids.setdefault(
            msgspec.msgpack.encode(values), len(self._evaluations) + len(self.new)
        )
        if evaluation == len(self._evaluations) + len(self.new):
            self.new.append(Vector(evaluation, values, self._origin))
        return evaluation

    def standing(self, evaluation: int) -> EvaluationStatus:
        is_new = evaluation >= len(self._evaluations)
        return EvaluationStatus.PENDING if is_new else self._evaluations.standing(evaluation)


def inject(state: State, command: commands.Inject, now: float) -> list[Record]:
    if not 0 < len(command.vectors) <= limits.POPULATION:
        raise BadInput(f"inject takes 1 to {limits.POPULATION:,} vectors at a time")
    vectors = _Vectors(state, "injected")
    ids = list(dict.fromkeys(vectors.id_for(state.space.checked(v)) for v in command.vectors))
    summary = f"injected {counted(len(ids), 'vector')} into the next generation ({_ids(ids)})"
    if paid := sum(
        vectors.standing(evaluation) is not EvaluationStatus.PENDING for evaluation in ids
    ):
        summary += f"; {paid} already had a result, and will cost nothing"
    return [*vectors.new, Event("inject", now, summary, ids=ids)]


def import_rows(state: State, command: commands.Import, now: float) -> list[Record]:
    course, vectors = state.course, _Vectors(state, "imported")
    rows = msgspec.msgpack.decode(command.packed_rows, type=list[commands.ImportRow])
    pairs = bool(rows) and len(rows[0][1]) == 2
    if rows and state.pairs not in (None, pairs):
        kinds = ("a single score", "train and validation errors")
        raise BadInput(
            f"{command.source} has {kinds[pairs]}, but the session has {kinds[not pairs]}"
        )
    if rows and not pairs and state.pairs is None and state.settings.objective.url:
        raise BadInput(
            f"{command.source} has a single score, and a server usually gives two: name the "
            "columns train and validation, or import after the server's first answer"
        )
    ids = [vectors.id_for(values) for values, _ in rows]
    results = {
        evaluation: Result(evaluation, scores, version=course.version)
        for evaluation, (_, scores) in zip(ids, rows, strict=True)
        if evaluation not in course.running and vectors.standing(evaluation) not in _SCORED
    }
    summary = f"imported {counted(len(results), 'evaluation')} from {one_line(command.source)}"
    if known := len(rows) - len(results):
        summary += f"; {known:,} were in the session already"
    new: list[Record] = [*vectors.new, *results.values()]
    size, imported = state.settings.search.population, list(results.values())
    best = [imported[place].id for place in _best_of(state, [r.scores for r in imported])[:size]]
    last = _best_of(state, [rows[place][1] for place in command.population])
    members = list(dict.fromkeys(ids[command.population[place]] for place in last))
    if results and members:
        # A log of one vector a generation has no population of its own.
        members = members if len(members) > 1 else best
        head, number = course.head, state.next_generation
        new.append(Generation(len(state.generations), head, number, None, members))
        summary += f"; {len(members):,} of them are now the population"
    # Where they fill no population, a genetic algorithm would never breed from the best.
    newcomers = [e for e in best if e not in members] if len(members) < size else []
    return [*new, Event("import", now, summary, ids=newcomers, count=len(results))]


def _best_of(state: State, scores: Sequence[tuple[float, ...]]) -> list[int]:
    loss = ranking.loss_of(ranking.as_rows(scores), state.settings.fitness)
    return list(ranking.lowest(loss, limits.POPULATION).tolist())


def _ids(ids: Sequence[int]) -> str:
    return one_line(("id " if len(ids) == 1 else "ids ") + ", ".join(map(str, ids)), 60)
