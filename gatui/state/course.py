"""The small part of the state: where the run stands, and what has been asked of it."""

from msgspec import Struct

from gatui.records import Event, Header, Phase, Plan, Start, Submission, SubmitStatus
from gatui.settings import Settings


class OpenPlan(Struct):
    plan: Plan
    #: The calls made and the events seen when it was planned.
    spent: int
    events: int
    #: The members that have no result yet, in order.
    waiting: dict[int, None]


class Logged(Struct):
    event: Event
    #: The calls made, and the current line's last generation, just before it.
    spent: int
    head: int | None


class Submitted(Struct):
    submission: Submission
    status: SubmitStatus = "unknown"
    reply: str = ""


class Course(Struct):
    header: Header
    settings: Settings
    derived: set[str]
    fingerprint: str
    phase: Phase
    #: The objective's version, which each new result carries.
    version: int = 0
    #: Whether results are (train, validation) pairs. None until the first one.
    pairs: bool | None = None

    #: The id of the current line's last generation.
    head: int | None = None
    open: OpenPlan | None = None
    plans: int = 0
    #: The first plan that was made for the present space.
    first_plan_of_space: int = 0
    #: The user's vectors that join the next generation, whichever line it is on.
    newcomers: dict[int, None] = {}
    #: Results that came too late for their own generation, and join this line's next one.
    stragglers: dict[int, None] = {}
    retries: dict[int, None] = {}
    unanswered: dict[int, None] = {}
    #: The vectors that have failed at their first try, since the last success.
    streak: list[int] = []

    paused: bool = False
    pause_reason: str | None = None
    #: Generations left before it pauses.
    steps: int | None = None
    #: The worker that has not ended. It may have died.
    worker: Start | None = None
    #: When each call in flight began.
    running: dict[int, float] = {}

    results: int = 0
    #: Evaluations that have a result of any kind.
    settled: int = 0
    #: Calls that may have reached the objective.
    spent: int = 0
    #: Changes to the session's own daily count: (time, change).
    adjustments: list[tuple[float, int]] = []
    ledger: str | None = None

    events: list[Logged] = []
    submissions: list[Submitted] = []
