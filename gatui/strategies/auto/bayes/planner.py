"""`auto` for discrete and mixed spaces: Bayesian optimization, fitted afresh for each proposal."""

from itertools import islice

import numpy as np

from gatui.space import Floats
from gatui.strategies.auto import losses
from gatui.strategies.auto.bayes.acquisition import Acquisition
from gatui.strategies.auto.bayes.candidates import shortlist
from gatui.strategies.auto.bayes.training_set import TrainingSet, select
from gatui.strategies.auto.space_filling import maximin
from gatui.strategies.base import Answer, Child, Done, Observations, Proposal, Request
from gatui.strategies.deduplicator import EXHAUSTED, Deduplicator

_FIRST_RESULTS = 7
_INCUMBENTS = 3
#: How many more candidates a batch chooses from, for each member after the first.
_CANDIDATES_EACH = 100
_MAX_CANDIDATES = 2_000
#: The share of proposals that must change a discrete gene of the best. Polishing its real genes
#: always promises a little, and would keep a better neighbour from ever being tried.
_DISCRETE_MOVES = 0.35
_PENALTY = 1e9


def propose(request: Request) -> Answer:
    """Everything follows from the observations, so the memo stays empty."""
    observations = request.observations
    rng = request.rng
    space = observations.space
    deduplicator = Deduplicator(observations, request.pending)
    wanted = request.count
    children = []
    if space.start is not None and deduplicator.claim(space.start):
        children.append(Child(space.start, "start"))

    training = select(observations, _sought_loss(observations, rng), rng)
    if training.ranked < _FIRST_RESULTS:
        note = f"spreading out: {training.ranked} of the {_FIRST_RESULTS} results for a first model"
    elif not (training.loss / 2 > training.loss.min() / 2).any():
        note = "spreading out: all results are equal so far"
    else:
        picks = _modelled(observations, training, wanted - len(children), rng)
        children += [Child(genome, "model") for genome in picks if deduplicator.claim(genome)]
        note = f"seeking improvement with a model of {len(training.loss)} results"
        note += ", avoiding what failed" if len(training.failed) else ""

    spread = maximin(space, np.vstack([training.genomes, training.failed]), deduplicator, rng)
    children += [Child(genome, "spread") for genome in islice(spread, wanted - len(children))]
    return Proposal(children, note) if children else Done(EXHAUSTED)


def _sought_loss(observations: Observations, rng: np.random.Generator) -> Floats:
    if not losses.seeks_gap(observations):
        return observations.loss
    if rng.random() < 0.5:
        return losses.total_error(observations)
    return losses.penalized_gap(observations, len(observations.loss))


def _modelled(
    observations: Observations, training: TrainingSet, count: int, rng: np.random.Generator
) -> Floats:
    """At most `count` genomes: the model may find fewer in a space that is nearly exhausted."""
    space = observations.space
    incumbents = training.genomes[:_INCUMBENTS]
    if count == 0 or space.points == 1:
        return incumbents[:0]
    acquisition = Acquisition(space, training)
    candidates = min(1 + _CANDIDATES_EACH * (count - 1), _MAX_CANDIDATES)
    must_move = rng.random() < _DISCRETE_MOVES
    best = space.to_unit(incumbents[0])

    def log_ei(points: Floats) -> Floats:
        stays = ~((points != best) & space.discrete).any(axis=1)
        return acquisition.log_ei(points) - np.where(must_move & stays, _PENALTY, 0.0)

    pool = shortlist(observations, incumbents, log_ei, candidates, rng)
    return pool if len(pool) <= count else pool[acquisition.batch(space.to_unit(pool), count)]
