"""The pages that open by name."""

from collections.abc import Callable

from gatui.tui.pages.diagram import DiagramPage
from gatui.tui.pages.history import HistoryPage
from gatui.tui.pages.log import LogPage
from gatui.tui.pages.metrics import MetricsPage
from gatui.tui.pages.page import RunPage
from gatui.tui.pages.settings import SettingsPage
from gatui.tui.pages.spread import SpreadPage
from gatui.tui.pages.submissions import SubmissionsPage
from gatui.tui.pages.workers import WorkersPage
from gatui.tui.run import Run


# The plotting library is slow to load, and would delay the first paint.
def _plots(run: Run) -> RunPage:
    from gatui.tui.pages.plots import PlotsPage

    return PlotsPage(run)


def _front(run: Run) -> RunPage:
    from gatui.tui.pages.front import FrontPage

    return FrontPage(run)


PAGES: dict[str, Callable[[Run], RunPage]] = {
    "settings": SettingsPage,
    "metrics": MetricsPage,
    "workers": WorkersPage,
    "history": HistoryPage,
    "plots": _plots,
    "front": _front,
    "submissions": SubmissionsPage,
    "diagram": DiagramPage,
    "spread": SpreadPage,
    "log": LogPage,
}
