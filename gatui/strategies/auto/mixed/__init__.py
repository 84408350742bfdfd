"""`auto` for discrete and mixed spaces: Bayesian optimization, fitted afresh for each proposal."""

from itertools import islice

import numpy as np

from gatui.space import Floats
from gatui.strategies.auto import goal
from gatui.strategies.auto.mixed.acquisition import Prospects
from gatui.strategies.auto.mixed.candidates import shortlist
from gatui.strategies.auto.mixed.evidence import Evidence, gathered
from gatui.strategies.auto.mixed.spread import spread_out
from gatui.strategies.base import Answer, Child, Done, Observations, Proposal, Request
from gatui.strategies.novelty import EXHAUSTED, Novelty

_FIRST_RESULTS = 7
_LEADERS = 3
#: How many more candidates a batch chooses from, for each member after the first.
_CHOICE = 100
_MOST_CANDIDATES = 2_000
#: The share of proposals that must change a discrete gene of the best. Polishing its real genes
#: always promises a little, and would keep a better neighbour from ever being tried.
_MOVING_ON = 0.35
_LAST_RESORT = 1e9


def propose(request: Request) -> Answer:
    """Everything follows from the observations, so the memo stays empty."""
    observations = request.observations
    rng = request.rng
    space = observations.space
    novelty = Novelty(observations, request.pending)
    wanted = request.count
    children = []
    if space.start is not None and novelty.claim(space.start):
        children.append(Child(space.start, "start"))

    evidence = gathered(observations, _sought_loss(observations, rng), rng)
    if evidence.ranked < _FIRST_RESULTS:
        note = f"spreading out: {evidence.ranked} of the {_FIRST_RESULTS} results for a first model"
    elif not (evidence.loss / 2 > evidence.loss.min() / 2).any():
        note = "spreading out: all results are equal so far"
    else:
        picks = _modelled(observations, evidence, wanted - len(children), rng)
        children += [Child(genome, "model") for genome in picks if novelty.claim(genome)]
        note = f"seeking improvement with a model of {len(evidence.loss)} results"
        note += ", avoiding what failed" if len(evidence.failed) else ""

    spread = spread_out(space, np.vstack([evidence.genomes, evidence.failed]), novelty, rng)
    children += [Child(genome, "spread") for genome in islice(spread, wanted - len(children))]
    return Proposal(children, note) if children else Done(EXHAUSTED)


def _sought_loss(observations: Observations, rng: np.random.Generator) -> Floats:
    if not goal.seeks_gap(observations):
        return observations.loss
    if rng.random() < 0.5:
        return goal.total_error(observations)
    return goal.penalized_gap(observations, len(observations.loss))


def _modelled(
    observations: Observations, evidence: Evidence, count: int, rng: np.random.Generator
) -> Floats:
    """At most `count` genomes: the model may find fewer in a space that is nearly exhausted."""
    space, leaders = observations.space, evidence.genomes[:_LEADERS]
    if count == 0 or space.points == 1:
        return leaders[:0]
    prospects = Prospects(space, evidence)
    candidates = min(1 + _CHOICE * (count - 1), _MOST_CANDIDATES)
    moving_on, settled = rng.random() < _MOVING_ON, space.to_unit(leaders[0])

    def worth(points: Floats) -> Floats:
        stays = ~((points != settled) & space.discrete).any(axis=1)
        return prospects.log_worth(points) - np.where(moving_on & stays, _LAST_RESORT, 0.0)

    pool = shortlist(observations, leaders, worth, candidates, rng)
    return pool if len(pool) <= count else pool[prospects.batch(space.to_unit(pool), count)]
