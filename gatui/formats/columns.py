"""What each column of a log is for. The keys of a JSON record are its columns too."""

import re
from collections.abc import Container, Sequence

from gatui.errors import BadInput
from gatui.formats.genes import gene_columns, named_columns, numbered_columns, simplified
from gatui.formats.numbers import looks_numeric, quoted
from gatui.space import Space
from gatui.text import counted, one_line

# All of these match names that are `simplified`. Where there is a list, the earlier wins.
_METRIC = r"(?:error|err|loss|score|cost|r?mse|mae|accuracy|acc|auc|f1|r2)(?:e?s)?"
_QUALIFIER = rf"(?:values?|mean|final|set|{_METRIC}){{0,3}}"
_TRAIN = ["train", rf"{_QUALIFIER}(?:train|training|tr){_QUALIFIER}"]
_VALIDATION = ["validation", rf"{_QUALIFIER}(?:validation|valid|val){_QUALIFIER}"]
_SCORE = [
    r"(?:fitness|score|objective)(?:s|value|score)?|values?",
    rf"(?:mean|test|cv|final){{0,2}}{_METRIC}|results?|reward|target|y|fx?",
]
_VECTOR = [
    r"params|parameters|vectors?|weights?|weightvector|coefficients|coeffs?",
    r"individual|genome|chromosome|genes|solution|config|[xw]",
    "values",
]
_STATUS = ["status", "state"]
GENERATION = r"gen(?:eration)?(?:number|no)?"
_BOOKKEEPING = re.compile(
    r"|unnamed\d*|id|index|no|number|trial|run|step|iter(?:ation)?|rank|origin|seconds|duration"
    r"|time(?:stamp)?|date.*|notes?|comments?|(?:user|system)attrs.*"
)
_OBJECTIVE = re.compile(r"\s*values?[_ ]", re.IGNORECASE)  # Optuna's values_0 or value_accuracy


class NoVector(BadInput):
    """These names are not those of a log's record at all."""


class Columns:
    """Which columns hold the vector, the scores, the status and the generation."""

    def __init__(
        self, header: Sequence[str], space: Space, nested: Container[int] | None = None
    ) -> None:
        """`nested` are the columns that may hold a whole vector: any, where it is not given."""
        self._header = header
        self.titles = [one_line(title, 40) for title in header]
        self._free = dict(enumerate(map(simplified, header)))
        self.optuna = any(name.startswith("params") for name in self._free.values()) and bool(
            {"datetimestart", "state"} & set(self._free.values())
        )
        self.vector = None if nested is None else self._take(_VECTOR, nested)
        self.genes = (gene_columns(header, space) if self.vector is None else None) or []
        for column in self.genes:
            del self._free[column]
        if not self.genes and self.vector is None:
            self.vector = self._take(_VECTOR)
        self.status = self._take(_STATUS)
        self.generation = self._take([GENERATION])
        self.id = self._take(["id"])
        self.pair = self._take_pair()
        #: One score, or a cell with both. Beside a pair, it counts only where that is empty.
        self.score = self._take(["fitness"]) if self.pair else self._take_score()
        if not self.genes and self.vector is None:
            self.genes = self._take_the_rest(space)
        if not self.pair and self.score is None:
            raise BadInput(
                f"none of {self._listed(range(len(header)))} is known as a score; "
                "name it 'score', or name two 'train' and 'validation'"
            )

    def __str__(self) -> str:
        genes = self._listed(self.genes if self.vector is None else [self.vector])
        parts = [f"values from {genes}"]
        if self.pair:
            parts += [f"train from {self._listed(self.pair[:1])}"]
            parts += [f"validation from {self._listed(self.pair[1:])}"]
        elif self.score is not None:
            parts += [f"scores from {self._listed([self.score])}"]
        if self.generation is not None:
            parts += [f"generations from {self._listed([self.generation])}"]
        unused = self._unknown()
        if unused:
            parts += [f"not using {self._listed(unused)}"]
        return "; ".join(parts)

    def _listed(self, columns: Sequence[int]) -> str:
        titles = [quoted(self.titles[column]) for column in columns]
        return ", ".join(titles if len(titles) <= 6 else [*titles[:3], "…", *titles[-2:]])

    def _unknown(self) -> list[int]:
        return [column for column, name in self._free.items() if not _BOOKKEEPING.fullmatch(name)]

    def _take(self, patterns: list[str], among: Container[int] | None = None) -> int | None:
        for pattern in patterns:
            found = [
                column
                for column, name in self._free.items()
                if re.fullmatch(pattern, name) and (among is None or column in among)
            ]
            if len(found) > 1:
                raise BadInput(f"only one of {self._listed(found)} can count; remove the others")
            if found:
                del self._free[found[0]]
                return found[0]
        return None

    def _take_pair(self) -> list[int]:
        objectives = [column for column in self._free if _OBJECTIVE.match(self._header[column])]
        if len(objectives) > 2:
            raise BadInput(f"{self._listed(objectives)} are over two objectives; keep one or two")
        free = dict(self._free)
        train = self._take(_TRAIN)
        validation = self._take(_VALIDATION)
        if train is not None and validation is not None:
            return [train, validation]
        if len(objectives) == 2 and train is None and validation is None:
            if looks_numeric(free[objectives[0]].removeprefix("values")):
                objectives.sort(key=free.__getitem__)
            self._free = {c: name for c, name in free.items() if c not in objectives}
            return objectives
        if train is not None and objectives != [train]:
            raise BadInput(
                f"{self._listed([train])} has no 'validation' beside it; "
                "name that column so, or name this one 'score' if it is the only score"
            )
        self._free = free
        return []

    def _take_score(self) -> int | None:
        objectives = [column for column in self._free if _OBJECTIVE.match(self._header[column])]
        for patterns in (["|".join([_SCORE[0], *_VALIDATION])], _SCORE[1:]):
            column = self._take(patterns, objectives or None)
            if column is not None:
                return column
        return self._take([".*"], objectives)

    def _take_the_rest(self, space: Space) -> list[int]:
        """A vector's genes may have any names, if nothing else is left for them to be."""
        rest = self._unknown()
        titles = [self._header[column] for column in rest]
        if space.named:
            found = zip(space.names, named_columns(self._header, space.names), strict=True)
            missing = one_line(", ".join(name for name, column in found if column is None), 80)
            why = f"no column is named {missing}; give each parameter a column with its name"
        elif len(rest) == space.size and not any(re.search(r"\d", title) for title in titles):
            self._free = {c: name for c, name in self._free.items() if c not in rest}
            return rest
        else:
            count = len(numbered_columns(self._header, None) or rest)
            why = (
                f"the space has {space.size} genes, and {counted(count, 'column')} for them; "
                f"name them w0 to w{space.size - 1}, or keep each list in a column 'vector'"
            )
        raise BadInput(why) if self.pair or self.score is not None else NoVector(why)
