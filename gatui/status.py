"""A session at a glance. `gatui status --json` prints a `Status`."""

from msgspec import Struct

from gatui.records import Cause, RunState
from gatui.settings import Settings, Value
from gatui.time_left import Workload


class EvaluationSummary(Struct, frozen=True, kw_only=True):
    """A vector and its result."""

    id: int
    values: list[Value] | dict[str, Value]
    #: Both are None for a single score, which is `fitness`.
    train: float | None
    validation: float | None
    fitness: float | None
    metrics: dict[str, float]
    #: Its result counts, and is within all limits.
    feasible: bool
    #: How many results its metrics are the means of.
    repeats: int
    #: Where it left its files, if it left any. On another machine, it is host:/path.
    folder: str | None = None
    #: Of its fitness. None with one result.
    standard_error: float | None = None
    starred: bool = False
    note: str | None = None


class Best(EvaluationSummary, frozen=True):
    """The first of the session's ranking. Where nothing is feasible, it comes nearest."""


class Star(Struct, frozen=True):
    """An evaluation that the user has starred."""

    id: int
    fitness: float | None
    note: str | None


class Recommendation(Struct, frozen=True):
    """An evaluation near the best that is likely to do better on new data."""

    id: int
    values: list[Value] | dict[str, Value]
    train: float
    validation: float
    fitness: float
    #: Why, in a few words that compare it with the best.
    reason: str


class Spending(Struct, frozen=True):
    """Requests used, and their limits."""

    used_today: int
    per_day: int | None
    used_total: int
    total: int | None
    #: An ISO time, where there is a daily limit.
    resets_at: str | None
    #: The seconds for which the run has been running, and `budget.time` in seconds.
    used_seconds: float = 0.0
    seconds: float | None = None


class RunningProgress(Struct, frozen=True):
    """How far a running evaluation has come."""

    #: Of its last report, if it has made one.
    step: float | None
    metrics: dict[str, float]
    seconds_left: float | None = None


class Progress(Struct, frozen=True):
    """Of the generation under way."""

    generation: int
    done: int
    planned: int
    #: What the strategy is doing.
    note: str
    seconds_left: float | None = None


class Status(Struct, frozen=True):
    """What `gatui status` reports."""

    name: str
    state: RunState
    reason: str | None
    cause: Cause | None
    pid: int | None
    host: str | None
    #: When a wait ends, as an ISO time.
    until: str | None
    generation: int | None
    evaluations: int
    failed: int
    #: Those that were killed or stopped early, and the time that stopping early has spared.
    stopped: int
    seconds_saved: float
    best: Best | None
    recommended: Recommendation | None
    starred: list[Star]
    budget: Spending
    progress: Progress | None
    #: When each running evaluation began, by its id.
    running: dict[int, float]
    running_progress: dict[int, RunningProgress]
    #: Until the total, the time budget or the last generation is reached.
    seconds_left: float | None
    #: The edits that wait for the next plan.
    pending: list[str]
    settings: Settings

    @property
    def ended(self) -> bool:
        return self.pid is None


class Snapshot(Struct, frozen=True):
    """What the history alone says. The clock, the worker's lock and the ledger complete it."""

    status: Status
    taken: float
    ledger: str | None
    workload: Workload
    #: The worker's last sign of life in the history. The time used is counted until then.
    last_seen: float
