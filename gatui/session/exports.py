"""A history, in each export format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from gatui.errors import BadInput
from gatui.formats import exports
from gatui.formats.exports import ChildTrace, CurveRow, GenerationTrace, StopRow
from gatui.metrics import PAIR, SINGLE
from gatui.session.history import Birth, EvaluationRow, EvaluationStatus, History
from gatui.text import one_line

FORMATS = ("json", "csv", "trace", "tinydb", "curves")
Item = TypeVar("Item")
OnProgress = Callable[[float], None] | None


def usual_format(path: Path | None) -> str:
    return "csv" if path and path.suffix.lower() == ".csv" else "json"


def exporter(
    history: History, format: str, top: int | None, numbers: range | None, progress: OnProgress
) -> Callable[[BinaryIO], None]:
    """Checks the request, and returns what writes it."""
    state = history.state
    format = format.lower()
    if format not in FORMATS:
        raise BadInput(f"the format {one_line(format, 30)!r} is not one of {', '.join(FORMATS)}")
    if format == "trace" and top is not None:
        raise BadInput("a trace has no --top: choose its part with --generations")
    if format != "trace" and numbers is not None:
        raise BadInput("--generations goes with --format trace")
    if top is not None and top < 1:
        raise BadInput(f"--top is {top}, but must be 1 or more")

    if format == "trace":
        traced = _generations_to_trace(history, numbers)
        traces = (_trace(history, generation) for generation in _reporting(traced, progress))
        return lambda out: exports.write_trace(out, traces)
    ids = history.settled() if top is None else state.ranking.top(top)
    reported = sorted(state.reports.last) if top is None else ids
    reported = [id for id in reported if id in state.reports.last]
    if format == "curves":
        return lambda out: _write_curves(out, history, reported, progress)
    rows = history.evaluations(_reporting(ids, progress))
    if format == "csv":
        return lambda out: _write_csv(out, history, rows)
    tables: dict[str, Iterable[object]] = {
        "evaluations": rows,
        "generations": history.generations() if top is None else (),
        "submissions": history.submissions() if top is None else (),
        "events": history.events() if top is None else (),
    }
    if state.reports.last:
        tables["curves"] = (_curve(history, id) for id in reported)
    stopped = state.results.having(EvaluationStatus.STOPPED).tolist()
    if stopped:
        tables["stops"] = _stops(history, stopped) if top is None else ()
    if format == "tinydb":
        return lambda out: exports.write_tinydb(out, tables)
    front = state.ranking.front
    tables["front"] = (front if top is None else front[np.isin(front, ids)]).tolist()
    return lambda out: exports.write_json(out, tables)


def _write_csv(out: BinaryIO, history: History, rows: Iterable[EvaluationRow]) -> None:
    state = history.state
    criteria = state.criteria
    # Those of an earlier objective too, whose rows are in the file.
    names = list(dict.fromkeys([*state.results.names, *criteria.names, *state.results.columns]))
    has_own_columns = PAIR if criteria.is_pair else SINGLE
    if set(names) <= {*SINGLE, *PAIR} and set(state.results.names) <= set(has_own_columns):
        names = []
    exports.write_csv(
        out,
        rows,
        state.space.names,
        names,
        pair=criteria.is_pair,
        limited=bool(criteria.limits),
        repeated=bool(state.results.repeated),
    )


def _write_curves(out: BinaryIO, history: History, ids: list[int], progress: OnProgress) -> None:
    state = history.state
    # Read twice, since all curves together may not fit in memory.
    names = list(dict.fromkeys(name for id in ids for name in history.curve(id).metrics))
    curves = ((state.status_of(id).word, _curve(history, id)) for id in _reporting(ids, progress))
    exports.write_curves(out, curves, names)


def _curve(history: History, id: int) -> CurveRow:
    curve = history.curve(id)
    metrics = {name: values.tolist() for name, values in curve.metrics.items()}
    return CurveRow(id, curve.steps.tolist(), metrics)


def _stops(history: History, ids: list[int]) -> Iterator[StopRow]:
    for id in ids:
        result = history.result(id)
        if result:
            yield StopRow(id, result.reason, result.saved)


def _reporting(items: Sequence[Item], progress: OnProgress) -> Iterator[Item]:
    stride = 1 + len(items) // 100
    for place, item in enumerate(items):
        if progress and place % stride == 0:
            progress(place / len(items))
        yield item


def _generations_to_trace(history: History, numbers: range | None) -> list[int]:
    """The bred generations of the current line."""
    generations = history.state.generations
    line = [g for g in generations.line(history.state.line.head)[1:] if generations.plans[g] >= 0]
    if numbers is None:
        return line
    chosen = [g for g in line if generations.number(g) in numbers]
    if chosen:
        return chosen
    known = f"1 to {history.state.generation}" if line else "none yet"
    raise BadInput(f"no bred generation is in that range: the current line has {known}")


def _trace(history: History, generation: int) -> GenerationTrace:
    """Its parents are in the order of the fitness that selected them, whatever holds now."""
    state = history.state
    generations = state.generations

    def values(evaluation: int) -> exports.Values:
        return state.space.shown(state.vectors.values(evaluation))

    def child(birth: Birth) -> ChildTrace:
        if birth.after_crossover is None:
            return ChildTrace(None, None, None, values(birth.id))
        first = values(birth.parents[0])
        last = values(birth.parents[-1])
        return ChildTrace(first, last, state.space.shown(birth.after_crossover), values(birth.id))

    parents = generations.population(int(generations.parents[generation]))
    births = history.births(generation)
    return GenerationTrace(
        generations.number(generation), list(map(values, parents)), list(map(child, births))
    )
