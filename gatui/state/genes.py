"""Every vector of the session, as one matrix."""

import math
from collections.abc import Sequence

import numpy as np

from gatui.settings import Value
from gatui.space import Floats, Ids, Space, choice_key
from gatui.state.column import Column


class Genes:
    """A choice is held as its place among all the choices that its parameter has ever had."""

    rows: Column
    vocabulary: list[list[Value]]

    def __init__(self, space: Space) -> None:
        self.rows = Column(np.float64, space.size)
        self.vocabulary = [[] for _ in range(space.size)]
        # Hashes, not rows, so that the index is small at any number of genes.
        self._id_by_hash: dict[int, int] = {}
        self._indexed = 0
        self.adopt(space)

    def adopt(self, space: Space) -> None:
        self.space = space
        self._codes: list[dict[tuple[bool, Value], int]] = []
        #: For the genes whose choices have changed: each code's index among the present ones.
        self._recoded: dict[int, Floats] = {}
        for gene, choices in enumerate(space.choices):
            words = self.vocabulary[gene]
            known = set(map(choice_key, words))
            words += [choice for choice in choices if choice_key(choice) not in known]
            codes = {choice_key(word): code for code, word in enumerate(words)}
            self._codes.append(codes)
            present = [codes[choice_key(choice)] for choice in choices]
            if present != list(range(len(words))):
                self._recoded[gene] = np.full(len(words), math.nan)
                self._recoded[gene][present] = np.arange(len(present))

    def append(self, values: Sequence[Value]) -> None:
        self.rows.append(self._row(values))

    def values(self, vector: int) -> list[Value]:
        row: list[float] = self.rows[vector].tolist()
        if not self.space.named:
            return list(row)
        return [
            words[int(gene)] if words else int(gene) if whole and gene.is_integer() else gene
            for gene, words, whole in zip(row, self.vocabulary, self.space.discrete, strict=True)
        ]

    def genomes(self, vectors: int | slice | Ids) -> Floats:
        """In the present space's terms. A choice that is no longer allowed is NaN."""
        genomes: Floats = self.rows.array[vectors]
        if self._recoded:
            genomes = genomes.copy()
        for gene, index_by_code in self._recoded.items():
            genomes[..., gene] = index_by_code[genomes[..., gene].astype(int)]
        return genomes

    def id_of(self, values: Sequence[Value]) -> int | None:
        """The latest vector with these values."""
        return self._lookup(np.array(self._row(values), float))

    def id_of_genome(self, genome: Floats) -> int | None:
        return self.id_of(self.space.decode(genome)) if self._recoded else self._lookup(genome)

    def _lookup(self, row: Floats) -> int | None:
        for vector in range(self._indexed, len(self.rows)):
            self._id_by_hash[hash(self.rows[vector].tobytes())] = vector
        self._indexed = len(self.rows)
        wanted = (row + 0.0).tobytes()  # stored rows hold no -0.0
        found = self._id_by_hash.get(hash(wanted))
        return found if found is not None and self.rows[found].tobytes() == wanted else None

    def _row(self, values: Sequence[Value]) -> Sequence[Value]:
        if not self.space.named:
            return values
        pairs = zip(values, self._codes, strict=True)
        return [codes[choice_key(value)] if codes else value for value, codes in pairs]
