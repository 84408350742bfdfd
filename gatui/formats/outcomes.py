"""Columns of a log that say whether a row's score is to be believed."""

import math
import re
from collections.abc import Callable
from typing import Any

from gatui.formats.literals import parse_cell
from gatui.formats.numbers import PLAIN, folded
from gatui.text import one_line

#: From a cell to the reason to skip its row, or None.
Check = Callable[[Any], str | None]

_SUCCEEDED = re.compile(r"(?:|none|ok|completed?|success(?:ful)?|succeeded|done|finished|true)\.?")
_YES = ("true", "yes", "1", "1.0")
_NO = ("false", "no", "0", "0.0")


def failure(status: object) -> str | None:
    """The reason to skip a row that has this status."""
    if status == "ok":
        return None
    text = folded(str(status))
    if _SUCCEEDED.fullmatch(text):
        return None
    return f"the status is {one_line(text, 60)!r}"


def _exit_code(cell: object) -> str | None:
    text = folded(str(cell))
    return None if text in ("", "none", "0", "0.0") else f"the exit code is {one_line(text, 20)!r}"


def _constraints(cell: Any) -> str | None:
    """Optuna's: one number or a tuple of them, of which each must be 0 or less."""
    if isinstance(cell, str):
        cell = parse_cell(cell)
    for value in cell if isinstance(cell, list) else [cell]:
        number = PLAIN.number(str(value).replace(",", "."))
        if value is not None and (number is None or math.isnan(number) or number > 0):
            return "the trial breaks a constraint"
    return None


def _flag(bad: tuple[str, ...], reason: str) -> Check:
    return lambda cell: reason if folded(str(cell)) in bad else None


#: By the column's `simplified` name. A `random_state` is no status.
_CHECKS: dict[str, Check] = {
    r"(?:exit|return)(?:code|status)": _exit_code,
    r".*status|(?:trial|run|job|task)?state": failure,
    r"systemattrsconstraints.*": _constraints,
    r"(?:is)?(?:failed|crashed|pruned)": _flag(_YES, "it is marked as failed"),
    r"(?:is)?(?:ok|success|succeeded|completed)": _flag(_NO, "it is marked as failed"),
    r"(?:is)?feasible": _flag(_NO, "it is marked as infeasible"),
}


def check_for(name: str) -> Check | None:
    """How to read the column of this `simplified` name, if it tells of the outcome."""
    return next((check for pattern, check in _CHECKS.items() if re.fullmatch(pattern, name)), None)
