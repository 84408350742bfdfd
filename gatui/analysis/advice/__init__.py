"""Notices when a setting should change, and says which. It never acts."""

from collections.abc import Iterator
from itertools import chain

from gatui.analysis.advice import bounds, budget, noise, progress, stopping
from gatui.analysis.advice.presets import PRESETS, Advice, is_new
from gatui.settings.rules import has_server
from gatui.state import State
from gatui.status import Status

__all__ = ["PRESETS", "Advice", "advise"]


def advise(state: State, status: Status, would_save: float | None = None) -> Advice | None:
    """The most pressing advice whose remedy is neither in force nor already tried.

    `would_save` is the share of the time that early stopping would have spared, if that is known.
    """
    if status.state == "finished":
        may_be_luck = status.cause in ("strategy", "target", "patience")
        doubts = noise.notice(state) if may_be_luck else ()
        return next(chain(doubts, stopping.notice(state, would_save)), None)
    if status.state == "failed":
        return None
    candidates = _candidates(state, status, would_save)
    return next((advice for advice in candidates if is_new(state, advice)), None)


def _candidates(state: State, status: Status, would_save: float | None) -> Iterator[Advice]:
    """What the user may have to live with comes last, so that it hides nothing."""
    yield from budget.total_shortfall(state, status)
    yield from noise.notice(state)
    yield from stopping.notice(state, would_save)
    # A server's bounds are mostly its rules.
    notices = (bounds.notice, progress.notice)
    for notice in reversed(notices) if has_server(state.settings.objective) else notices:
        yield from notice(state)
    yield from budget.daily_shortfall(state, status)
