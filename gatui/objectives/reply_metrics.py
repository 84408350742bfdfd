"""Tells a server's JSON object of metrics from one that reports an error with status 200."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from gatui.metrics import PAIR, SINGLE, higher_is_better
from gatui.objectives.mappings import leaves, metrics_in
from gatui.objectives.outcomes import Scored

# The fields in which JSON services say how a request went.
_STATUS = re.compile(r"(.*\.)?((http|status|error|err)_?)?(status|code|errno)", re.IGNORECASE)
_MESSAGE = re.compile(r"(.*\.)?(message|msg|detail|reason|title|status|state)", re.IGNORECASE)
_ERROR = re.compile(r"errors?|err|exception|error_?(code|message|msg)|errcode|errno", re.IGNORECASE)
_SUCCESS = ("ok", "success")
_ALL_IS_WELL = re.compile(r"|ok|success(ful)?|succeeded|done|completed?|finished", re.IGNORECASE)


def scored_by(
    answer: dict[str, Any], named: Sequence[str], seconds: float, scrub: Callable[[str], str]
) -> Scored | None:
    """None for an object that tells of an error, or has no metrics."""
    if any(_tells_of_error(name, value, named) for name, value in answer.items()):
        return None
    fields = dict(leaves(answer))
    measured = {}
    for name, value in fields.items():
        if (name in named or not _is_about_the_request(name, value)) and not _is_key(value, scrub):
            measured[scrub(name)] = value
    metrics = metrics_in(measured)
    if not metrics:
        return None
    if any(name in named for name in metrics):
        return Scored((), seconds, metrics=metrics)
    is_usual = any(name in SINGLE + PAIR or higher_is_better(name) is not None for name in metrics)
    has_message = any(_is_message(name, value) for name, value in fields.items())
    if has_message and not is_usual:
        return None  # such numbers are about the service: a queue's length, a delay
    if has_message or not is_usual or list(metrics) == ["error"]:
        return Scored((), seconds, candidates=metrics)
    return Scored((), seconds, metrics=metrics)


def _tells_of_error(name: str, value: object, named: Sequence[str]) -> bool:
    if name in named and isinstance(value, float):
        return False
    if name in _SUCCESS:
        return value is False
    if _ERROR.fullmatch(name):
        # {"errors": {"train": 0.2, "validation": 0.3}} has measured ones.
        parts = dict(leaves({name: value}))
        return any(
            part and path not in named and not _has_decimals(part) for path, part in parts.items()
        )
    if not _STATUS.fullmatch(name):
        return False
    if isinstance(value, str):
        return value.casefold().startswith(("err", "fail"))
    return isinstance(value, float) and not 0 <= value < 300


def _is_about_the_request(name: str, value: object) -> bool:
    if _ERROR.fullmatch(name):
        return not _has_decimals(value)
    return name in _SUCCESS or bool(_STATUS.fullmatch(name))


def _is_message(name: str, value: object) -> bool:
    return (
        isinstance(value, str)
        and bool(_MESSAGE.fullmatch(name))
        and not _ALL_IS_WELL.fullmatch(value)
    )


def _has_decimals(value: object) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _is_key(value: object, scrub: Callable[[str], str]) -> bool:
    """A server may repeat a key that is all digits as a number."""
    return isinstance(value, float) and value.is_integer() and scrub(f"{value:.0f}") == "[key]"
