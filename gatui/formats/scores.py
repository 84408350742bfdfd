"""Which columns of a log hold its results: one score, a pair of errors, or named metrics."""

import re
from dataclasses import dataclass
from functools import cached_property

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.genes import METRIC_PREFIX, TEXT_MARK, simplified
from gatui.formats.headers import ColumnTitles
from gatui.formats.numbers import looks_numeric, quoted
from gatui.metrics import PAIR, SINGLE, higher_is_better

# All of these match names that are `simplified`. Where there is a list, the earlier wins.
_MEASURE = r"error|err|loss|score|cost|r?mse|mae|accuracy|acc|auc|f1|r2"
_METRIC = rf"(?:{_MEASURE})(?:e?s)?"
_QUALIFIER = rf"(?:values?|mean|final|set|{_METRIC}){{0,3}}"
_TRAIN = ["train", rf"{_QUALIFIER}(?:train|training|tr){_QUALIFIER}"]
_VALIDATION = ["validation", rf"{_QUALIFIER}(?:validation|valid|val){_QUALIFIER}"]
_ANY_SCORE = r"(?:fitness|score|objective)(?:s|value|score)?|values?"
_OTHER_SCORE = rf"(?:mean|test|cv|final){{0,2}}{_METRIC}|results?|reward|target|y|fx?"
#: Before a metric's name: in our exports, in Optuna's tables and in MLflow's.
_PREFIX = re.compile(r"^\s*(?:metrics[_.]|values?[_ ]|user_attrs_)", re.IGNORECASE)
_OBJECTIVE = re.compile(r"\s*values?[_ ]", re.IGNORECASE)  # Optuna's values_0 or value_accuracy


@dataclass(frozen=True)
class SessionMetrics:
    """What the session that takes a log knows of its own results."""

    #: The metrics with a goal or a limit, and all that its objective has given.
    counted: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()
    #: Whether a higher score, or a higher pair, is better.
    maximize: bool = False

    @cached_property
    def are_named(self) -> bool:
        return not set(self.counted) <= {*SINGLE, *PAIR}


