"""What can be asked of a session's writer, and its answer. These are never stored."""

from typing import Any

from msgspec import Struct

from gatui import errors
from gatui.records import SubmitStatus
from gatui.settings import Value

Given = list[Value] | dict[str, Value]
#: Values, and their scores.
ImportRow = tuple[list[Value], tuple[float, ...]]


class _Command(Struct, tag=True, frozen=True):
    pass


class Pause(_Command, frozen=True):
    reason: str = "paused by the user"


class Resume(_Command, frozen=True):
    #: Pause again after this many generations.
    steps: int | None = None
    #: If the objective has changed: whether the scores of its earlier version still count.
    keep_scores: bool | None = None


class Stop(_Command, frozen=True):
    #: End running evaluations after a short grace, instead of waiting for them.
    kill: bool = False
    reason: str = "stopped by the user"


class Set(_Command, frozen=True):
    changes: dict[str, Any]
    replan: bool = False


class Rollback(_Command, frozen=True):
    """To a number of the current line, or to an id; with neither, undoes the last rollback."""

    number: int | None = None
    id: int | None = None
    with_settings: bool = False


class Restart(_Command, frozen=True):
    pass


class Inject(_Command, frozen=True):
    vectors: list[Given]


class Retry(_Command, frozen=True):
    #: None for all that have failed.
    id: int | None = None


class Strike(_Command, frozen=True):
    id: int
    undo: bool = False


class Import(_Command, frozen=True):
    source: str
    #: A list of `ImportRow` as MessagePack, which takes a fifth of the memory.
    packed_rows: bytes
    #: The places among the rows of the log's last generation.
    population: list[int]
    dry_run: bool = False


class Submit(_Command, frozen=True):
    """An evaluation, or a vector; with neither, the best."""

    id: int | None = None
    vector: Given | None = None


class Recount(_Command, frozen=True):
    used_today: int


Command = (
    Pause
    | Resume
    | Stop
    | Set
    | Rollback
    | Restart
    | Inject
    | Retry
    | Strike
    | Import
    | Submit
    | Recount
)


class Reply(Struct, frozen=True):
    message: str
    #: The name of a class in `errors`, where the command was refused.
    error: str | None = None
    setting: str | None = None
    submitted: SubmitStatus | None = None

    @classmethod
    def refusing(cls, error: errors.GatuiError) -> "Reply":
        kind = errors.BadInput if isinstance(error, errors.MissingExtra) else type(error)
        return cls(str(error), kind.__name__, getattr(error, "key", None))

    def accepted(self) -> "Reply":
        """Itself, or else raises the error that the writer met."""
        if self.setting is not None:
            raise errors.BadSetting(self.setting, self.message)
        if self.error is not None:
            raise getattr(errors, self.error, errors.GatuiError)(self.message)
        return self
