"""The strategy with no settings, which aims at the fewest evaluations."""

import numpy as np

from gatui.settings import Search
from gatui.space import Space
from gatui.strategies import cma
from gatui.strategies.base import History, Memo, Proposal


def refusal(space: Space, search: Search) -> str | None:
    return None


def propose(history: History, memo: Memo, search: Search, rng: np.random.Generator) -> Proposal:
    if history.space.discrete.any():
        from gatui.strategies.auto import mixed

        return mixed.propose(history, memo, search, rng)
    return cma.sample(history, history.loss, memo, 10, search.batch or 1, rng)
