"""Every vector of the session, as one matrix."""

import math
from collections.abc import Sequence

import numpy as np

from gatui.settings import Value
from gatui.space import Floats, Space, choice_key
from gatui.state.column import Column


class Genes:
    """A choice is held as its place among all the choices that its parameter has ever had."""

    def __init__(self, space: Space) -> None:
        self.rows = Column(np.float64, space.size)
        self.vocabulary: list[list[Value]] = [[] for _ in range(space.size)]
        # Hashes, not rows, so that the index is small at any number of genes.
        self._id_by_hash: dict[int, int] = {}
        self._indexed = 0
        self.adopt(space)

    def adopt(self, space: Space) -> None:
        self._space = space
        self._codes: list[dict[tuple[bool, Value], int]] = []
        for words, choices in zip(self.vocabulary, space.choices, strict=True):
            known = set(map(choice_key, words))
            words += [choice for choice in choices if choice_key(choice) not in known]
            self._codes.append({choice_key(word): code for code, word in enumerate(words)})
        self._recoded = [g for g, c in enumerate(space.choices) if list(c) != self.vocabulary[g]]

    @property
    def choices_changed(self) -> bool:
        return bool(self._recoded)

    def append(self, values: Sequence[Value]) -> None:
        self.rows.append(self._row(values))

    def values(self, evaluation: int) -> list[Value]:
        row: list[float] = self.rows[evaluation].tolist()
        if not self._space.named:
            return list(row)
        return [
            words[int(gene)] if words else int(gene) if whole and gene.is_integer() else gene
            for gene, words, whole in zip(row, self.vocabulary, self._space.discrete, strict=True)
        ]

    def genomes(self) -> Floats:
        """In the present space's terms. A choice that is no longer allowed is NaN."""
        if not self._recoded:
            return self.rows.array
        genomes = self.rows.array.copy()
        for gene in self._recoded:
            index_by_code = np.full(len(self.vocabulary[gene]), math.nan)
            for index, choice in enumerate(self._space.choices[gene]):
                index_by_code[self._codes[gene][choice_key(choice)]] = index
            genomes[:, gene] = index_by_code[genomes[:, gene].astype(int)]
        return genomes

    def id_of(self, values: Sequence[Value]) -> int | None:
        """The latest evaluation with these values."""
        return self._lookup(np.array(self._row(values), float))

    def id_of_genome(self, genome: Floats) -> int | None:
        return self.id_of(self._space.decode(genome)) if self._recoded else self._lookup(genome)

    def _lookup(self, row: Floats) -> int | None:
        for evaluation in range(self._indexed, len(self.rows)):
            self._id_by_hash[hash(self.rows[evaluation].tobytes())] = evaluation
        self._indexed = len(self.rows)
        wanted = (row + 0.0).tobytes()  # stored rows hold no -0.0
        found = self._id_by_hash.get(hash(wanted))
        return found if found is not None and self.rows[found].tobytes() == wanted else None

    def _row(self, values: Sequence[Value]) -> Sequence[Value]:
        if not self._space.named:
            return values
        pairs = zip(values, self._codes, strict=True)
        return [codes[choice_key(value)] if codes else value for value, codes in pairs]
