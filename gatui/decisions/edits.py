"""Whether an edit of the settings may be made, and what it will do."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from gatui import strategies
from gatui.errors import BadInput, BadSetting
from gatui.records import Event
from gatui.settings import Settings, SpaceTable
from gatui.settings.catalog import NOTIFY_URLS, PARAMS, value_of
from gatui.settings.changes import as_text
from gatui.settings.rules import edited
from gatui.space import Space
from gatui.state import State
from gatui.state.state import waits_for_next_plan
from gatui.text import one_line

_LIVE_OBJECTIVE = ("objective.workers", "objective.timeout", "objective.min_interval")
_FIXED = {
    "objective.demo": "start a new session instead",
    "space.size": "start a new session instead",
    NOTIFY_URLS: "it is never stored, so edit the config file, then stop and resume",
}


def check_fit(settings: Settings, *, new_start: bool) -> None:
    """The rules that need the space, or the strategy, to be built."""
    search = settings.search
    space = Space(replace(settings.space, start=None))
    if new_start and settings.space.start is not None:
        try:
            space.checked(settings.space.start)
        except BadInput as error:
            raise BadSetting("space.start", f"space.start: {error}") from None
    if search.strategy not in strategies.STRATEGIES:
        raise BadSetting(
            "search.strategy",
            f"search.strategy is {one_line(search.strategy, 40)!r}, "
            f"but must be one of {', '.join(strategies.STRATEGIES)}",
        )
    if refusal := strategies.load(search.strategy).refusal(Space(settings.space), search):
        raise BadSetting("search.strategy", refusal)


def why_fixed(key: str, *, live: bool) -> str | None:
    """Why a setting can't be changed now, if it can't."""
    if key in _FIXED:
        return _FIXED[key]
    if live and key.startswith(("objective.", "notify.")) and key not in _LIVE_OBJECTIVE:
        return "the worker is using it, so stop the worker first"
    return None


def why_unused(settings: Settings, pairs: bool | None, key: str) -> str | None:
    """Why a setting has no effect on this run, if it has none."""
    table, strategy = key.split(".")[1], settings.search.strategy
    owner = "auto" if key == "search.batch" else table if table in strategies.STRATEGIES else None
    if owner not in (None, strategy):
        return f"the present strategy, {strategy}, doesn't use it"
    if key == "fitness.train_factor" and pairs is False:
        return "a single score doesn't use it"
    if key == "fitness.maximize" and pairs:
        return "a pair of errors doesn't use it"
    return None


def edit_event(state: State, asked: Mapping[str, Any], now: float, *, live: bool) -> Event:
    """The `set` event for these changes, or an error that names the setting."""
    if not asked:
        raise BadInput("nothing to set: give KEY=VALUE, as in fitness.train_factor=1")
    before = state.settings
    after, changes, derived = edited(before, asked, state.course.derived)
    for key in changes:
        unchanged = value_of(after, key) == value_of(before, key)
        if not unchanged and (why := why_fixed(key, live=live)):
            raise BadSetting(key, f"{key} can't be set: {why}")
    for key in ("search.seed", "objective.directory"):
        if value_of(after, key) is None:
            raise BadSetting(key, f"{key} needs a value")
    if _shape(after.space) != _shape(before.space):
        raise BadSetting(
            PARAMS,
            f"{PARAMS}: a session keeps its parameters, each as a range or as choices. "
            "Bounds and choices can change; for more, start a new session",
        )
    check_fit(after, new_start="space.start" in changes)
    replan = after.space != before.space or after.search.strategy != before.search.strategy
    summary = "; ".join(_described(before, after, key) for key in changes)
    return Event("set", now, summary, changes=changes, derived=derived, replan=replan)


def remarks(state: State, event: Event) -> list[str]:
    """What the user should know about an edit that has just been applied."""
    settings, notes = state.settings, []
    for key in event.changes:
        if key in event.derived:
            continue
        if why := why_unused(settings, state.pairs, key):
            notes.append(f"{key} is stored, but {why}")
        elif state.course.open and waits_for_next_plan(key):
            notes.append(f"{key} is pending until the next generation is planned")
    workers, batch = settings.objective.workers, settings.search.batch or 1
    if (
        "objective.workers" in event.changes
        and settings.search.strategy == "auto"
        and batch < workers
    ):
        notes.append(f"auto proposes {batch} at a time: set search.batch={workers} to use them all")
    return notes


def _shape(space: SpaceTable) -> list[tuple[str, bool]]:
    return [(name, param.choices is None) for name, param in space.params.items()]


def _described(before: Settings, after: Settings, key: str) -> str:
    old, new = value_of(before, key), value_of(after, key)
    if key == PARAMS and (names := [name for name in new if new[name] != old[name]]):
        return "; ".join(f"{key}.{name} = {one_line(as_text(new[name]), 100)}" for name in names)
    return f"{key} = {one_line(as_text(new), 100)} (was {one_line(as_text(old), 40)})"
