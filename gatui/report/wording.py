"""Criteria, in words."""

from gatui.criteria import GAP_TOLERANCE, Criteria
from gatui.metrics import SINGLE
from gatui.text import number


def fitness_name(criteria: Criteria) -> str:
    """The first goal, where the user has named it."""
    is_named = criteria.goals and not criteria.is_pair and (criteria.goals[0].name,) != SINGLE
    return criteria.goals[0].name if is_named else "fitness"


def described(criteria: Criteria) -> str:
    """What makes one result better than another, in whole sentences."""
    if not criteria.goals:
        return "No metric has a goal, so nothing is ranked."
    sentences = [_goals(criteria)]
    if criteria.seeks_gap:
        sentences.append(
            "The best is chosen among the vectors whose train + validation is "
            f"within {GAP_TOLERANCE:.0%} of the {_extreme(criteria.goals[0].maximize)}."
        )
    if criteria.limits:
        limits = " and ".join(map(str, criteria.limits))
        sentences.append(f"A result is feasible if {limits}, and then beats any that is not.")
    return " ".join(sentences)


def _goals(criteria: Criteria) -> str:
    better = "higher" if criteria.maximizes else "lower"
    if criteria.train_factor is not None:
        weighted = f"{number(criteria.train_factor)} × train + validation"
        formula = f"|{weighted}|" if criteria.seeks_gap else weighted
        return f"Fitness is {formula}, and {better} is better."
    if criteria.has_several_goals:
        goals = " and ".join(f"the {_extreme(g.maximize)} {g.name}" for g in criteria.goals)
        first = criteria.goals[0]
        return (
            f"The goals are {goals}. The best is the member of their Pareto front "
            f"with the {_extreme(first.maximize)} {first.name}."
        )
    name = fitness_name(criteria)
    measure = "the objective's score" if name == "fitness" else name
    return f"Fitness is {measure}, and {better} is better."


def _extreme(maximize: bool) -> str:
    return "highest" if maximize else "lowest"
