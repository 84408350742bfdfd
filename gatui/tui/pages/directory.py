"""The pages that open by name. Each is imported when first used, to keep the first paint early."""

from collections.abc import Callable
from importlib import import_module
from typing import cast

from gatui.tui.run import Run
from gatui.tui.view import View

#: A page's module, and its class.
PAGES = {
    "settings": "SettingsPage",
    "history": "HistoryPage",
    "plots": "PlotsPage",
    "front": "FrontPage",
    "submissions": "SubmissionsPage",
    "diagram": "DiagramPage",
    "spread": "SpreadPage",
    "log": "LogPage",
}


def page_named(name: str) -> Callable[[Run], View]:
    module = import_module(f"{__package__}.{name}")
    return cast(Callable[[Run], View], getattr(module, PAGES[name]))
