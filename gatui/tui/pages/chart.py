"""A page with a plot."""

from textual.strip import Strip

from gatui.tui.pages.page import RunPage
from gatui.tui.run import Run
from gatui.tui.widgets.chart import ChartView


class ChartPage(RunPage):
    """Its body has `chart`."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.chart = ChartView()

    def plot(self) -> Strip:
        """Draws on the chart, and returns its legend."""
        raise NotImplementedError

    def replot(self) -> None:
        self.chart.set_legend(self.plot())
