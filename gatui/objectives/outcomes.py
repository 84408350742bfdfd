"""How a call of the objective can end. All text here is free of the key, and of bounded length."""

from dataclasses import dataclass, field

from gatui.records import SubmitStatus


@dataclass(frozen=True)
class Scored:
    """The objective answered, with either bare `scores` or named `metrics`."""

    #: One score, or train and validation. Always finite.
    scores: tuple[float, ...]
    seconds: float
    output: str = ""
    #: In the order given. They may be NaN or infinite.
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Failed:
    """This vector has no score: the objective raised, crashed, hung or returned nonsense."""

    reason: str
    seconds: float
    output: str = ""


@dataclass(frozen=True)
class Fault:
    """The server or the cluster gave no usable answer. The vector is tried again later."""

    reason: str
    #: False only where the call provably never left, so that it costs nothing.
    reached: bool = True
    #: Whether this vector might be the cause: a 500 or a timeout, but not a 429 or a 503.
    suspect: bool = False
    retry_after: float | None = None


@dataclass(frozen=True)
class Refused:
    """The server wants no more requests."""

    words: str


Outcome = Scored | Failed | Fault | Refused


@dataclass(frozen=True)
class Receipt:
    """How a submit ended. Only `unsent` costs nothing, and `unknown` may have been accepted."""

    status: SubmitStatus
    reply: str
