"""What is known of each vector, in columns: row i is the vector with id i."""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from gatui.metrics import Metrics, named
from gatui.records import Result
from gatui.space import Floats, Ids
from gatui.state.column import Column


class EvaluationStatus(IntEnum):
    """Only `OK` results are ranked."""

    PENDING = 0
    OK = 1
    FAILED = 2
    UNANSWERED = 3
    STRUCK = 4
    DISOWNED = 5
    #: Killed, or stopped early.
    STOPPED = 6

    @property
    def word(self) -> str:
        return self.name.lower()


#: The objective has given metrics for these, so they are not bought again.
SCORED = (EvaluationStatus.OK, EvaluationStatus.STRUCK)

_STATUSES = list(EvaluationStatus)
_PENDING = int(EvaluationStatus.PENDING)
_CODES = {status.word: int(status) for status in EvaluationStatus}


class Results:
    """A vector's metrics are the means of its results. A failure never replaces a success."""

    statuses: Column
    #: The place of its latest result in the log's table, or -1. Repeats are listed apart.
    places: Column
    #: The calls that the session had spent when that result came.
    spent: Column
    #: NaN where that is not known.
    seconds: Column
    #: Where its first result that counts was imported from: a place in `source_names`, or 0.
    sources: Column
    source_names: list[str]
    #: A column for each metric, with NaN where a vector lacks it.
    values: Column
    columns: dict[str, int]
    #: The metrics that the objective's present version has given, and those of its first result.
    names: list[str]
    first_names: list[str]
    #: Whether those were only candidates for the score.
    first_is_doubtful: bool
    #: The unit that a command first printed each metric in, or "" for none.
    units: dict[str, str]
    #: Each result of the vectors that have several.
    repeated: dict[int, list[Metrics]]
    #: By vector, and then by a repeat's number: the place of its result, good or failed.
    repeat_places: dict[int, dict[int, int]]
    #: What the search takes for the end of each stopped evaluation, where that could be told.
    estimates: dict[int, Metrics]
    #: The seconds that stopping early has spared.
    saved: float
    #: Results in the log, and vectors that have one of any kind.
    count: int
    settled: int
    #: The vectors that have failed at their first try, since the last success.
    failure_streak: list[int]

    def __init__(self) -> None:
        self.statuses = Column(np.int8)
        self.places = Column(np.int32)
        self.spent = Column(np.int32)
        self.seconds = Column(np.float32)
        self.sources = Column(np.int32)
        self.source_names = [""]
        self.values = Column(np.float64, 0)
        self.columns = {}
        self.names = []
        self.first_names = []
        self.first_is_doubtful = False
        self.units = {}
        self.repeated = {}
        self.repeat_places = {}
        self.estimates = {}
        self.saved = 0.0
        self.count = 0
        self.settled = 0
        self.failure_streak = []

    def add_vector(self) -> None:
        self.statuses.append(0)
        self.places.append(-1)
        self.spent.append(0)
        self.seconds.append(math.nan)
        self.sources.append(0)
        self.values.append(math.nan)

    def add(self, result: Result, spent: int) -> None:
        vector = result.id
        before = self.status(vector)
        self.count += 1
        if before in SCORED and result.status != "ok":
            return
        if before is EvaluationStatus.PENDING:
            self.settled += 1
            if result.status == "failed" and not result.source:
                self.failure_streak.append(vector)
        if result.status == "ok":
            self.failure_streak.clear()
            self.units.update(result.units)
            if not self.first_names:
                self.first_is_doubtful = result.doubtful
                self.first_names = list(named(result.scores))
            self._add_metrics(vector, named(result.scores) | result.metrics, before in SCORED)
        if before not in SCORED and (result.source or before is not EvaluationStatus.PENDING):
            if result.source not in self.source_names:
                self.source_names.append(result.source)
            self.sources[vector] = self.source_names.index(result.source)
        if self.estimates:
            self.estimates.pop(vector, None)
        if result.estimate:
            self.estimates[vector] = result.estimate
        self.saved += result.saved
        if before is not EvaluationStatus.STRUCK:
            self.statuses[vector] = _CODES[result.status]
        self.places[vector] = self.count - 1
        self.spent[vector] = spent
        if result.seconds is not None:
            self.seconds[vector] = result.seconds

    def add_repeat(self, result: Result) -> None:
        """It only moves the means. The vector stays where its first result put it in time."""
        self.repeat_places.setdefault(result.id, {})[result.repeat] = self.count
        self.count += 1
        if result.status == "ok" and self.status(result.id) in SCORED:
            self.units.update(result.units)
            self._add_metrics(result.id, result.metrics or named(result.scores), is_repeat=True)

    def retract(self, vector: int) -> None:
        """Forgets a vector's latest good result, and the names that only this one had."""
        others = self.repeated.pop(vector, [])[:-1]
        self.values[vector] = math.nan
        for place, metrics in enumerate(others):
            self._add_metrics(vector, metrics, is_repeat=place > 0)
        if not others:
            self.statuses[vector] = int(EvaluationStatus.FAILED)
        scored = self.having(*SCORED)
        self.names = [name for name in self.names if not np.isnan(self.column(name)[scored]).all()]
        self.first_names = [name for name in self.first_names if name in self.names] or self.names

    def extend(self, vector: int, metrics: Metrics) -> None:
        """Adds metrics to a vector's latest result."""
        if vector in self.repeated:
            self.repeated[vector][-1] = self.repeated[vector][-1] | metrics
        self._add_metrics(vector, metrics, is_repeat=False)

    def mark(self, vectors: Sequence[int] | Ids, status: EvaluationStatus) -> None:
        self.statuses.array[vectors] = status

    def disown(self) -> None:
        """The objective has changed, and nothing that it gave before counts."""
        settled = np.flatnonzero(self.statuses.array != EvaluationStatus.PENDING)
        self.mark(settled, EvaluationStatus.DISOWNED)
        self.names = []
        self.first_names = []
        self.units = {}
        self.failure_streak = []
        self.estimates = {}

    def status(self, vector: int) -> EvaluationStatus:
        return _STATUSES[int(self.statuses.item(vector))]

    @property
    def has_sources(self) -> bool:
        return len(self.source_names) > 1

    def source(self, vector: int) -> str:
        """The name of what it was imported from, or nothing."""
        return self.source_names[int(self.sources.item(vector))]

    def is_pending(self, vector: int) -> bool:
        return bool(self.statuses.item(vector) == _PENDING)

    def having(self, *statuses: EvaluationStatus) -> Ids:
        return np.flatnonzero(np.isin(self.statuses.array, statuses))

    def metrics(self, vector: int) -> Metrics:
        row = zip(self.columns, self.values[vector].tolist(), strict=True)
        return {name: value for name, value in row if not math.isnan(value)}

    def repeats(self, vector: int) -> int:
        """How many results its metrics are the means of."""
        if vector in self.repeated:
            return len(self.repeated[vector])
        return int(any(not math.isnan(value) for value in self.values[vector].tolist()))

    def column(self, name: str) -> Floats:
        """One metric of every vector, whatever its status. NaN where it has none."""
        if name not in self.columns:
            return np.full(len(self.statuses), np.nan)
        return self.values.array[:, self.columns[name]]

    def matrix(self, names: Sequence[str], vectors: Sequence[int] | Ids | None = None) -> Floats:
        """A row for each of `vectors`, or of all, and a column for each name. Read only."""
        values = self.values.array
        if list(names) == list(self.columns)[: len(names)]:
            leading = values[:, : len(names)]
            return leading if vectors is None else leading[vectors]
        rows = slice(None) if vectors is None else vectors
        matrix = np.full((len(values) if vectors is None else len(vectors), len(names)), np.nan)
        for place, name in enumerate(names):
            if name in self.columns:
                matrix[:, place] = values[rows, self.columns[name]]
        return matrix

    def _add_metrics(self, vector: int, metrics: Metrics, is_repeat: bool) -> None:
        if list(metrics) != self.names:
            self._add_names(list(metrics))
        if is_repeat:
            results = self.repeated.setdefault(vector, [self.metrics(vector)])
            results.append(metrics)
            metrics = {name: _mean(results, name) for name in metrics}
        row = self.values[vector]
        for name, value in metrics.items():
            row[self.columns[name]] = value

    def _add_names(self, names: list[str]) -> None:
        self.first_names = self.first_names or names
        self.names = list(dict.fromkeys([*self.names, *names]))
        for name in names:
            self.columns.setdefault(name, len(self.columns))
        values = self.values.array
        missing = len(self.columns) - values.shape[1]
        if missing:
            self.values.array = np.hstack([values, np.full((len(values), missing), np.nan)])


def _mean(results: list[Metrics], name: str) -> float:
    values = [metrics[name] for metrics in results if name in metrics]
    return math.fsum(value / len(values) for value in values)  # a sum could overflow
