"""`auto` for discrete and mixed spaces: Bayesian optimization, fitted afresh for each proposal."""

from itertools import islice

import numpy as np

from gatui.settings import Search
from gatui.space import Floats, Ids
from gatui.strategies.auto.mixed import evidence, gp
from gatui.strategies.auto.mixed.acquisition import Prospects
from gatui.strategies.auto.mixed.candidates import shortlist
from gatui.strategies.auto.mixed.spread import spread_out
from gatui.strategies.base import Child, History, Memo, Proposal
from gatui.strategies.novelty import EXHAUSTED, Novelty

_FIRST_RESULTS = 6
_LEADERS = 5


def propose(history: History, memo: Memo, search: Search, rng: np.random.Generator) -> Proposal:
    """Everything follows from the history, so the memo stays empty."""
    space, novelty, wanted = history.space, Novelty(history), search.batch or 1
    children = []
    if space.start is not None and novelty.claim(space.start):
        children.append(Child(space.start, "start"))

    loss = evidence.sought_loss(history, rng)
    best = evidence.best_inside(history, loss, evidence.ROWS // 2)
    others = np.isfinite(loss)
    others[best] = False
    rows = np.r_[best, evidence.some_of(history, others, evidence.ROWS - len(best), rng)]
    failed = evidence.some_of(history, history.failed, evidence.ROWS // 2, rng)

    note = "spreading out over the space"
    if len(best) >= _FIRST_RESULTS and loss[rows].min() < loss[rows].max() and space.points != 1:
        note = f"following a model of {len(rows)} results"
        leaders = history.genomes[best[:_LEADERS]]
        prospects = _prospects(history, loss, rows, failed, leaders)
        room = wanted - len(children)
        pool = shortlist(
            history, leaders, prospects.log_worth, 1 if wanted == 1 else 400 + 2 * wanted, rng
        )
        picks = pool[prospects.batch(space.to_unit(pool), room)] if wanted > 1 else pool[:room]
        children += [Child(genome, "model") for genome in picks if novelty.claim(genome)]

    spread = spread_out(space, history.genomes[np.r_[rows, failed]], novelty, rng)
    children += [Child(genome, "spread") for genome in islice(spread, wanted - len(children))]
    return Proposal(children, note if children else EXHAUSTED)


def _prospects(
    history: History, loss: Floats, rows: Ids, failed: Ids, leaders: Floats
) -> Prospects:
    space = history.space
    points, targets = space.to_unit(history.genomes[rows]), evidence.warped(loss[rows])
    kernel = gp.fit(points, targets, space.unordered)
    losses, failures = gp.Posterior(kernel, points, targets), None
    if len(failed):
        lost = space.to_unit(history.genomes[failed])
        both = np.vstack([points, lost])
        # A failure leaves no doubt worth paying for, and no hope of a record.
        supposed = np.maximum(losses.predict(lost)[0], targets.min())
        losses = gp.Posterior(kernel, both, np.r_[targets, supposed])
        labels = np.r_[-np.ones(len(rows)), np.ones(len(failed))]
        failures = gp.Posterior(gp.fit(both, labels, space.unordered), both, labels)
    return Prospects(losses, failures, space.to_unit(leaders))
