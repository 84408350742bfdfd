"""Two generations side by side: what each has reached and cost since they parted, and how."""

from collections.abc import Iterable
from itertools import takewhile

from textual.app import ComposeResult
from textual.strip import Strip

from gatui.settings import Value
from gatui.settings.catalog import catalog, value_of
from gatui.tui import ink, vectors
from gatui.tui.pages.page import RunPage
from gatui.tui.run import Run
from gatui.tui.widgets.scroller import Reader


class ComparisonPage(RunPage):
    def __init__(self, run: Run, *generations: int) -> None:
        super().__init__(run)
        self._pair = generations

    def body(self) -> ComposeResult:
        yield Reader("comparison", self._document)

    def _document(self, width: int) -> list[Strip]:
        generations = self.state.generations
        first, second = (generations.line(each) for each in self._pair)
        shared = len([*takewhile(lambda two: two[0] == two[1], zip(first, second, strict=False))])
        since = first[shared:], second[shared:]
        spent = generations.spent.array
        names = [f"generation {generations.number(g)} (id {g})" for g in self._pair]
        rows: list[list[ink.Part]] = [
            ink.headings(["", *names]),
            ["generations since", *(f"{len(own):,}" for own in since)],
            [f"{self.run.unit}s since", *(f"{(spent[own] @ (-1, 1)).sum():,}" for own in since)],
            *self._results(),
        ]
        opening = f"They share the line up to generation {shared - 1}."
        return [
            ink.line(opening if shared else "They are on separate lines, and share nothing."),
            ink.BLANK,
            *ink.aligned(rows, most=max(20, (width - 4) // 3 + 3)),
        ]

    def _results(self) -> list[list[ink.Part]]:
        state, evaluations = self.state, self.state.evaluations
        ranked = [evaluations.ranked(state.generations.population(g)) for g in self._pair]
        if not all(ranked):
            return self._settings()
        bests, name = [population[0] for population in ranked], vectors.score_name(state)
        winner = evaluations.ranked(bests)[0]
        train, validation, fitness = zip(*map(evaluations.measures, bests), strict=True)
        medians = (
            evaluations.measures(population[len(population) // 2])[2] for population in ranked
        )
        measures = {name: fitness, "train": train, "validation": validation}
        genes = zip(state.space.names, *map(evaluations.values, bests), strict=True)
        return [
            ["best", *((f"★ #{b}", ink.BEST) if b == winner else f"#{b}" for b in bests)],
            *(_row(label, pair) for label, pair in measures.items() if pair[0] is not None),
            _row(f"median {name}", medians),
            *self._settings(),
            ["", "", ""],
            ink.headings(["the best's values", "", ""]),
            *(_row(gene, pair) for gene, *pair in genes),
        ]

    def _settings(self) -> list[list[ink.Part]]:
        both = [self.state.settings_of(generation) for generation in self._pair]
        values = {key: [ink.exact(value_of(each, key)) for each in both] for key in catalog()}
        rows: list[list[ink.Part]] = [[k, *two] for k, two in values.items() if two[0] != two[1]]
        title = "settings that differ" if rows else "the same settings"
        return [["", "", ""], ink.headings([title, "", ""]), *rows]


def _row(label: str, values: Iterable[Value]) -> list[ink.Part]:
    return [label, *map(ink.brief, values)]
