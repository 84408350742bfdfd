"""The population of an earlier generation, under the criteria that selected it."""

from textual.app import ComposeResult

from gatui.tui import vector_text
from gatui.tui.pages.listing import ListPage
from gatui.tui.run import Run
from gatui.tui.widgets.evaluations import EvaluationTable


class PopulationPage(ListPage):
    """One generation's population, as a list."""

    def __init__(self, run: Run, generation: int) -> None:
        super().__init__(run)
        self._generation = generation
        self.table = EvaluationTable(run, "population")

    def body(self) -> ComposeResult:
        yield self.table

    def reload(self) -> None:
        generations = self.state.generations
        criteria = self.run.history.criteria_of(self._generation)
        self.table.show(generations.population(self._generation), criteria=criteria)
        title = f"generation {generations.number(self._generation)} (id {self._generation})"
        self.table.set_title(f"population of {title}", self.table.summary)
        self.table.set_subtitle(vector_text.under(self.table.evaluations))
