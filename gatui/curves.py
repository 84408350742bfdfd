"""What an evaluation reports while it runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gatui.records import Reports
from gatui.space import Floats


@dataclass(frozen=True)
class Curve:
    """An evaluation's reports, in the order given. Steps may repeat or go back."""

    steps: Floats
    #: NaN where a report lacks the metric, or gave no finite number.
    metrics: dict[str, Floats]

    @classmethod
    def of(cls, batches: Iterable[Reports]) -> "Curve":
        steps: list[float] = []
        columns: dict[str, list[float | None]] = {}
        for batch in batches:
            for name, values in batch.metrics.items():
                column = columns.setdefault(name, [])
                column.extend([None] * (len(steps) - len(column)))
                column.extend(values)
            steps.extend(batch.steps)
        for column in columns.values():
            column.extend([None] * (len(steps) - len(column)))
        metrics = {name: np.array(column, float) for name, column in columns.items()}
        return cls(np.array(steps, float), metrics)

    def __len__(self) -> int:
        return len(self.steps)

    def latest(self) -> dict[str, float]:
        """The last finite value of each metric."""
        finite = {name: values[np.isfinite(values)] for name, values in self.metrics.items()}
        return {name: float(values[-1]) for name, values in finite.items() if len(values)}

    def weighted(self, weights: Mapping[str, float]) -> Floats:
        """A weighted sum of metrics for each report. Each keeps its value until its next one."""
        total = np.zeros(len(self))
        for name, weight in weights.items():
            values = self.metrics.get(name, np.full(len(self), np.nan))
            given = np.where(np.isnan(values), 0, np.arange(len(self)))
            with np.errstate(over="ignore", invalid="ignore"):
                total += weight * values[np.maximum.accumulate(given)]
        return total
