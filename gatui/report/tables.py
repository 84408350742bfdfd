"""The numbers in the page's tables of results."""

from dataclasses import dataclass

import numpy as np

from gatui.criteria import Limit
from gatui.report.wording import fitness_name
from gatui.session.history import EvaluationRow, History

#: The most metrics that get a column. All that count do.
_METRICS = 8


@dataclass(frozen=True)
class LimitRow:
    """How the results stand to one limit."""

    limit: Limit
    #: How many of the results that count are within it.
    met: int
    results: int


def measures(history: History, row: EvaluationRow) -> list[tuple[str, float | None]]:
    """The title and the value of each column. Every row has the same titles."""
    criteria = history.state.criteria
    names = list(dict.fromkeys([*criteria.names, *history.state.results.names]))
    names = names[: max(_METRICS, len(criteria.names))]
    columns: list[tuple[str, float | None]] = []
    if criteria.goals and fitness_name(criteria) == "fitness":
        columns.append(("Fitness", row.fitness))
        names = names[2:] if criteria.is_pair else names[1:]
    if criteria.is_pair and row.train is not None and row.validation is not None:
        gap = row.validation - row.train
        columns += [("Train", row.train), ("Validation", row.validation), ("Gap", gap)]
    return columns + [(name, row.metrics.get(name)) for name in names]


def limit_rows(history: History) -> list[LimitRow]:
    ranking = history.state.ranking
    limits = ranking.criteria.limits
    if not limits or ranking.best is None:
        return []
    excess = ranking.criteria.excess(ranking.metrics(np.flatnonzero(ranking.loss < np.inf)))
    met = np.count_nonzero(excess <= 0, axis=0).tolist()
    return [LimitRow(limit, count, len(excess)) for limit, count in zip(limits, met, strict=True)]
