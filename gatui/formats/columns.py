"""What each column of a log is for. The keys of a JSON record are its columns too."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.genes import METRIC_PREFIX, TEXT_MARK, gene_columns, named_columns, simplified
from gatui.formats.numbers import looks_numeric, quoted
from gatui.metrics import PAIR, SINGLE, higher_is_better
from gatui.space import Space
from gatui.text import one_line

# All of these match titles that are `simplified`. Where there is a list, the earlier wins.
GENERATION = r"gen(?:eration)?(?:number|no)?"
#: Of our own exports. The session that takes one works these out for itself.
BOOKKEEPING = r"id|origin|seconds|feasible|repeats|standarderror|inspace|folder|source|starred|note"
_MEASURE = r"error|err|loss|score|cost|r?mse|mae|accuracy|acc|auc|f1|r2|reward|result"
_QUALIFIER = rf"(?:values?|metrics|mean|final|best|set|(?:{_MEASURE})(?:e?s)?){{0,3}}"
_VALIDATION = rf"{_QUALIFIER}(?:validation|valid|val){_QUALIFIER}"
_USUAL = {
    "train": [rf"{_QUALIFIER}(?:train|training|tr){_QUALIFIER}"],
    "validation": [_VALIDATION],
    "generation": [GENERATION],
    "vector": [
        r"params|parameters|config|vectors?|weights?|weightvector|individual|[xw]",
        "values",
    ],
    "score": [
        r"(?:fitness|score|objective)(?:s|value|score)?|values?|meantestscore",
        r"value.+",
        rf"(?:metrics|mean|test|cv|final|best){{0,2}}(?:{_MEASURE})(?:e?s)?|{_VALIDATION}",
    ],
}
#: What a status says of a row that has succeeded.
SUCCESS = r"(?:|none|ok|completed?|success(?:ful)?|succeeded|done|finished|terminated|true|yes)\.?"
_FALSE = r"false|no|0(?:\.0)?"
#: By the titles of the columns that tell the outcome: what they hold if a row has succeeded.
_OUTCOMES = {
    r"(?:exit|return)(?:code|status)|(?:is)?(?:failed|crashed|pruned)": rf"|none|{_FALSE}",
    r".*status|(?:trial|run|job|task)?state": SUCCESS,
    r"(?:is)?(?:ok|success|succeeded|completed|feasible)": rf"(?!(?:{_FALSE})$).*",
}
#: A column without a title, and a parameter that the space lacks, hold no result.
_NO_METRIC = re.compile(r"\W*$|\W*unnamed\W*\d|(?:params?|config)[_/.]|system.attrs", re.IGNORECASE)
#: Before a metric's name: in Optuna's tables and in MLflow's.
_PREFIX = re.compile(
    r"^\s*(?:metrics[_.]|values?[_ ]|user.attrs.(?!(?:score|train|validation)$))", re.IGNORECASE
)


@dataclass(frozen=True)
class Naming:
    """What the session that takes a log, and its user, say about the columns."""

    #: The metrics with a goal, those with a limit, and any others that the session knows.
    goals: tuple[str, ...] = ()
    limited: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    #: Whether a higher score, or a higher pair, is better.
    maximize: bool = False
    #: A column's title, by the name of the parameter, the metric or the role that it has.
    columns: Mapping[str, str] = field(default_factory=dict)

    def titles(self, names: Iterable[str]) -> list[str]:
        return [self.columns.get(name, name) for name in names]


class Unsettled(BadInput):
    """Columns whose titles don't say enough."""

    def __init__(self, why: str, header: Iterable[str], names: Sequence[str] = ()) -> None:
        flags = " ".join(f"--column {one_line(name, 40)}=COLUMN" for name in names[:3])
        fix = f"; say where it is, with {flags}" if names else ""
        super().__init__(f"{why}{fix}. The columns are {listed_titles(header, 100)}")


class NoVector(Unsettled):
    """These titles may not be those of a log at all."""