class ScoreColumns:
    """Takes `metrics`, or else `pair`, or else `score`. It is false where it finds none."""

    def __init__(self, titles: ColumnTitles, session: SessionMetrics, *, exported: bool) -> None:
        """In a log that we `exported` with named metrics, every free column is one."""
        self._titles = titles
        self._session = session
        self.metrics: dict[str, int] = {}
        self.pair: list[int] = []
        #: One score, or a cell with both. Beside a pair, it counts only where that is empty.
        self.score: int | None = None
        if session.are_named or exported:
            self._take_metrics(exported)
        else:
            self._take_unnamed()
        #: A row needs a finite value of each. A lone metric would be ranked without a goal.
        self.required = session.counted or (() if exported else tuple(self.metrics))

    def __bool__(self) -> bool:
        return bool(self.metrics or self.pair) or self.score is not None

    def __str__(self) -> str:
        listed = self._titles.listed
        if self.metrics:
            return f"metrics from {listed(self.metrics.values())}"
        if self.pair:
            return f"train from {listed(self.pair[:1])}; validation from {listed(self.pair[1:])}"
        better = "higher" if self._session.maximize else "lower"
        return f"scores from {listed(self._bare())} ({better} is better)"

    def check(self) -> None:
        """Refuses a log that the session could not rank, or would rank wrongly."""
        titles = self._titles
        everything = titles.listed(range(len(titles.header)))
        missing = [name for name in self._session.counted if name not in self.metrics]
        if missing and (self.metrics or self._session.are_named):
            raise BadInput(
                f"the session counts the metric {quoted(missing[0])}, and none of {everything} "
                "is named so; give its column that name"
            )
        if not self:
            raise BadInput(
                f"none of {everything} is known as a score; name it 'score', name two 'train' "
                "and 'validation', or name the metrics that count in [fitness.metrics]"
            )
        if len(self.metrics) > limits.METRICS:
            raise BadInput(f"there are more than {limits.METRICS} metrics; remove some")
        sole_metric = len(self.metrics) == 1 and not self._session.counted
        for column in self.metrics.values() if sole_metric else self._bare():
            self._check_direction(column)

    def _bare(self) -> list[int]:
        return self.pair or ([] if self.score is None else [self.score])

    def _check_direction(self, column: int) -> None:
        higher = higher_is_better(self._name_of(column))
        if higher is None or higher == self._session.maximize:
            return
        ranking = "minimized" if higher else "maximized"
        raise BadInput(
            f"{self._titles.listed([column])} would be {ranking}; set "
            f"fitness.maximize={str(higher).lower()}, or rename the column if that is meant"
        )

    def _name_of(self, column: int) -> str:
        return metric_name(self._titles.header[column])

    def _objectives(self) -> list[int]:
        return [c for c in self._titles.free if _OBJECTIVE.match(self._titles.header[c])]

    def _take_metrics(self, exported: bool) -> None:
        """The session's own, and beside them whatever else is plainly a metric."""
        titles = self._titles
        counted = self._session.counted
        for name in dict.fromkeys([*counted, *self._session.seen]):
            self._take_metric(name)
        if len(counted) == 1 and counted[0] not in self.metrics and not exported:
            column = titles.take([_ANY_SCORE])
            if column is not None:
                self.metrics[counted[0]] = column
        if exported:
            self._keep(list(titles.free))
        else:
            known = titles.matching("|".join([*_TRAIN, *_VALIDATION, _METRIC]))
            self._keep(sorted({*known, *self._objectives()}))
        self.metrics = dict(sorted(self.metrics.items(), key=lambda metric: metric[1]))

    def _take_metric(self, name: str) -> None:
        """The closest spelling wins."""
        free = self._titles.free
        header = self._titles.header
        for found in (
            [column for column in free if header[column] == METRIC_PREFIX + name],
            [column for column in free if header[column] == name],
            [column for column in free if self._name_of(column) == name],
            [column for column in free if simplified(self._name_of(column)) == simplified(name)],
        ):
            if len(found) > 1:
                raise BadInput(f"{self._titles.listed(found)} all name {quoted(name)}; keep one")
            if found:
                self._titles.remove(found)
                self.metrics[name] = found[0]
                return

    def _keep(self, columns: list[int]) -> None:
        for column in columns:
            name = self._name_of(column)
            is_valid = 0 < len(name) <= limits.METRIC_NAME_CHARACTERS and name.isprintable()
            if is_valid and name not in self.metrics:
                self._titles.remove([column])
                self.metrics[name] = column

    def _take_unnamed(self) -> None:
        titles = self._titles
        objectives = self._objectives()
        train = titles.find(_TRAIN)
        validation = titles.find(_VALIDATION)
        if len(objectives) > 2:
            self._keep(objectives)
        elif train is not None and validation is not None:
            self._take_two(train, validation, _alike(titles.free[train], titles.free[validation]))
        elif len(objectives) == 2:
            unnamed = all(re.fullmatch(r"values\d", titles.free[c]) for c in objectives)
            if unnamed:
                objectives.sort(key=titles.free.__getitem__)
            self._take_two(objectives[0], objectives[1], unnamed)
        elif train is not None and objectives != [train]:
            raise BadInput(
                f"{titles.listed([train])} has no 'validation' beside it; "
                "name that column so, or name this one 'score' if it is the only score"
            )
        else:
            patterns = ["|".join([_ANY_SCORE, *_VALIDATION]), _OTHER_SCORE]
            self.score = titles.take([".*"], objectives) if objectives else titles.take(patterns)

    def _take_two(self, first: int, second: int, is_pair: bool) -> None:
        if not is_pair:
            self._keep([first, second])
            return
        self.pair = [first, second]
        self._titles.remove(self.pair)
        self.score = self._titles.take(["fitness"])


def metric_name(title: str) -> str:
    """Of the metric in a column with this title."""
    if title.removeprefix(TEXT_MARK).startswith(METRIC_PREFIX):
        return title.partition(METRIC_PREFIX)[2]
    name = _PREFIX.sub("", title)
    return (title if looks_numeric(name) else name).strip()


def _alike(train: str, validation: str) -> bool:
    """Whether two names can be of one measure. A loss and an accuracy are no pair."""
    first = _measures(train)
    second = _measures(validation)
    return first <= second or second <= first


def _measures(name: str) -> set[str]:
    """By their first letters, so that acc is accuracy. A score may be any measure."""
    return {word[:3] for word in re.findall(_MEASURE, name) if word != "score"}
