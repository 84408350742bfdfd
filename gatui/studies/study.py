"""A study as plain data, which needs no Optuna."""

from dataclasses import dataclass
from typing import Literal

from gatui.metrics import Metrics
from gatui.settings import Choice, Param

TrialOutcome = Literal["complete", "pruned", "failed", "unfinished"]


@dataclass(frozen=True)
class StudyTrial:
    """One of Optuna's trials."""

    number: int
    outcome: TrialOutcome
    #: Both are in the order in which the objective asked for them.
    values: dict[str, Choice]
    distributions: dict[str, Param]
    #: The objectives, the constraints and the numbers among the user's attributes.
    metrics: Metrics
    #: The intermediate values, by step.
    reports: dict[int, float]
    seconds: float | None


@dataclass(frozen=True)
class Study:
    """One of Optuna's studies."""

    name: str
    #: By metric, in Optuna's order.
    goals: dict[str, Literal["min", "max"]]
    #: Whether the user has named the goals, with `set_metric_names`.
    has_named_goals: bool
    #: The metrics that must be at most 0.
    constraints: list[str]
    trials: list[StudyTrial]
    #: The number of Optuna's best trial. None with several goals, or with no feasible trial.
    best: int | None

    @property
    def metric_names(self) -> list[str]:
        """Those that count come first."""
        given = (name for trial in self.trials for name in trial.metrics)
        return list(dict.fromkeys([*self.goals, *self.constraints, *given]))
