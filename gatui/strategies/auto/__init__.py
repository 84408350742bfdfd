"""The strategy with no settings, which aims at the fewest evaluations."""

import numpy as np

from gatui.settings import Search
from gatui.space import Space
from gatui.strategies.auto import goal
from gatui.strategies.base import History, Memo, Proposal

#: With more genes than this, the local model costs too much and CMA-ES takes over.
MODELLED_GENES = 150


def refusal(space: Space, search: Search) -> str | None:
    return None


def propose(history: History, memo: Memo, search: Search, rng: np.random.Generator) -> Proposal:
    # Each method is imported when needed, since it brings its own part of SciPy.
    space, count = history.space, search.batch or 1
    if space.discrete.any():
        from gatui.strategies.auto import mixed

        return mixed.propose(history, memo, search, rng)
    if space.size > MODELLED_GENES:
        from gatui.strategies import cma

        size = max(count, 4 + int(3 * np.log(space.size)))
        return cma.sample(history, goal.blended(history), memo, size, count, rng)
    from gatui.strategies.auto import continuous

    return continuous.propose(history, memo, count, rng)
