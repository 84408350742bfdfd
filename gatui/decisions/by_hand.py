"""With `objective.manual`: from a result that the user tells to its records."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from gatui import commands, limits
from gatui.errors import BadInput
from gatui.metrics import PAIR, SINGLE, Metrics, listed, named
from gatui.records import Event, Record, Result
from gatui.state import EvaluationStatus, State
from gatui.state.results import SCORED
from gatui.text import number, one_line

#: Takes a result's place in its table.
ReadResult = Callable[[int], Result]


def check_manual(state: State) -> None:
    if not state.settings.objective.manual:
        raise BadInput(
            "this session scores its vectors itself, and ask and tell need objective.manual. "
            "'gatui try' scores a vector of yours, and 'gatui import' adds your results"
        )


def tell_records(
    state: State, command: commands.Tell, now: float, read: ReadResult
) -> list[Record]:
    check_manual(state)
    vector = command.id
    earlier = _latest_result(state, vector, read)
    if command.correct:
        result = _correction(state, vector, earlier)
    else:
        result = _answer(state, vector, earlier, now)
    if command.failure is None:
        result = _with_numbers(state, result, command.numbers)
    else:
        reason = one_line(command.failure, limits.NOTE_CHARACTERS) or "told as failed"
        result = replace(result, status="failed", reason=reason)
    summary = f"evaluation {vector}: {_in_words(result)}"
    if command.correct and earlier:
        summary += f" (was {_in_words(earlier)})"
    return [result, Event("tell", now, summary, ids=[vector])]


def expected_metrics(state: State) -> list[str]:
    """Those that a result must have. Before the first, only the settings can name any."""
    counting = [*state.criteria.names, *state.settings.fitness.metrics]
    return list(dict.fromkeys(counting or state.results.first_names))


def out_in_words(state: State) -> str:
    out = state.calls.running_vectors()
    return f"out now: {listed(map(str, out))}" if out else "none is out"


def _latest_result(state: State, vector: int, read: ReadResult) -> Result | None:
    if not 0 <= vector < len(state.vectors):
        raise BadInput(f"there is no evaluation {vector}; {out_in_words(state)}")
    repeats = state.results.repeat_places.get(vector, {}).values()
    place = max([int(state.results.places[vector]), *repeats])
    return None if place < 0 else read(place)


def _answer(state: State, vector: int, earlier: Result | None, now: float) -> Result:
    """The end of the vector's oldest call, so far with no numbers."""
    call_number = state.calls.running_call_of(vector)
    if call_number is None and earlier:
        raise BadInput(
            f"evaluation {vector} is finished, with {_in_words(earlier)}; "
            f"{out_in_words(state)}. To replace its result, add --correct"
        )
    if call_number is None:
        raise BadInput(f"evaluation {vector} has not been given out; {out_in_words(state)}")
    call = state.calls.running[call_number]
    return Result(
        vector,
        seconds=round(max(0.0, now - call.at), 1),
        version=state.control.version,
        call=call_number,
        repeat=call.repeat,
    )


def _correction(state: State, vector: int, earlier: Result | None) -> Result:
    if state.calls.running_call_of(vector) is not None:
        raise BadInput(f"evaluation {vector} is out: tell its result without --correct")
    if earlier is None or state.results.status(vector) is EvaluationStatus.DISOWNED:
        raise BadInput(f"evaluation {vector} has no result to correct; {out_in_words(state)}")
    return Result(
        vector,
        version=state.control.version,
        repeat=earlier.repeat,
        replaces=earlier.status == "ok",
    )


def _with_numbers(state: State, result: Result, numbers: tuple[float, ...] | Metrics) -> Result:
    """Numbers that could not be ranked are refused, since the user can simply tell them again."""
    expected = expected_metrics(state)
    if result.replaces and _has_one_result(state):  # whose names may have been the slip
        expected = list(state.settings.fitness.metrics)
    if isinstance(numbers, dict):
        result = replace(result, metrics=numbers)
    elif len(numbers) == len(expected) == 1 and tuple(expected) != SINGLE:
        result = replace(result, metrics={expected[0]: numbers[0]})
    elif len(numbers) <= len(PAIR):
        result = replace(result, scores=numbers)
    metrics = result.metrics or named(result.scores)
    if not metrics or any(name not in metrics for name in expected):
        raise BadInput(f"a result here is {_shape(expected)}, or --failed")
    if len({*metrics, *state.results.names}) > limits.METRICS:
        raise BadInput(f"a session has at most {limits.METRICS} metrics")
    for name, value in metrics.items():
        if not (name.strip() and name.isprintable() and len(name) <= limits.METRIC_NAME_CHARACTERS):
            raise BadInput(f"{one_line(name, 40)!r} can't name a metric")
        if not math.isfinite(value):
            raise BadInput(f"{name} is {value}: give a finite number, or --failed")
    return result


def _has_one_result(state: State) -> bool:
    return len(state.results.having(*SCORED)) == 1 and not state.results.repeated


def _shape(names: list[str]) -> str:
    presets = {
        (): "one number, two (train and validation), NAME=NUMBER for each metric",
        SINGLE: "one number",
        PAIR: "two numbers, train and validation",
    }
    return presets.get(tuple(names)) or one_line(" ".join(f"{name}=NUMBER" for name in names), 300)


def _in_words(result: Result) -> str:
    if result.status != "ok":
        return f"no result ({result.reason})"
    metrics = named(result.scores) | result.metrics
    return listed(f"{name} {number(value)}" for name, value in metrics.items())
