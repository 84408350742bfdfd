"""Filters and orders for a list of evaluations: `validation < 3e5 and kernel = rbf`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gatui.errors import BadInput
from gatui.settings.changes import as_text
from gatui.space import Floats, Ids, Mask, is_number
from gatui.state import EvaluationStatus, State, ranking
from gatui.text import one_line
from gatui.tui import vector_text

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"(.+?)({'|'.join(_COMPARISONS)})(.+)", re.DOTALL)
_AND = re.compile(r"\band\b|&&?|,\s", re.IGNORECASE)


@dataclass(frozen=True)
class _Field:
    numbers: Floats
    #: Where it holds words, `numbers` are places in this list.
    words: list[str] | None = None


def field_names(state: State) -> list[str]:
    return [*_built_in(state), *_genes(state)]


def _built_in(state: State) -> list[str]:
    scores = (
        ["score"] if vector_text.has_one_score(state) else ["fitness", "train", "validation", "gap"]
    )
    return [*scores, "id", "origin", "status", "generation", "seconds"]


def _genes(state: State) -> list[str]:
    """One that has the name of a built-in column goes by `params.NAME`."""
    taken = {"score", "fitness", "rank", *_built_in(state)}
    return [f"params.{name}" if name in taken else name for name in state.space.names]


def field_named(state: State, typed: str) -> str:
    """The field with this name, or the only one that begins so."""
    names, wanted = field_names(state), typed.strip().lower()
    if typed.strip() in names:
        return typed.strip()
    if wanted in ("fitness", "score"):
        return names[0]
    found = [name for name in names if name.lower() == wanted] or [
        name for name in names if name.lower().startswith(wanted)
    ]
    if len(found) != 1:
        known = one_line(", ".join(names), 120)
        raise BadInput(f"there is no column {one_line(typed, 40)!r}: use one of {known}")
    return found[0]


def check(state: State, text: str) -> None:
    matching(state, np.empty(0, np.int64), text)


def matching(state: State, ids: Ids, text: str) -> Ids:
    for condition in filter(None, map(str.strip, _AND.split(text))):
        ids = ids[_holds(state, ids, condition)]
    return ids


def ordered(state: State, ids: Ids, name: str, *, descending: bool) -> Ids:
    """Rows that lack the field come last either way."""
    field = _field(state, ids, field_named(state, name))
    keys = field.numbers
    if field.words is not None:
        keys = np.argsort(np.argsort(field.words))[keys.astype(int)].astype(float)
    return ids[np.argsort(-keys if descending else keys, kind="stable")]


def _holds(state: State, ids: Ids, condition: str) -> Mask:
    if not (parts := _CONDITION.fullmatch(condition)):
        return _has_word(state, ids, condition)
    name, compare = field_named(state, parts[1]), _COMPARISONS[parts[2]]
    field, wanted = _field(state, ids, name), parts[3].strip().strip("'\"")
    if field.words is None:
        try:
            return np.asarray(compare(field.numbers, float(re.sub(r",(?=\d{3}\b)", "", wanted))))
        except ValueError:
            raise BadInput(f"{name} is a number, and {one_line(wanted, 40)!r} is not") from None
    if compare not in (operator.eq, operator.ne):
        raise BadInput(f"{name} holds words: compare it with = or !=")
    places = [place for place, word in enumerate(field.words) if word.lower() == wanted.lower()]
    return np.asarray(compare(np.isin(field.numbers, places), True))


def _has_word(state: State, ids: Ids, word: str) -> Mask:
    if word.removeprefix("#").isdecimal():
        return np.asarray(ids == float(word.removeprefix("#")))
    if any(sign in word for sign in "<>="):
        raise BadInput("a condition is a column, a sign and a value, as in id > 100")
    found = np.zeros(len(ids), bool)
    choices = (name for name, c in zip(_genes(state), state.space.choices, strict=True) if c)
    for name in ("origin", "status", *choices):
        field = _field(state, ids, name)
        places = [p for p, known in enumerate(field.words or []) if word.lower() in known.lower()]
        found |= np.isin(field.numbers, places)
    return found


def _field(state: State, ids: Ids, name: str) -> _Field:
    evaluations = state.evaluations
    if name in (genes := _genes(state)):
        gene = genes.index(name)
        numbers, choices = (
            evaluations.genes.rows.array[ids, gene],
            evaluations.genes.vocabulary[gene],
        )
        if not all(map(is_number, choices)):
            return _Field(numbers, list(map(as_text, choices)))
        return _Field(np.array(choices, float)[numbers.astype(int)] if choices else numbers)
    scores = evaluations.scores.array[ids]
    match name:
        case "train" | "validation":
            return _Field(scores[:, int(name == "validation")])
        case "gap":
            return _Field(vector_text.gaps(state, ids))
        case "id":
            return _Field(ids.astype(float))
        case "origin":
            return _Field(evaluations.origins.array[ids], evaluations.origin_words)
        case "status":
            return _Field(
                evaluations.standings.array[ids], [each.word for each in EvaluationStatus]
            )
        case "generation":
            # An evaluation of no plan has -1, which reaches the NaN at the end.
            numbers = np.append(state.plan_generations.array, np.nan)
            return _Field(numbers[evaluations.plans.array[ids]])
        case "seconds":
            return _Field(evaluations.seconds.array[ids])
    return _Field(ranking.fitness_of(scores, evaluations.fitness))
