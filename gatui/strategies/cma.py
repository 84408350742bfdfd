"""CMA-ES, from the `cmaes` library, with restarts that double the population.

The memo names the evaluations that the present run asked for. Its state is rebuilt by telling
it those, and only those: one distant injected vector would blow its step size up.
"""

import zlib
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from gatui.criteria import lowest
from gatui.settings import Search
from gatui.space import Floats, Ids, Space
from gatui.strategies.base import (
    Answer,
    Child,
    Done,
    Memo,
    Observations,
    Proposal,
    Request,
    parsed_memo,
)
from gatui.strategies.coordinates import Coordinates
from gatui.strategies.deduplicator import EXHAUSTED, Deduplicator
from gatui.strategies.replay import Replay
from gatui.strategies.selection import best_inside

#: With more genes than this, only the diagonal of the covariance is learnt.
FULL_COVARIANCE_GENES = 100
#: The same with a huge population: the library holds an outer product for each member.
_MAX_PRODUCTS = 10**7
_MAX_DOUBLINGS = 4
_MAX_SPANS = 8
_MAX_GENERATIONS = 5_000
_MIN_POPULATION = 6
_DRAWS = 10

_replay: Replay[Any] = Replay()


class CmaMemo(msgspec.Struct, omit_defaults=True):
    """One run of CMA-ES, from its first mean until it stalls."""

    size: int
    #: How many evaluations the session had when it began.
    since: int
    restarts: int = 0
    #: The ids that it asked for, as [first, past the last].
    spans: list[list[int]] = []
    #: A checksum of the first `told` of their losses, to notice a strike or another fitness.
    told: int = 0
    check: int = 0

    def rows(self) -> Ids:
        return np.concatenate([np.arange(0), *(np.arange(*span) for span in self.spans)])

    def ask(self, first: int, count: int) -> None:
        if self.spans and self.spans[-1][1] == first:
            self.spans[-1][1] += count
        else:
            self.spans.append([first, first + count])


def refusal(space: Space, search: Search) -> str | None:
    if space.unordered.any():
        label = space.label(int(space.unordered.argmax()))
        return f"cma needs numbers, and {label} has other choices; use auto or elitist"
    return None


def is_generational(space: Space, search: Search) -> bool:
    return True


def propose(request: Request) -> Answer:
    observations = request.observations
    size = request.search.population
    answer = sample(observations, observations.loss, request.memo, size, size, request.rng)
    if isinstance(answer, Proposal):
        return replace(answer, kept=observations.population[:1].tolist())
    return answer


def sample(
    observations: Observations,
    loss: Floats,
    memo: Memo,
    size: int,
    count: int,
    rng: np.random.Generator,
) -> Answer:
    """`count` children of a run whose population is `size` before any restart."""
    coordinates = Coordinates(observations.space)
    deduplicator = Deduplicator(observations)
    if coordinates.size == 0 or (observations.failed.any() and not observations.valid.any()):
        return _random_vectors(deduplicator, count, rng)
    size = max(size, _MIN_POPULATION)
    run = parsed_memo(memo, CmaMemo) or CmaMemo(size, len(loss))
    rows = run.rows()
    if (
        run.size != size
        or len(run.spans) > _MAX_SPANS
        # A child that a dropped plan had already named kept that id, instead of taking the next.
        or rows.max(initial=-1) >= len(loss)
        or run.check != _checksum(observations, loss, coordinates, run, rows[: run.told])
    ):
        run = CmaMemo(size, len(loss))
    optimizer = _optimizer(observations, loss, coordinates, run)
    if optimizer.generation and (
        optimizer.should_stop() or optimizer.generation >= _MAX_GENERATIONS
    ):
        run = CmaMemo(size, len(loss), run.restarts + 1)
        optimizer = _optimizer(observations, loss, coordinates, run)

    centre, scales = _initial_distribution(observations, loss, coordinates, run)
    optimizer.reseed_rng(int(rng.integers(2**32)))
    children = []
    for _ in range(count):
        draws = (coordinates.genome(centre + scales * optimizer.ask()) for _ in range(_DRAWS))
        genome = next(filter(deduplicator.claim, draws), None)
        if genome is None:
            break
        children.append(Child(genome, "cma"))
    rows = run.rows()
    run.told = len(rows)
    run.check = _checksum(observations, loss, coordinates, run, rows)
    if not children:
        # It has shrunk to one vector, such as a corner of the box.
        after = CmaMemo(size, len(loss), run.restarts + 1)
        after.check = _checksum(observations, loss, coordinates, after, after.rows())
        return _random_vectors(deduplicator, count, rng, msgspec.to_builtins(after))
    run.ask(len(loss), len(children))
    note = f"CMA-ES, generation {optimizer.generation + 1}"
    if run.restarts:
        note += f" of restart {run.restarts}"
    return Proposal(children, note, memo=msgspec.to_builtins(run))


