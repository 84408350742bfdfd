"""How a generation was bred: population, chosen parents, crossover and mutation."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gatui.session.history import Birth, History
from gatui.state import State

#: The most rows in a diagram, and the most families and genes in its table.
_ROWS, _FAMILIES, _GENES = 36, 2, 11


@dataclass(frozen=True)
class Family:
    parents: tuple[int, ...]
    children: list[Birth]


@dataclass(frozen=True)
class Iteration:
    number: int
    why: str
    note: str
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
    evaluations, plans = state.evaluations, state.generations.plans.array
    if "bred" not in evaluations.origin_words:
        return []
    children = evaluations.origins.array == evaluations.origin_words.index("bred")
    bred = np.flatnonzero(np.isin(plans, evaluations.plans.array[children]) & (plans >= 0)).tolist()
    if not bred:
        return []
    reasons = {bred[-1]: "the last that was bred", bred[0]: "the first that was bred"}
    if (best := evaluations.best) is not None and children[best]:
        for generation in np.flatnonzero(plans == evaluations.plans[best]).tolist():
            reasons[generation] = "which bred the best vector"
    drawn = (_iteration(history, generation, reasons[generation]) for generation in sorted(reasons))
    return [iteration for iteration in drawn if iteration.families]


def _iteration(history: History, generation: int, why: str) -> Iteration:
    state, generations = history.state, history.state.generations
    plan, parent = int(generations.plans[generation]), generations.parent(generation)
    births = [birth for birth in history.brood(plan) if birth.parents]
    families = [Family(p, list(twins)) for p, twins in groupby(births, lambda b: b.parents)]
    # A large brood is cut down to its best families.
    drawn: list[Family] = []
    room = _ROWS
    for family in sorted(families, key=lambda family: _least_loss(state, family)):
        if room >= 2:
            drawn.append(Family(family.parents, family.children[:room]))
            room -= max(len(family.parents), len(family.children))
    parents = {member for family in drawn for member in family.parents}
    population = [] if parent is None else generations.population(parent)
    others = [member for member in population if member not in parents]
    shown = parents | set(others[: max(0, _ROWS - len(parents))])
    examples = drawn[:_FAMILIES]
    changed = [gene for family in examples for birth in family.children for gene in mutated(birth)]
    return Iteration(
        number=generations.number(generation),
        why=why,
        note=history.plan(plan).note,
        population=[member for member in population if member in shown],
        population_size=len(population),
        families=sorted(drawn, key=lambda family: family.children[0].id),
        bred=len(births),
        survivors=set(generations.population(generation)),
        examples=examples,
        genes=sorted(list(dict.fromkeys([*changed, *range(state.space.size)]))[:_GENES]),
    )


def _least_loss(state: State, family: Family) -> float:
    return float(state.evaluations.loss[[birth.id for birth in family.children]].min())
