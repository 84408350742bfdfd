"""All evaluations, in columns: row i is evaluation i."""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from gatui.records import Result, Vector
from gatui.settings import Fitness, Value
from gatui.space import Floats, Ids, Space
from gatui.state import ranking
from gatui.state.column import Column
from gatui.state.genes import Genes


class EvaluationStatus(IntEnum):
    PENDING = 0
    OK = 1
    FAILED = 2
    UNANSWERED = 3
    STRUCK = 4
    DISOWNED = 5

    @property
    def word(self) -> str:
        return self.name.lower()


_STANDINGS = list(EvaluationStatus)
_STANDING_BY_WORD = {standing.word: standing for standing in EvaluationStatus}
_NO_SCORES = (math.nan, math.nan)


class Evaluations:
    def __init__(self, space: Space, fitness: Fitness) -> None:
        self.genes = Genes(space)
        #: (train, validation), or (score, NaN).
        self.scores = Column(np.float64, 2)
        self.standings = Column(np.int8)
        #: A place in `origin_words`.
        self.origins = Column(np.int16)
        self.origin_words: list[str] = []
        #: The number of the plan that had it evaluated, or -1.
        self.plans = Column(np.int32)
        #: The document id of its latest result, or -1.
        self.results = Column(np.int32)
        #: The calls that the session had made when its result came.
        self.spent = Column(np.int32)
        #: NaN where it was imported or has no result.
        self.seconds = Column(np.float32)
        self.rank_by(fitness)

    def __len__(self) -> int:
        return len(self.standings)

    def add(self, vector: Vector) -> None:
        if vector.origin not in self.origin_words:
            self.origin_words.append(vector.origin)
        self.genes.append(vector.values)
        self.origins.append(self.origin_words.index(vector.origin))
        self.scores.append(_NO_SCORES)
        self.standings.append(0)
        self.plans.append(-1)
        self.results.append(-1)
        self.spent.append(0)
        self.seconds.append(math.nan)
        if self._loss is not None:
            self._loss.append(math.inf)

    def settle(self, result: Result, document: int, spent: int) -> None:
        self.scores[result.id] = (*result.scores, *_NO_SCORES)[:2]
        self.standings[result.id] = int(_STANDING_BY_WORD[result.status])
        self.results[result.id] = document
        self.spent[result.id] = spent
        if result.seconds is not None:
            self.seconds[result.id] = result.seconds
        if self._loss is not None and result.scores:
            self._unranked.append(result.id)

    def mark(self, ids: Sequence[int] | Ids, standing: EvaluationStatus) -> None:
        self.standings.array[ids] = standing
        self.rank_by(self.fitness)

    def rank_by(self, fitness: Fitness) -> None:
        self.fitness = fitness
        self._loss: Column | None = None
        self._unranked: list[int] = []
        self._lowest: int | None = None

    @property
    def loss(self) -> Floats:
        """The fitness, turned so that lower is better; infinite without a result that counts."""
        if self._loss is None:
            self._loss = Column(np.float64)
            loss = ranking.loss_of(self.scores.array, self.fitness)
            self._loss.array = np.where(self.standings.array == EvaluationStatus.OK, loss, np.inf)
            self._lowest = _first_lowest(self._loss.array)
        elif self._unranked:
            ids, self._unranked = self._unranked, []
            self._loss.array[ids] = ranking.loss_of(self.scores.array[ids], self.fitness)
            self._lowest = self.ranked(ids if self._lowest is None else [*ids, self._lowest])[0]
        return self._loss.array

    @property
    def best(self) -> int | None:
        loss = self.loss
        if self.fitness.train_factor >= 0:
            return self._lowest
        return _first_lowest(ranking.contending_loss(self.scores.array, loss, self.fitness))

    def top(self, count: int) -> list[int]:
        """The session's best evaluations, `best` first."""
        contending = ranking.contending_loss(self.scores.array, self.loss, self.fitness)
        ids: list[int] = ranking.lowest(contending, count).tolist()
        if len(ids) < count and contending is not self.loss:
            others = np.where(np.isfinite(contending), np.inf, self.loss)
            ids += ranking.lowest(others, count - len(ids)).tolist()
        return ids

    def ranked(self, ids: Sequence[int] | Ids) -> list[int]:
        """Those of `ids` whose result counts, each once, best first. The earlier wins a tie."""
        ordered = np.array(sorted(set(ids)), np.int64)
        loss = self.loss[ordered]
        order = np.argsort(loss, kind="stable")[: np.count_nonzero(loss < np.inf)]
        return list(ordered[order].tolist())

    def values(self, evaluation: int) -> list[Value]:
        return self.genes.values(evaluation)

    def standing(self, evaluation: int) -> EvaluationStatus:
        return _STANDINGS[int(self.standings[evaluation])]

    def origin(self, evaluation: int) -> str:
        return self.origin_words[int(self.origins[evaluation])]

    def measures(self, evaluation: int) -> tuple[float | None, float | None, float | None]:
        """Train, validation and fitness, each None where it doesn't apply."""
        first, second = self.scores[evaluation].tolist()
        if math.isnan(second):
            return None, None, None if math.isnan(first) else first
        return first, second, min(ranking.pair_fitness(first, second, self.fitness), ranking.WORST)

    def having(self, *standings: EvaluationStatus) -> Ids:
        return np.flatnonzero(np.isin(self.standings.array, standings))

    def id_of(self, values: Sequence[Value]) -> int | None:
        """The evaluation of these values, with or without a result, unless it was disowned."""
        found = self.genes.id_of(values)
        return None if found is None or self.standing(found) is EvaluationStatus.DISOWNED else found

    def find_tried(self, genome: Floats) -> int | None:
        found = self.genes.id_of_genome(genome)
        untried = found is None or self.standing(found) in (
            EvaluationStatus.PENDING,
            EvaluationStatus.DISOWNED,
        )
        return None if untried else found


def _first_lowest(loss: Floats) -> int | None:
    if len(loss) and loss[place := int(np.argmin(loss))] < np.inf:
        return place
    return None
