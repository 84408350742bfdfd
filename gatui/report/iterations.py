"""How a generation was bred: population, chosen parents, crossover and mutation."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gatui.criteria import Criteria
from gatui.session.history import Birth, History
from gatui.text import number

#: The most rows in a diagram, and the most families and genes in its table.
_ROWS = 36
_FAMILIES = 2
_GENES = 11


@dataclass(frozen=True)
class Family:
    """The children of one set of parents."""

    parents: tuple[int, ...]
    children: list[Birth]


@dataclass(frozen=True)
class Iteration:
    """What the diagram of one generation shows."""

    number: int
    why: str
    note: str
    #: Those that selected it, and what they make of each evaluation that is drawn.
    criteria: Criteria
    labels: dict[int, str]
    #: The members that are drawn, best first, and how many there were.
    population: list[int]
    population_size: int
    families: list[Family]
    bred: int
    survivors: set[int]
    #: The families and the genes whose values are tabled.
    examples: list[Family]
    genes: list[int]


def mutated(birth: Birth) -> list[int]:
    pairs = zip(birth.after_crossover or (), birth.after_mutation, strict=False)
    return [gene for gene, (before, after) in enumerate(pairs) if before != after]


def iterations(history: History) -> list[Iteration]:
    """Of the first and the last generation that was bred, and of the best vector's."""
    state = history.state
    vectors = state.vectors
    plans = state.generations.plans.array
    if "bred" not in vectors.origin_words:
        return []
    is_child = vectors.origins.array == vectors.origin_words.index("bred")
    bred = np.flatnonzero(np.isin(plans, vectors.plans.array[is_child]) & (plans >= 0)).tolist()
    if not bred:
        return []
    reasons = {bred[-1]: "the last that was bred", bred[0]: "the first that was bred"}
    best = state.ranking.best
    if best is not None and is_child[best]:
        for generation in np.flatnonzero(plans == vectors.plans[best]).tolist():
            reasons[generation] = "which bred the best vector"
    drawn = (_iteration(history, generation, reasons[generation]) for generation in sorted(reasons))
    return [iteration for iteration in drawn if iteration.families]


def _iteration(history: History, generation: int, why: str) -> Iteration:
    state = history.state
    generations = state.generations
    criteria = history.criteria_of(generation)
    births = [birth for birth in history.births(generation) if birth.parents]
    families = _best_families(births, _ranked(history, criteria, [birth.id for birth in births]))
    parents = {member for family in families for member in family.parents}
    children = [birth.id for family in families for birth in family.children]

    before = generations.parent(generation)
    stored = [] if before is None else generations.population(before)
    population = _ranked(history, criteria, stored)
    others = [member for member in population if member not in parents]
    shown = parents | set(others[: max(0, _ROWS - len(parents))])

    examples = families[:_FAMILIES]
    changed = [gene for family in examples for birth in family.children for gene in mutated(birth)]
    return Iteration(
        number=generations.number(generation),
        why=why,
        note=history.plan(int(generations.plans[generation])).note,
        criteria=criteria,
        labels=_labels(history, criteria, [*shown, *children]),
        population=[member for member in population if member in shown],
        population_size=len(population),
        families=sorted(families, key=lambda family: family.children[0].id),
        bred=len(births),
        survivors=set(generations.population(generation)),
        examples=examples,
        genes=sorted(list(dict.fromkeys([*changed, *range(state.space.size)]))[:_GENES]),
    )


def _ranked(history: History, criteria: Criteria, ids: list[int]) -> list[int]:
    """Best first, and then those that have no result."""
    order = criteria.order(history.state.results.matrix(criteria.names, ids))
    return list(dict.fromkeys([*(ids[place] for place in order), *ids]))


def _best_families(births: list[Birth], ranked: list[int]) -> list[Family]:
    """As many as a diagram has room for, best first."""
    rank = {child: place for place, child in enumerate(ranked)}
    by_parents = groupby(births, lambda birth: birth.parents)
    families = [Family(parents, list(children)) for parents, children in by_parents]
    families.sort(key=lambda family: min(rank[birth.id] for birth in family.children))
    drawn = []
    room = _ROWS
    for family in families:
        if room >= 2:
            drawn.append(Family(family.parents, family.children[:room]))
            room -= max(len(family.parents), len(family.children))
    return drawn


def _labels(history: History, criteria: Criteria, ids: list[int]) -> dict[int, str]:
    """The fitness of each, or its status where it has none."""
    results = history.state.results
    metrics = results.matrix(criteria.names, ids)
    losses = criteria.loss(metrics)
    labels = {}
    for place, vector in enumerate(ids):
        row = metrics[place : place + 1]
        if losses[place] == np.inf:
            labels[vector] = history.evaluation(vector).status.partition(":")[0]
        else:
            mark = "! " if criteria.violation(row)[0] else ""
            labels[vector] = mark + number(float(criteria.fitness(row)[0]))
    return labels