class ColumnRoles:
    """Which columns hold the vector, the outcome and the generation. The rest may be metrics."""

    def __init__(
        self, space: Space, naming: Naming, header: Sequence[str], types: Sequence[type] = ()
    ) -> None:
        """`types` are those of an object's values. A table's cells are all text."""
        self.header = header
        self._naming = naming
        self._known = [*naming.goals, *naming.limited, *naming.known]
        self._free = dict(enumerate(map(simplified, header)))
        #: Those that the user has named, but for parameters.
        self._named = {
            n: self._titled(t) for n, t in naming.columns.items() if n not in space.names
        }
        self._take(self._named.values())
        self.vector = self._take_one(
            "vector", [c for c, t in enumerate(types) if t in (list, dict)]
        )
        #: None for a parameter that has no column, and needs none.
        self.genes = self._take_genes(space) if self.vector is None else []
        self.begins_with_choice = 0 in self.genes and bool(space.choices[self.genes.index(0)])
        self.generation = self._take_one("generation")
        self.is_export = {"fitness", "status", "origin"} <= set(self._free.values())
        self._has_exported_metrics = self.is_export and self._drop_derived()
        self.constraints = self._take(self._matching("systemattrsconstraints.*"))
        self.outcomes = self._take_outcomes()
        self.metrics = self._name_metrics()
        goals = self._take_goals()
        if missing := [name for name in (*goals, *naming.limited) if name not in self.metrics]:
            why = f"the session counts {quoted(missing[0])}, and no column is named so"
            raise Unsettled(why, header, missing)
        #: The columns that a row must have a number in.
        self.counting = {name: self.metrics[name] for name in (*goals, *naming.limited)}
        #: One score, or a cell with both; or train and validation.
        self.scores = [self.metrics.pop(name) for name in goals] if goals in (SINGLE, PAIR) else []
        for column in self.scores:
            _check_direction(header[column], naming.maximize)

    def _titled(self, title: str) -> int:
        found = [c for c, other in enumerate(self.header) if other == title]
        found = found or self._matching(re.escape(simplified(title)))
        if len(found) != 1:
            how_many = "several columns are" if found else "no column is"
            raise NoVector(f"{how_many} named {quoted(title)}", self.header)
        return found[0]

    def _matching(self, pattern: str) -> list[int]:
        return [column for column, name in self._free.items() if re.fullmatch(pattern, name)]

    def _take(self, columns: Iterable[int | None]) -> list[int]:
        return [c for c in columns if c is not None and self._free.pop(c, None) is not None]

    def _take_one(self, role: str, among: Container[int] | None = None) -> int | None:
        """The column that the user named, or the one with the most usual title."""
        if role in self._named:
            return self._named.pop(role)
        for pattern in _USUAL[role]:
            found = self._take(c for c in self._matching(pattern) if among is None or c in among)
            if len(found) > 1:
                rivals = listed_titles(self.header[column] for column in found)
                names = (self._naming.goals or SINGLE) if role in PAIR + SINGLE else [role]
                raise Unsettled(f"any of {rivals} could be the {names[-1]}", self.header, names)
            if found:
                return found[0]
        return None

    def _take_genes(self, space: Space) -> Sequence[int | None]:
        """A column for each, or else none, where one column has the whole vector."""
        titles = [title if c in self._free else "" for c, title in enumerate(self.header)]
        names = self._naming.titles(space.names)
        if genes := gene_columns(titles, space, names):
            self._take(genes)
            return genes
        found = named_columns(titles, names)
        self.vector = self._take_one("vector", self._free.keys() - found)
        if self.vector is not None:
            return []
        if not space.named:
            why = f"the space has {space.size} genes, so it takes w0 to w{space.size - 1} or a list"
            raise NoVector(why, self.header, ["vector"])
        absent = [name for name, column in zip(space.names, found, strict=True) if column is None]
        raise NoVector(f"no column is named {one_line(', '.join(absent), 80)}", self.header, absent)

    def _drop_derived(self) -> bool:
        """Of our own export. Returns whether its metrics have columns of their own."""
        has_feasible = bool(self._matching("feasible"))
        self._take(self._matching(rf"|unnamed\d*|{BOOKKEEPING}"))
        derived = self._matching("train|validation|fitness")
        has_metrics = has_feasible and len(self._free) > len(derived) + 1  # and the status
        return has_metrics and bool(self._take(derived))

    def _take_outcomes(self) -> dict[int, str]:
        metrics = set(map(simplified, self._known)) - {"status"}
        outcomes = {self._named.pop("status"): SUCCESS} if "status" in self._named else {}
        usual = {"status": SUCCESS} if self._has_exported_metrics else _OUTCOMES
        for titles, success in usual.items():
            found = self._take(c for c in self._matching(titles) if self._free[c] not in metrics)
            outcomes |= dict.fromkeys(found, success)
        return outcomes

    def _name_metrics(self) -> dict[str, int]:
        """Each column that may be one, under the session's spelling where it has one."""
        names = {column: metric_name(self.header[column]) for column in self._free}
        wanted = [*SINGLE, *PAIR, *self._known]
        spellings = {simplified(name): name for name in wanted if name not in names.values()}
        metrics = dict(self._named)
        for column, title in names.items():
            name = title if title in wanted else spellings.get(simplified(title), title)
            if name in wanted and name in metrics and name not in self._named:
                raise Unsettled(f"several columns name {quoted(name)}", self.header, [name])
            if name in wanted or not _NO_METRIC.match(self.header[column]):
                metrics.setdefault(name, column)
        longest = limits.METRIC_NAME_CHARACTERS
        return {n: c for n, c in metrics.items() if 0 < len(n) <= longest and n.isprintable()}

    def _take_goals(self) -> tuple[str, ...]:
        """The names in `metrics` of what the rows are to be ranked by."""
        goals = self._naming.goals
        if not set(goals) <= {*SINGLE, *PAIR}:
            if len(goals) == 1:
                self._rename(self._named.get("score"), goals[0])
            return goals
        if "score" in self._named or (goals == SINGLE and "score" in self.metrics):
            return SINGLE
        if self._has_exported_metrics:
            return next((n for n in (PAIR, SINGLE) if self.metrics.keys() >= set(n)), goals)
        if all(name in self.metrics or self._matching(_USUAL[name][0]) for name in PAIR):
            return self._take_pair()
        objectives = [n for n, c in self.metrics.items() if c in self._matching(r"values\D.*")]
        for several in (self._named, objectives):
            if len(several) > 1 and not goals:
                return tuple(several)
        if len(self._matching(r"values\d+")) > 1:
            raise Unsettled(
                "Optuna's objectives have no names; give each one, as in --column loss=values_0, "
                "or for a pair of errors --column train=values_0 --column validation=values_1",
                self.header,
            )
        if "score" not in self.metrics:
            self._rename(self._take_one("score"), "score")
        if "score" not in self.metrics:
            raise Unsettled("no column is known as a score", self.header, goals or SINGLE)
        return SINGLE

    def _take_pair(self) -> tuple[str, ...]:
        found = {name: self._take_one(name) for name in PAIR if name not in self.metrics}
        names = tuple(name for name, column in self.metrics.items() if column in found.values())
        if len(names) == 2 and not _alike(*names):
            return self._naming.goals or names
        for name, column in found.items():
            self._rename(column, name)
        for column in self._matching("fitness"):  # under another train factor
            self._rename(column, None)
        return PAIR

    def _rename(self, column: int | None, name: str | None) -> None:
        self.metrics = {old: c for old, c in self.metrics.items() if c != column}
        if column is not None and name:
            self.metrics[name] = column


def _check_direction(title: str, maximize: bool) -> None:
    higher = title == "mean_test_score" or higher_is_better(metric_name(title))
    if higher is not None and higher != maximize:
        raise BadInput(
            f"{quoted(title)} would be {'minimized' if higher else 'maximized'}; set "
            f"fitness.maximize={str(higher).lower()}, or rename the column if that is meant"
        )


def metric_name(title: str) -> str:
    """Of the metric in a column with this title."""
    if title.removeprefix(TEXT_MARK).startswith(METRIC_PREFIX):
        return title.partition(METRIC_PREFIX)[2]
    name = _PREFIX.sub("", title)
    return (title if looks_numeric(name) else name).strip()


def listed_titles(titles: Iterable[str], most: int = 8) -> str:
    """For a message."""
    shown = [quoted(one_line(title, 40)) for title in titles if title.strip()]
    return ", ".join(shown if len(shown) <= most else [*shown[: most - 3], "…", *shown[-2:]])


def _alike(*names: str) -> bool:
    """A loss and an accuracy are no pair. By first letters, so that acc is accuracy."""
    first, second = ({m[:3] for m in re.findall(_MEASURE, n.lower())} - {"sco"} for n in names)
    return first <= second or second <= first
