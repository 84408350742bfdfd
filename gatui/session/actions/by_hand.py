"""Experiments by hand: with `objective.manual`, the user asks for vectors and tells results."""

import shlex
from collections.abc import Mapping, Sequence

from msgspec import Struct

from gatui import commands
from gatui.errors import BadInput
from gatui.session.actions.declaration import EVALUATION, Action, Argument, Flag
from gatui.session.actions.sender import Sender
from gatui.settings import Value
from gatui.text import one_line


class Experiment(Struct, frozen=True, omit_defaults=True):
    """A vector that is out, for the user to score."""

    id: int
    values: list[Value] | dict[str, Value]
    #: 0, unless the vector has a result already and is to be scored again.
    repeat: int = 0


class ManualActions(Sender):
    """They need no worker, and several vectors may be out at once."""

    @Action("ask", examples=("bench", "bench --json", "bench --count 8", "bench --out"))
    def ask(self) -> Experiment:
        """With objective.manual: give out the next vector, for you to score.

        It counts against the budget from now on. Where there is none, `GatuiError` says why.
        """
        reply = self._reply_to(commands.Ask())
        (id,) = reply.ids
        state = self.history.state
        repeats = [call.repeat for call in state.calls.running.values() if call.id == id]
        return self._experiment(id, repeats[-1] if repeats else 0)

    def outstanding(self) -> list[Experiment]:
        """The vectors that were asked for and have no result yet, oldest first."""
        state = self.history.state
        calls = list(state.calls.running.values()) if state.settings.objective.manual else []
        return [self._experiment(call.id, call.repeat) for call in calls]

    @Action(
        "tell",
        (EVALUATION, Argument("result", "text", "RESULT...", required=False)),
        (
            Flag("--failed", "failed", "It gave no result. Any words are the reason."),
            Flag("--correct", "correct", "Replace the result that it has, as after a typo."),
        ),
        examples=(
            "bench 3 41.5",
            "bench 3 1.5 2.5",
            "bench 3 yield=0.8 cost=3",
            "bench 3 --failed the flask broke",
            "bench 3 4.15 --correct",
        ),
    )
    def tell(
        self, id: int, result: object = None, *, failed: bool = False, correct: bool = False
    ) -> str:
        """With objective.manual: give the result of a vector that is out.

        `result` is a number, (train, validation), a dict of metrics, or any of those as text.
        """
        return self._send(tell_command(id, result, failed=failed, correct=correct))

    def _experiment(self, id: int, repeat: int) -> Experiment:
        state = self.history.state
        return Experiment(id, state.space.shown(state.vectors.values(id)), repeat)


def tell_command(id: int, result: object, *, failed: bool, correct: bool) -> commands.Tell:
    if failed:
        return commands.Tell(id, failure=str(result or ""), correct=correct)
    return commands.Tell(id, _numbers(result), correct=correct)


def _numbers(result: object) -> tuple[float, ...] | dict[str, float]:
    if hasattr(result, "tolist"):  # of NumPy
        result = result.tolist()
    if result is None:
        return ()
    if isinstance(result, str):
        return _typed_numbers(result)
    if isinstance(result, Mapping):
        return {str(name): _number(value) for name, value in result.items()}
    return tuple(map(_number, result if isinstance(result, Sequence) else [result]))


def _typed_numbers(text: str) -> tuple[float, ...] | dict[str, float]:
    try:
        words = [word.removesuffix(",") for word in shlex.split(text)]
    except ValueError:
        raise BadInput(f"{one_line(text, 40)!r} has a quote that is not closed") from None
    if not any("=" in word for word in words):
        return tuple(map(_number, words))
    metrics: dict[str, float] = {}
    for word in words:
        name, _, value = word.rpartition("=")
        if not name:
            raise BadInput(
                f"{one_line(word, 40)!r} has no name: write NAME=NUMBER, with no spaces. "
                "Put a name that has one in quotes"
            )
        if name in metrics:
            raise BadInput(f"{one_line(name, 40)} is given twice")
        metrics[name] = _number(value)
    return metrics


def _number(value: object) -> float:
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise BadInput(f"{one_line(str(value), 40)!r} is not a number, such as 41.5") from None
