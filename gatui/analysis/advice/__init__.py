"""Notices when a setting should change, and says which. It never acts."""

from collections.abc import Iterator

from gatui.analysis.advice import bounds, budget, noise, progress, stopping
from gatui.analysis.advice.presets import PRESETS, Advice, is_new
from gatui.settings.rules import has_server
from gatui.state import State
from gatui.status import Status

__all__ = ["PRESETS", "Advice", "advise", "all_advice"]


def advise(state: State, status: Status, would_save: float | None = None) -> Advice | None:
    """The most pressing advice whose remedy is neither in force nor already tried.

    `would_save` is the share of the time that early stopping would have spared, if that is known.
    """
    return next(_applicable(state, status, would_save), None)


def all_advice(state: State, status: Status, would_save: float | None = None) -> list[Advice]:
    """The most pressing of each kind, led by what `advise` gives."""
    by_kind: dict[str, Advice] = {}
    for advice in _applicable(state, status, would_save):
        by_kind.setdefault(advice.kind, advice)
    return list(by_kind.values())


def _applicable(state: State, status: Status, would_save: float | None) -> Iterator[Advice]:
    if status.state == "finished":
        if status.cause in ("strategy", "target", "patience"):  # which may be luck
            yield from noise.notice(state)
        yield from stopping.notice(state, would_save)
    elif status.state != "failed":
        candidates = _candidates(state, status, would_save)
        yield from (advice for advice in candidates if is_new(state, advice))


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
