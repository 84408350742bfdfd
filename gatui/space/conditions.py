"""Which genes are active, and how many different vectors that leaves."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter

import numpy as np

from gatui.settings import Param, Value
from gatui.space.arrays import Floats, Mask

#: Counting is hard in general. It gives up after this many branchings, or this deep in them.
_MAX_BRANCHINGS = 5_000
_MAX_DEPTH = 150


class GeneConditions:
    """A gene is active where each of its parents is active, and has one of the listed values."""

    def __init__(self, params: Mapping[str, Param], number_of: Callable[[int, Value], float]):
        """`number_of(gene, value)` is what stands for that value in a row."""
        genes = {name: gene for gene, name in enumerate(params)}
        #: By gene and then by parent, the numbers that the parent may have.
        self.needs: dict[int, dict[int, frozenset[float]]] = {}
        for name, param in params.items():
            if param.when:
                self.needs[genes[name]] = {
                    genes[parent]: frozenset(number_of(genes[parent], value) for value in values)
                    for parent, values in param.when.items()
                }
        linked = list(TopologicalSorter(self.needs).static_order())
        #: Every gene, each after its parents.
        self.order = list(dict.fromkeys([*linked, *genes.values()]))
        self.needs = {gene: self.needs[gene] for gene in linked if gene in self.needs}

    def active(self, rows: Floats) -> Mask:
        """Of the shape of `rows`."""
        active = np.ones(rows.shape, bool)
        if rows.ndim == 1:  # for one row, sets are several times quicker
            numbers = rows.tolist()
            for gene in self.needs:
                active[gene] = self.holds(gene, numbers)
                if not active[gene]:
                    numbers[gene] = math.nan
            return active
        for gene, parents in self.needs.items():
            for parent, allowed in parents.items():
                active[..., gene] &= active[..., parent] & np.isin(rows[..., parent], list(allowed))
        return active

    def holds(self, gene: int, row: Sequence[float]) -> bool:
        """Whether `gene` is active, in a row that has NaN for its inactive parents."""
        return all(
            not math.isnan(row[parent]) and row[parent] in allowed
            for parent, allowed in self.needs.get(gene, {}).items()
        )


class _TooTangled(Exception):
    """The conditions are too interwoven to be counted."""


class PointCounter:
    """Counts the vectors that differ in an active gene. None stands for endlessly many."""

    def __init__(self, conditions: GeneConditions, values: Sequence[range | None]) -> None:
        """`values` has the numbers that each gene can have, or None for a continuous one."""
        self._conditions = conditions
        self._values = values
        self._children: dict[int, list[int]] = {}
        for gene, parents in conditions.needs.items():
            for parent in parents:
                self._children.setdefault(parent, []).append(gene)
        self._counts: dict[tuple[int, ...], int | None] = {}

    def count(self) -> int | None:
        try:
            return self._product(self._conditions.order, 0)
        except _TooTangled:
            return None

    def _product(self, genes: Sequence[int], depth: int) -> int | None:
        product = 1
        for group in self._groups(genes):
            if group not in self._counts:
                self._counts[group] = self._sum(group, depth)
            count = self._counts[group]
            if count is None:
                return None
            product *= count
        return product

    def _sum(self, group: tuple[int, ...], depth: int) -> int | None:
        """Over the values of the first gene, whose own condition is known to hold."""
        if depth > _MAX_DEPTH or len(self._counts) > _MAX_BRANCHINGS:
            raise _TooTangled
        first = group[0]
        values = self._values[first]
        if values is None:
            return None
        total = 0
        for inactive, share in self._ruled_out(first, values).items():
            count = self._product(self._without(group[1:], inactive), depth + 1)
            if count is None:
                return None
            total += share * count
        return total

    def _ruled_out(self, gene: int, values: range) -> Counter[frozenset[int]]:
        """Each set of children that a value of `gene` makes inactive, and how many values do."""
        needs = self._conditions.needs
        allowed = {child: needs[child][gene] for child in self._children.get(gene, ())}
        listed = {
            number
            for numbers in allowed.values()
            for number in numbers
            if number.is_integer() and int(number) in values
        }
        shares = Counter(
            frozenset(child for child, numbers in allowed.items() if number not in numbers)
            for number in listed
        )
        shares[frozenset(allowed)] += len(values) - len(listed)
        return +shares

    def _without(self, genes: Sequence[int], inactive: frozenset[int]) -> list[int]:
        gone = set(inactive)
        for gene in genes:
            if not gone.isdisjoint(self._conditions.needs.get(gene, ())):
                gone.add(gene)
        return [gene for gene in genes if gene not in gone]

    def _groups(self, genes: Sequence[int]) -> Iterator[tuple[int, ...]]:
        """The genes that conditions connect, in their order."""
        places = {gene: place for place, gene in enumerate(genes)}
        left = set(genes)
        for first in genes:
            if first not in left:
                continue
            left.remove(first)
            group = [first]
            for gene in group:
                parents = self._conditions.needs.get(gene, ())
                linked = left.intersection([*parents, *self._children.get(gene, ())])
                left -= linked
                group += linked
            yield tuple(sorted(group, key=places.__getitem__))
