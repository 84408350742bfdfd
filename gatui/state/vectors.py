"""Every vector of the session, in columns: row i is the vector with id i."""

import numpy as np

from gatui.records import Vector
from gatui.settings import Value
from gatui.space import Mask, Space
from gatui.state.column import Column
from gatui.state.genes import Genes

#: So many vectors are checked against the space at a time, which bounds the memory for it.
_BLOCK = 4096


class Vectors:
    """The points that have been proposed, injected or imported, and where each came from."""

    #: A place in `origin_words`.
    origins: Column
    origin_words: list[str]
    #: The number of the plan that had it evaluated, and of its generation; or -1.
    plans: Column
    generations: Column
    #: `inside`, as far as it has been worked out.
    checked: Column

    def __init__(self, space: Space) -> None:
        self.genes = Genes(space)
        self.origins = Column(np.int16)
        self.origin_words = []
        self.plans = Column(np.int32)
        self.generations = Column(np.int32)
        self.checked = Column(np.bool_)

    def __len__(self) -> int:
        return len(self.origins)

    def add(self, vector: Vector) -> None:
        if vector.origin not in self.origin_words:
            self.origin_words.append(vector.origin)
        self.genes.append(vector.values)
        self.origins.append(self.origin_words.index(vector.origin))
        self.plans.append(-1)
        self.generations.append(-1)

    def adopt(self, space: Space) -> None:
        self.genes.adopt(space)
        self.checked = Column(np.bool_)

    @property
    def inside(self) -> Mask:
        """Which lie in the present space. An import or an edit can leave some outside."""
        while len(self.checked) < len(self):
            first = len(self.checked)
            genomes = self.genes.genomes(slice(first, first + _BLOCK))
            self.checked.extend(self.genes.space.contains(genomes))
        return self.checked.array

    def values(self, vector: int) -> list[Value]:
        return self.genes.values(vector)

    def origin(self, vector: int) -> str:
        return self.origin_words[int(self.origins[vector])]

    def with_origin(self, origin: str) -> Mask:
        place = self.origin_words.index(origin) if origin in self.origin_words else -1
        return np.asarray(self.origins.array == place)
