"""A page with a plot. That is slow to draw, so it is drawn after all else."""

from textual import events, on
from textual.strip import Strip
from textual.timer import Timer

from gatui.tui.pages.page import RunPage
from gatui.tui.run import Run
from gatui.tui.styled_text import BLANK
from gatui.tui.widgets.chart import ChartView
from gatui.tui.widgets.lines import Lines

#: Long enough for the rest of the page to be sent first.
_SOON = 0.02


class ChartPage(RunPage):
    """A page with a chart and its legend."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.chart = ChartView()
        self.legend = Lines(lambda width, height: [self._legend])
        self._legend = BLANK
        self._timer: Timer | None = None

    def plot(self) -> Strip:
        """Draws on the chart, and returns its legend."""
        raise NotImplementedError

    def replot(self, after: float = _SOON) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(after, self._plot_now)

    @on(events.Resize)
    def _plot_to_fit(self) -> None:
        self.replot()

    def _plot_now(self) -> None:
        if self.chart.is_attached:
            self._legend = self.plot()
            self.redraw()
