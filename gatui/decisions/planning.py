"""From the state to the records of the next plan, and from a finished plan to its generation."""

import numpy as np

from gatui import records, strategies
from gatui.criteria import Criteria
from gatui.metrics import PAIR, SINGLE
from gatui.space import Space
from gatui.state import EvaluationStatus, State
from gatui.strategies import blas
from gatui.strategies.base import Child, Done, GenomeRows, Memo, Observations, Proposal, Request

NOTHING_NEW = "the strategy can find no new vector"


def history_of(state: State) -> Observations:
    evaluations = state.evaluations
    genomes, loss = evaluations.genes.genomes(), evaluations.loss
    if evaluations.genes.choices_changed:
        loss = np.where(np.isnan(genomes).any(axis=1), np.inf, loss)
    valid = loss < np.inf
    population = np.array(state.population, np.int64)
    scores = evaluations.scores.array
    given = PAIR if valid.any() and not np.isnan(scores[valid.argmax(), 1]) else SINGLE
    criteria = Criteria.of(state.settings.fitness, given)
    metrics = scores[:, [given.index(name) for name in criteria.names]]
    return Observations(
        space=state.space,
        criteria=criteria,
        genomes=GenomeRows(len(genomes), genomes.__getitem__),
        metrics=metrics,
        loss=criteria.search_loss(np.where(valid[:, None], metrics, np.nan)),
        valid=valid,
        failed=evaluations.standings.array == EvaluationStatus.FAILED,
        population=population[valid[population]],
        find=evaluations.find_tried,
    )


def next_plan(state: State, parent_plan: records.Plan | None) -> list[records.Record] | str:
    """The new vectors and then the plan, or the reason why there is nothing left to try."""
    course, search = state.course, state.settings.search
    assert search.seed is not None
    memo = _inherited_memo(state, parent_plan)
    rng = np.random.default_rng([search.seed, course.plans])
    with blas.one_thread():
        pending = np.empty((0, state.space.size))
        request = Request(history_of(state), pending, search.batch or 1, memo, search, rng)
        proposal = strategies.load(search.strategy).propose(request)
    if isinstance(proposal, Done):
        proposal = Proposal([], proposal.reason)
    assert isinstance(proposal, Proposal)

    vectors: list[records.Record] = []
    members: dict[int, records.Lineage] = {}
    proposed: set[bytes] = set()
    for child in proposal.children:
        if (key := (child.genome + 0.0).tobytes()) in proposed:
            continue
        proposed.add(key)
        values = state.space.decode(child.genome)
        if (member := state.evaluations.id_of(values)) is None:
            member = len(state.evaluations) + len(vectors)
            vectors.append(records.Vector(member, values, child.origin))
        members[member] = _lineage(state.space, child)
    if members and not state.space.contains(np.array([c.genome for c in proposal.children])).all():
        raise AssertionError(f"{search.strategy} proposed a vector outside the space")

    joining = course.newcomers | course.stragglers
    newcomers = [n for n in joining if n not in members and state.inside(n)]
    everyone = [*members, *newcomers]
    if not vectors and all(
        state.evaluations.standing(m) is not EvaluationStatus.PENDING for m in everyone
    ):
        return (not members and proposal.note) or NOTHING_NEW
    plan = records.Plan(
        number=course.plans,
        strategy=search.strategy,
        members=everyone,
        size=search.population,
        lineage=list(members.values()) if any(m.parents for m in members.values()) else [],
        kept=None if proposal.kept is None else [int(member) for member in proposal.kept],
        note=proposal.note if members else "evaluating the injected vectors",
        memo=proposal.memo if members else memo,
    )
    return [*vectors, plan]


def completed_generation(state: State) -> records.Generation:
    """The survivors of the open plan."""
    course, evaluations = state.course, state.evaluations
    assert course.open is not None
    plan = course.open.plan
    if plan.kept is None:
        population = evaluations.top(plan.size)
    else:
        # Other parents stay only where too few children have a score.
        queue = [*evaluations.ranked(plan.kept), *evaluations.ranked(plan.members)]
        survivors = list(dict.fromkeys([*queue, *state.population]))[: plan.size]
        population = evaluations.ranked(survivors)
    return records.Generation(
        len(state.generations), course.head, state.next_generation, plan.number, population
    )


def _inherited_memo(state: State, plan: records.Plan | None) -> Memo:
    if plan is None or plan.number < state.course.first_plan_of_space:
        return {}
    return plan.memo if plan.strategy == state.settings.search.strategy else {}


def _lineage(space: Space, child: Child) -> records.Lineage:
    crossed = {}
    if child.crossed is not None:
        values = space.decode(child.crossed)
        crossed = {g: values[g] for g in np.flatnonzero(child.crossed != child.genome).tolist()}
    return records.Lineage(tuple(map(int, child.parents)), crossed)
