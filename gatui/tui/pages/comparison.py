"""Two generations side by side: what each has reached and cost since they parted, and how."""

from collections.abc import Iterable
from itertools import takewhile

from textual.app import ComposeResult
from textual.strip import Strip

from gatui.settings import Value
from gatui.settings.catalog import catalog, value_of
from gatui.tui import theme, vector_text
from gatui.tui.pages.page import RunPage
from gatui.tui.run import Run
from gatui.tui.styled_text import BLANK, Part, aligned, brief, exact, headings, line
from gatui.tui.widgets.scroller import DocumentView


class ComparisonPage(RunPage):
    def __init__(self, run: Run, *generations: int) -> None:
        super().__init__(run)
        self._pair = generations

    def body(self) -> ComposeResult:
        yield DocumentView("comparison", self._document)

    def _document(self, width: int) -> list[Strip]:
        generations = self.state.generations
        first, second = (generations.line(each) for each in self._pair)
        shared = len([*takewhile(lambda two: two[0] == two[1], zip(first, second, strict=False))])
        since = first[shared:], second[shared:]
        spent = generations.spent.array
        names = [f"generation {generations.number(g)} (id {g})" for g in self._pair]
        rows: list[list[Part]] = [
            headings(["", *names]),
            ["generations since", *(f"{len(own):,}" for own in since)],
            [f"{self.run.unit}s since", *(f"{(spent[own] @ (-1, 1)).sum():,}" for own in since)],
            *self._results(),
        ]
        opening = f"They share the line up to generation {shared - 1}."
        return [
            line(opening if shared else "They are on separate lines, and share nothing."),
            BLANK,
            *aligned(rows, most=max(20, (width - 4) // 3 + 3)),
        ]

    def _results(self) -> list[list[Part]]:
        state, evaluations = self.state, self.state.evaluations
        ranked = [evaluations.ranked(state.generations.population(g)) for g in self._pair]
        if not all(ranked):
            return self._settings()
        bests, name = [population[0] for population in ranked], vector_text.score_name(state)
        winner = evaluations.ranked(bests)[0]
        train, validation, fitness = zip(*map(evaluations.measures, bests), strict=True)
        medians = (
            evaluations.measures(population[len(population) // 2])[2] for population in ranked
        )
        measures = {name: fitness, "train": train, "validation": validation}
        genes = zip(state.space.names, *map(evaluations.values, bests), strict=True)
        return [
            ["best", *((f"★ #{b}", theme.BEST) if b == winner else f"#{b}" for b in bests)],
            *(_row(label, pair) for label, pair in measures.items() if pair[0] is not None),
            _row(f"median {name}", medians),
            *self._settings(),
            ["", "", ""],
            headings(["the best's values", "", ""]),
            *(_row(gene, pair) for gene, *pair in genes),
        ]

    def _settings(self) -> list[list[Part]]:
        both = [self.state.settings_of(generation) for generation in self._pair]
        values = {key: [exact(value_of(each, key)) for each in both] for key in catalog()}
        rows: list[list[Part]] = [[k, *two] for k, two in values.items() if two[0] != two[1]]
        title = "settings that differ" if rows else "the same settings"
        return [["", "", ""], headings([title, "", ""]), *rows]


def _row(label: str, values: Iterable[Value]) -> list[Part]:
    return [label, *map(brief, values)]
