"""Vectors that the user has made: their ids, and injecting them."""

from collections.abc import Sequence

import msgspec

from gatui import commands, limits
from gatui.errors import BadInput
from gatui.records import Event, Record, Vector
from gatui.settings import Value
from gatui.state import EvaluationStatus, State
from gatui.text import counted, one_line


class Identifier:
    """Gives each vector its id: the one that it has, or a new one."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._new_ids: dict[bytes, int] = {}
        self.new: list[Record] = []

    def ids_for(self, vectors: Sequence[commands.Given]) -> list[int]:
        """Each once."""
        if not 0 < len(vectors) <= limits.POPULATION:
            raise BadInput(f"give 1 to {limits.POPULATION:,} vectors at a time")
        checked = map(self._state.space.checked, vectors)
        return list(dict.fromkeys(map(self._id_for, checked)))

    def _id_for(self, values: list[Value]) -> int:
        known = self._state.id_of(values)
        if known is not None:
            return known
        next_id = len(self._state.vectors) + len(self.new)
        # By their bytes, since True equals 1.
        vector = self._new_ids.setdefault(msgspec.msgpack.encode(values), next_id)
        if vector == next_id:
            self.new.append(Vector(vector, values, "injected"))
        return vector

    def status(self, vector: int) -> EvaluationStatus:
        is_new = vector >= len(self._state.vectors)
        return EvaluationStatus.PENDING if is_new else self._state.results.status(vector)


def inject(state: State, command: commands.Inject, now: float) -> list[Record]:
    vectors = Identifier(state)
    ids = vectors.ids_for(command.vectors)
    summary = (
        f"injected {counted(len(ids), 'vector')} into the next generation ({ids_in_words(ids)})"
    )
    paid = sum(vectors.status(vector) is not EvaluationStatus.PENDING for vector in ids)
    if paid:
        summary += f"; {paid} already had a result, and will cost nothing"
    return [*vectors.new, Event("inject", now, summary, ids=ids)]


def ids_in_words(ids: Sequence[int]) -> str:
    word = "id" if len(ids) == 1 else "ids"
    return one_line(f"{word} {', '.join(map(str, ids))}", 60)