def _random_vectors(
    deduplicator: Deduplicator, count: int, rng: np.random.Generator, memo: Memo | None = None
) -> Answer:
    genomes = (deduplicator.claim_random(rng) for _ in range(count))
    children = [Child(genome, "random") for genome in genomes if genome is not None]
    if not children:
        return Done(EXHAUSTED)
    return Proposal(children, "trying random vectors", memo=memo or {})


def _initial_distribution(
    observations: Observations, loss: Floats, coordinates: Coordinates, run: CmaMemo
) -> tuple[Floats, Floats]:
    """The first mean, and each gene's first step size."""
    known = loss[: run.since]
    best = best_inside(observations, known)
    centre = coordinates.start() if best is None else coordinates.points(observations.genomes[best])
    start = centre if observations.space.start is None else coordinates.start()
    scales = coordinates.guessed_scales(start)
    good = lowest(known, 4 * run.size)
    if not run.restarts and len(good) >= run.size:
        spread = coordinates.clip(coordinates.points(observations.genomes[good])).std(axis=0)
        scales = np.where(spread > 0, np.maximum(spread, 1e-3 * scales), scales)
    return centre, scales


def _checksum(
    observations: Observations, loss: Floats, coordinates: Coordinates, run: CmaMemo, rows: Ids
) -> int:
    return zlib.crc32(
        np.concatenate(
            [*_initial_distribution(observations, loss, coordinates, run), loss[rows]]
        ).data
    )


def _optimizer(
    observations: Observations, loss: Floats, coordinates: Coordinates, run: CmaMemo
) -> Any:
    """The library's optimizer, in units of the first step sizes, told each whole generation."""
    import cmaes  # it loads scipy.stats, which takes a second

    rows = run.rows()
    size = run.size << min(run.restarts, _MAX_DOUBLINGS)
    centre, scales = _initial_distribution(observations, loss, coordinates, run)
    full = coordinates.size <= FULL_COVARIANCE_GENES and size * coordinates.size**2 <= _MAX_PRODUCTS
    kind = cmaes.CMA if full else cmaes.SepCMA

    def tell(optimizer: Any, generation: int) -> Any:
        told = rows[generation * size : (generation + 1) * size]
        steps = (coordinates.points(observations.genomes[told]) - centre) / scales
        optimizer.tell(list(zip(steps, _comparable(loss[told], loss[rows[:size]]), strict=True)))
        return optimizer

    def inputs(generations: int) -> bytes:
        told = rows[: generations * size]
        genes = [observations.genomes[told[-size:]].ravel()]
        return np.concatenate([[size], centre, scales, loss[told], *genes]).tobytes()

    return _replay.after(
        len(rows) // size,
        lambda: kind(np.zeros(coordinates.size), 1.0, population_size=size),
        tell,
        inputs,
    )


def _comparable(loss: Floats, first: Floats) -> Floats:
    """Finite losses, relative to the first generation's: the library's tolerance is absolute."""
    sizes = np.abs(first[np.isfinite(first) & (first != 0)])
    with np.errstate(over="ignore"):
        return np.minimum(loss / min(sizes.min(initial=1.0), 1.0), 1e300)
