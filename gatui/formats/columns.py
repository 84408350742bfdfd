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
_VECTOR = [r"params|parameters|config|vectors?|weights?|weightvector|individual|[xw]", "values"]
_MEASURE = r"error|err|loss|score|cost|r?mse|mae|accuracy|acc|auc|f1|r2|reward|result"
_QUALIFIER = rf"(?:values?|metrics|mean|final|best|set|(?:{_MEASURE})(?:e?s)?){{0,3}}"
_USUAL = {
    "train": [rf"{_QUALIFIER}(?:train|training|tr){_QUALIFIER}"],
    "validation": [rf"{_QUALIFIER}(?:validation|valid|val){_QUALIFIER}"],
    "score": [r"(?:fitness|score|objective)(?:s|value|score)?|values?|meantestscore", r"value.+"],
}
_ANY_MEASURE = (
    rf"(?:metrics|mean|test|cv|final|best){{0,2}}(?:{_MEASURE})(?:e?s)?|{_USUAL['validation'][0]}"
)
#: What a status says of a row that has succeeded.
SUCCESS = re.compile(
    r"(?:|none|ok|completed?|success(?:ful)?|succeeded|done|finished|terminated|true|yes)\.?"
)
#: By the titles of the columns that tell the outcome: what they hold if a row has succeeded.
_OUTCOMES = {
    r"(?:exit|return)(?:code|status)|(?:is)?(?:failed|crashed|pruned)": re.compile(
        r"|none|false|no|0(?:\.0)?"
    ),
    r".*status|(?:trial|run|job|task)?state": SUCCESS,
    r"(?:is)?(?:ok|success|succeeded|completed|feasible)": re.compile(
        r"(?!(?:false|no|0|0\.0)$).*"
    ),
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
        self,
        header: Sequence[str],
        space: Space,
        naming: Naming,
        nested: Container[int] | None = None,
    ) -> None:
        """`nested` are the columns that may hold a whole vector: any, where it is not given."""
        self.header = header
        self._naming = naming
        self._known = [*naming.goals, *naming.limited, *naming.known]
        self._free = dict(enumerate(map(simplified, header)))
        #: Those that the user has named, but for parameters.
        self._named = {n: self._titled(n) for n in naming.columns if n not in space.names}
        self._take(self._named.values())
        self.vector = self._named.pop("vector", None)
        #: None for a parameter that has no column, and needs none.
        self.genes = self._take_vector(space, nested)
        self.generation = self._named.pop("generation", None)
        if self.generation is None:
            self.generation = self._take_one([GENERATION], "generation")
        self.is_export = {"fitness", "status", "origin"} <= set(self._free.values())
        self._has_exported_metrics = self.is_export and self._drop_derived()
        self.constraints = self._take(self._matching("systemattrsconstraints.*"))
        self.outcomes = self._take_outcomes()
        self.metrics = self._name_metrics()
        #: One score, or a cell with both; or train and validation.
        self.scores: list[int] = []
        #: The metrics that a row must have.
        self.required = [*self._take_goals(), *naming.limited]
        self._require(self.required)

    def _titled(self, name: str) -> int:
        title = self._naming.columns[name]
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

    def _take_one(
        self, patterns: Iterable[str], name: str, among: Container[int] | None = None
    ) -> int | None:
        """The free column that matches the earliest pattern. Two that match are an error."""
        for pattern in patterns:
            found = [c for c in self._matching(pattern) if among is None or c in among]
            if len(found) > 1:
                rivals = listed_titles(self.header[column] for column in found)
                names = (self._naming.goals or SINGLE) if name in _USUAL else [name]
                raise Unsettled(f"any of {rivals} could be the {names[-1]}", self.header, names)
            if found:
                return self._take(found)[0]
        return None

    def _take_vector(self, space: Space, nested: Container[int] | None) -> Sequence[int | None]:
        if self.vector is None and nested:
            self.vector = self._take_one(_VECTOR, "vector", nested)
        if self.vector is not None:
            return []
        titles = [title if c in self._free else "" for c, title in enumerate(self.header)]
        names = [self._naming.columns.get(name, name) for name in space.names]
        genes = gene_columns(titles, space, names)
        if genes:
            self._take(genes)
            return genes
        found = named_columns(titles, names)
        self.vector = self._take_one(_VECTOR, "vector", self._free.keys() - found)
        if self.vector is not None:
            return []
        if not space.named:
            why = f"the space has {space.size} genes, so it takes w0 to w{space.size - 1} or a list"
            raise NoVector(why, self.header, ["vector"])
        missing = [name for name, column in zip(space.names, found, strict=True) if column is None]
        raise NoVector(
            f"no column is named {one_line(', '.join(missing), 80)}", self.header, missing
        )

    def _drop_derived(self) -> bool:
        """Of our own export. Returns whether its metrics have columns of their own."""
        has_feasible = bool(self._matching("feasible"))
        self._take(self._matching(rf"|unnamed\d*|{BOOKKEEPING}"))
        derived = self._matching("train|validation|fitness")
        has_metrics = has_feasible and len(self._free) > len(derived) + 1  # and the status
        if has_metrics:
            self._take(derived)
        return has_metrics

    def _take_outcomes(self) -> dict[int, re.Pattern[str]]:
        metrics = set(map(simplified, self._known)) - {"status"}
        outcomes: dict[int, re.Pattern[str]] = {}
        for titles, success in _OUTCOMES.items():
            found = self._matching(titles)
            if self._has_exported_metrics:
                found = [column for column in found if self._free[column] == "status"]
            found = self._take(column for column in found if self._free[column] not in metrics)
            outcomes |= dict.fromkeys(found, success)
        if "status" in self._named:
            outcomes[self._named.pop("status")] = SUCCESS
        return outcomes

    def _name_metrics(self) -> dict[str, int]:
        """Each column that may be one, under the session's spelling where it has one."""
        names = {c: metric_name(self.header[c]) for c in self._free}
        names |= {column: name for column, name in self._free.items() if name in _USUAL}
        metrics = dict(self._named)
        for name in (*self._known, *(name for name in _USUAL if name in names.values())):
            alike = [c for c in names if simplified(names[c]) == simplified(name)]
            found = [column for column in alike if names[column] == name]
            found = found or [c for c in alike if names[c] not in self._known]
            if len(found) > 1 and name not in metrics:
                raise Unsettled(f"{len(found)} columns name {quoted(name)}", self.header, [name])
            if found and name not in metrics:
                metrics[name] = found[0]
                del names[found[0]]
        for column, name in names.items():
            if self._has_exported_metrics or not _NO_METRIC.match(self.header[column]):
                metrics.setdefault(name, column)
        longest = limits.METRIC_NAME_CHARACTERS
        return {n: c for n, c in metrics.items() if 0 < len(n) <= longest and n.isprintable()}

    def _take_goals(self) -> Sequence[str]:
        """Fills in `scores`, or else returns the names of the metrics that stand for them."""
        goals = self._naming.goals
        if not set(goals) <= {*SINGLE, *PAIR}:
            if len(goals) == 1 and "score" in self._named:
                self.metrics[goals[0]] = self.metrics.pop("score")
            elif len(goals) == 1 and goals[0] not in self.metrics:
                self._rename(self._take_one(_USUAL["score"][:1], goals[0]), goals[0])
            return goals
        if "score" in self._named or (goals == SINGLE and "score" in self.metrics):
            return self._take_scores(SINGLE)
        if self._has_exported_metrics:
            bare = [names for names in (PAIR, SINGLE) if self.metrics.keys() >= set(names)]
            return self._take_scores(bare[0]) if bare else goals
        if all(name in self.metrics or self._matching(_USUAL[name][0]) for name in PAIR):
            return self._take_pair()
        objectives = [n for n, c in self.metrics.items() if c in self._matching(r"values\D.*")]
        for several in (list(self._named), objectives):
            if len(several) > 1 and not goals:
                return several
        return self._take_score()

    def _take_score(self) -> Sequence[str]:
        unnamed = self._matching(r"values\d+")
        if len(unnamed) > 1:
            raise Unsettled(
                "Optuna's objectives have no names; give each one, as in --column loss=values_0, "
                "or for a pair of errors --column train=values_0 --column validation=values_1",
                self.header,
            )
        if "score" not in self.metrics:
            self._rename(self._take_one([*_USUAL["score"], _ANY_MEASURE], "score"), "score")
        if "score" not in self.metrics:
            wanted = self._naming.goals or SINGLE
            raise Unsettled("no column is known as a score", self.header, wanted)
        return self._take_scores(SINGLE)

    def _take_pair(self) -> Sequence[str]:
        found = {n: self._take_one(_USUAL[n], n) for n in PAIR if n not in self.metrics}
        names = [name for name, column in self.metrics.items() if column in found.values()]
        if len(names) == 2 and not _alike(*names):
            return self._naming.goals or names
        for name, column in found.items():
            self._rename(column, name)
        self._rename(self._take_one(["fitness"], "score"), None)  # under another train factor
        return self._take_scores(PAIR)

    def _take_scores(self, names: Sequence[str]) -> Sequence[str]:
        self._require(names)
        self.scores = [self.metrics[name] for name in names]
        for column in self.scores:
            title = self.header[column]
            higher = title == "mean_test_score" or higher_is_better(metric_name(title))
            if higher is not None and higher != self._naming.maximize:
                raise BadInput(
                    f"{quoted(title)} would be {'minimized' if higher else 'maximized'}; set "
                    f"fitness.maximize={str(higher).lower()}, or rename the column if that is meant"
                )
        return ()

    def _rename(self, column: int | None, name: str | None) -> None:
        self.metrics = {old: c for old, c in self.metrics.items() if c != column}
        if column is not None and name:
            self.metrics[name] = column

    def _require(self, names: Sequence[str]) -> None:
        missing = [name for name in names if name not in self.metrics]
        if missing:
            why = f"the session counts {quoted(missing[0])}, and no column is named so"
            raise Unsettled(why, self.header, missing)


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
