"""Reads all that can be read of a damaged history, and fills the gaps so that it folds."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from gatui import records
from gatui.errors import Damaged
from gatui.state import EvaluationStatus, State
from gatui.storage.log import SEAL_START, decoded, seal


class Salvage:
    def __init__(self, path: Path) -> None:
        #: The numbers of the lines that could not be used.
        self.lost_lines: list[int] = []
        self._lost_vectors: set[int] = set()
        self._readable = self._read(path)
        _, header = next(self._readable, (0, None))
        if not isinstance(header, records.Header):
            raise Damaged(f"{path} has lost its first line, which holds the session's settings")
        self.header = header

    def _read(self, path: Path) -> Iterator[tuple[int, records.Record]]:
        with path.open("rb") as file:
            commit: dict[int, bytes] = {}
            for number, line in enumerate(file, 1):
                line = line.rstrip(b"\r\n") + b"\n"
                if line.startswith(SEAL_START):
                    yield from self._trusted(commit, line == seal(b"".join(commit.values())))
                    commit = {}
                else:
                    commit[number] = line
            yield from self._trusted(commit, sealed=True)

    def _trusted(self, commit: dict[int, bytes], sealed: bool) -> list[tuple[int, records.Record]]:
        found = {number: decoded(line) for number, line in commit.items()}
        if not sealed and None not in found.values():
            # One of them has a changed digit, or the like, and nothing says which.
            found = {n: r if isinstance(r, records.Header) else None for n, r in found.items()}
        self.lost_lines += [number for number, record in found.items() if record is None]
        return [(number, record) for number, record in found.items() if record is not None]

    def mended(self, state: State) -> Iterator[records.Record]:
        """The records after the header. Apply each to `state` before drawing the next."""
        for number, record in self._readable:
            yield from self._stand_ins(state, record)
            if (fitted := self._fitted(state, record)) is None:
                self.lost_lines.append(number)
            else:
                yield fitted

    def _stand_ins(self, state: State, record: records.Record) -> Iterator[records.Record]:
        """For lost records that `record` relies on, or whose numbers it comes after."""
        course, vectors, plans = state.course, 0, 0
        match record:
            case records.Vector():
                vectors = record.id
            case records.Call() | records.Result():
                vectors = record.id + 1
            case records.Plan():
                vectors, plans = max(record.members, default=-1) + 1, record.number
            case records.Generation():
                plans = 0 if record.plan is None else record.plan + 1
        while len(state.evaluations) < vectors:
            self._lost_vectors.add(len(state.evaluations))
            yield records.Vector(
                len(state.evaluations), state.space.decode(state.space.low), "lost"
            )
        while course.plans < plans:
            yield records.Plan(course.plans, "lost", [], state.settings.search.population)
        match record:
            case records.Generation():
                while (place := len(state.generations)) < record.id:
                    number = state.next_generation
                    yield records.Generation(place, course.head, number, None, state.population)
            case records.Result() if record.seconds is not None and record.id not in course.running:
                yield records.Call(record.id, course.phase.at)  # it was paid for all the same

    def _fitted(self, state: State, record: records.Record) -> records.Record | None:
        def known(evaluation: int) -> bool:
            return evaluation < len(state.evaluations) and evaluation not in self._lost_vectors

        def scored(evaluation: int) -> bool:
            return (
                known(evaluation)
                and state.evaluations.standing(evaluation) != EvaluationStatus.PENDING
            )

        match record:
            case records.Header():
                return None
            case records.Vector() if record.id != len(state.evaluations):
                return None
            case records.Result() if not known(record.id):
                return None
            case records.Plan() if not all(map(known, record.members)):
                return replace(record, members=list(filter(known, record.members)), lineage=[])
            case records.Generation():
                return replace(record, population=list(filter(scored, record.population)))
            case records.Event():
                if record.generation is not None and record.generation >= len(state.generations):
                    return None
                usable = known if record.kind == "inject" else scored
                return replace(record, ids=list(filter(usable, record.ids)))
            case records.Submission():
                return replace(record, id=len(state.course.submissions))
            case records.Receipt() if record.submission != len(state.course.submissions) - 1:
                return None
        return record
