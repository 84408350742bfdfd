"""What may be tried.

Users and records see *values*. Strategies see a *genome*: a row of floats, in which a number
stands for itself and a choice is its index in `Space.choices`.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from gatui.errors import BadInput
from gatui.settings import Param, SpaceTable, Value
from gatui.text import one_line

Floats = NDArray[np.float64]
Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def choice_key(value: Value) -> tuple[bool, Value]:
    """Tells True from 1, which Python's equality does not."""
    return isinstance(value, bool), value


def _in_order(choices: tuple[Value, ...] | None) -> tuple[Value, ...]:
    if choices and all(map(is_number, choices)):
        return tuple(sorted(choices))  # type: ignore[type-var]
    return choices or ()


class Space:
    """A validated `[space]` table, as arrays with one entry for each gene."""

    def __init__(self, table: SpaceTable) -> None:
        self.named = bool(table.params)
        params = table.params or _vector_params(table)
        self.names = tuple(params)
        self.size = len(params)
        #: Empty for a range. Choices that are all numbers are sorted.
        self.choices = tuple(_in_order(param.choices) for param in params.values())
        genes = list(zip(params.values(), self.choices, strict=True))
        self.low: Floats = np.array([0 if c else p.low for p, c in genes], float)
        self.high: Floats = np.array([len(c) - 1 if c else p.high for p, c in genes], float)
        self.log: Mask = np.array([p.log for p, _ in genes])
        #: Integers and choices: their genes are whole numbers.
        self.discrete: Mask = np.array([p.int or bool(c) for p, c in genes])
        self.unordered: Mask = np.array([not all(map(is_number, c)) for c in self.choices])
        self._indices = [{choice_key(v): i for i, v in enumerate(c)} for c in self.choices]
        # Half a step beyond each end gives the outer whole numbers their full share.
        margin = np.where(self.discrete, 0.5, 0.0)
        self._unit_origin = self._warp(self.low - margin)
        self._unit_width = self._warp(self.high + margin) - self._unit_origin
        self.start: Floats | None = None
        if table.start is not None:
            # A bound may have moved past the start since the session began.
            self.start = self.snap(np.nan_to_num(self.encode(table.start)))

    @property
    def points(self) -> int | None:
        """How many different vectors there are, or None where a gene is continuous."""
        if not np.all(self.discrete | (self.low == self.high)):
            return None
        return math.prod(int(width) + 1 for width in self.high - self.low)

    def label(self, gene: int) -> str:
        return self.names[gene] if self.named else f"gene {gene}"

    def encode(self, values: Sequence[Value]) -> Floats:
        """The genome of stored values. A choice that is no longer allowed becomes NaN."""
        if not self.named:
            return np.array(values, float)
        return np.array(
            [
                indices.get(choice_key(value), math.nan) if indices else value
                for value, indices in zip(values, self._indices, strict=True)
            ],
            float,
        )

    def decode(self, genome: Floats) -> list[Value]:
        genes = (genome + 0.0).tolist()  # adding 0 turns -0.0 into 0.0
        if not self.named:
            return list(genes)
        return [
            choices[int(gene)] if choices else int(gene) if whole else gene
            for gene, choices, whole in zip(genes, self.choices, self.discrete, strict=True)
        ]

    def shown(self, values: Sequence[Value]) -> list[Value] | dict[str, Value]:
        """Values as users get them: a list for a vector, an object for named parameters."""
        return dict(zip(self.names, values, strict=True)) if self.named else list(values)

    def checked(
        self, given: Sequence[Value] | Mapping[str, Value], *, bounded: bool = True
    ) -> list[Value]:
        """A user's vector in its stored form, or an error that names the gene."""
        values = self._by_name(given) if isinstance(given, Mapping) else given
        if len(values) != self.size:
            raise BadInput(f"there are {len(values)} values, and the space has {self.size}")
        return [self._checked_value(gene, value, bounded) for gene, value in enumerate(values)]

    def contains(self, genomes: Floats) -> Mask:
        whole = ~self.discrete | (genomes == np.round(genomes))
        return np.asarray(((genomes >= self.low) & (genomes <= self.high) & whole).all(axis=-1))

    def snap(self, genomes: Floats) -> Floats:
        """The nearest genomes that are in the space."""
        rounded = np.where(self.discrete, np.round(genomes), genomes)
        return np.asarray(np.clip(rounded, self.low, self.high) + 0.0)

    def to_unit(self, genomes: Floats) -> Floats:
        """Coordinates in [0, 1], logarithmic for the genes that are."""
        width = np.where(self._unit_width > 0, self._unit_width, 1.0)
        return np.asarray((self._warp(genomes) - self._unit_origin) / width)

    def from_unit(self, units: Floats) -> Floats:
        genomes = self._unit_origin + units * self._unit_width
        genomes[..., self.log] = np.exp(genomes[..., self.log])
        # exp(log(high)) is not quite high.
        return self.snap(np.where(units <= 0, self.low, np.where(units >= 1, self.high, genomes)))

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return self.from_unit(rng.random((count, self.size)))

    def _warp(self, genomes: Floats) -> Floats:
        warped = np.array(genomes, float)
        warped[..., self.log] = np.log(np.maximum(warped[..., self.log], np.finfo(float).tiny))
        return warped

    def _by_name(self, given: Mapping[str, Value]) -> list[Value]:
        for name in given:
            if name not in self.names:
                known = one_line(", ".join(self.names))
                raise BadInput(f"there is no parameter {name!r}; the space has {known}")
        if missing := [name for name in self.names if name not in given]:
            raise BadInput(f"no value for {one_line(', '.join(missing))}")
        return [given[name] for name in self.names]

    def _checked_value(self, gene: int, value: Value, bounded: bool) -> Value:
        def wrong(why: str) -> BadInput:
            return BadInput(f"{self.label(gene)} is {one_line(repr(value), 60)}, {why}")

        if choices := self.choices[gene]:
            if isinstance(value, Value) and choice_key(value) in self._indices[gene]:
                return choices[self._indices[gene][choice_key(value)]]
            raise wrong(f"not one of {one_line(', '.join(map(repr, choices)), 100)}")
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e308:
            raise wrong("not a finite number")
        if self.discrete[gene] and value != int(value):
            raise wrong("not a whole number")
        if bounded and not self.low[gene] <= value <= self.high[gene]:
            raise wrong(f"outside [{self.low[gene]:.15g}, {self.high[gene]:.15g}]")
        return int(value) if self.discrete[gene] else value + 0.0


def _vector_params(table: SpaceTable) -> dict[str, Param]:
    assert table.size is not None
    lows, highs = (np.broadcast_to(np.array(b, float), table.size) for b in (table.low, table.high))
    return {f"w{gene}": Param(low=lows[gene], high=highs[gene]) for gene in range(table.size)}
