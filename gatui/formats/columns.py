"""What each column of a log is for. The keys of a JSON record are its columns too."""

import re
from collections.abc import Container, Sequence

from gatui.errors import BadInput
from gatui.formats.genes import (
    METRIC_PREFIX,
    gene_columns,
    named_columns,
    numbered_columns,
    simplified,
)
from gatui.formats.headers import ColumnTitles
from gatui.formats.outcomes import Check, check_for
from gatui.formats.scores import ScoreColumns, SessionMetrics
from gatui.space import Space
from gatui.text import counted, one_line

# All of these match names that are `simplified`. Where there is a list, the earlier wins.
_VECTOR = [
    r"params|parameters|vectors?|weights?|weightvector|coefficients|coeffs?",
    r"individual|genome|chromosome|genes|solution|config|[xw]",
    "values",
]
GENERATION = r"gen(?:eration)?(?:number|no)?"
_BOOKKEEPING = re.compile(
    r"|unnamed\d*|id|index|no|number|trial|run|step|iter(?:ation)?|rank|origin|seconds|duration"
    r"|repeats|standarderror"
    r"|time(?:stamp)?|date.*|notes?|comments?|(?:user|system)attrs.*"
)
#: A header that has all these is of our own export, with named metrics or limits.
_EXPORTED = {"fitness", "status", "origin", "feasible"}
#: The columns of such an export that its metrics give, or that an import has no use for.
_DERIVED = r"|unnamed\d*|fitness|origin|seconds|train|validation"


class NoVector(BadInput):
    """These names are not those of a log's record at all."""


class ColumnRoles:
    """Which columns hold the vector, the scores, the outcome and the generation."""

    def __init__(
        self,
        header: Sequence[str],
        space: Space,
        session: SessionMetrics,
        nested: Container[int] | None = None,
    ) -> None:
        """`nested` are the columns that may hold a whole vector: any, where it is not given."""
        self._header = header
        titles = ColumnTitles(header)
        self._titles = titles
        self.labels = [one_line(title, 40) for title in header]
        has_params = any(name.startswith("params") for name in titles.free.values())
        self.optuna = has_params and bool(titles.matching("datetimestart|state"))
        self.vector = None if nested is None else titles.take(_VECTOR, nested)
        found = gene_columns(header, space) if self.vector is None else None
        #: None for a parameter that has no column, and needs none.
        self.genes: Sequence[int | None] = found or []
        titles.remove(column for column in self.genes if column is not None)
        if not self.genes and self.vector is None:
            self.vector = titles.take(_VECTOR)
        self.generation = titles.take([GENERATION])
        self.id = titles.take(["id"])
        exported = self._drop_derived()
        self.checks = self._take_checks(session, exported)
        self.scores = ScoreColumns(titles, session, exported=exported)
        if not self.genes and self.vector is None:
            self.genes = self._take_the_rest(space)
        self.scores.check()

    def __str__(self) -> str:
        listed = self._titles.listed
        columns = self.genes if self.vector is None else [self.vector]
        genes = [column for column in columns if column is not None]
        parts = [f"values from {listed(genes)}", str(self.scores)]
        if self.generation is not None:
            parts.append(f"generations from {listed([self.generation])}")
        unused = self._unknown()
        if unused:
            parts.append(f"not using {listed(unused)}")
        return "; ".join(parts)

    def _unknown(self) -> list[int]:
        free = self._titles.free
        return [column for column, name in free.items() if not _BOOKKEEPING.fullmatch(name)]

    def _drop_derived(self) -> bool:
        """Returns whether this is our own export of named metrics."""
        titles = self._titles
        if not _EXPORTED.issubset(titles.free.values()):
            return False
        # The session that takes it has limits of its own.
        titles.remove(titles.matching("feasible|repeats|standarderror|inspace"))
        others = [column for column, name in titles.free.items() if name != "status"]
        if "metrics" in self._header:  # a JSON record, whose metrics have keys of their own
            derived = [c for c in others if not self._header[c].startswith(METRIC_PREFIX)]
        else:
            derived = titles.matching(_DERIVED)
        has_metrics = len(derived) < len(others)
        if has_metrics:
            titles.remove(derived)
        return has_metrics

    def _take_checks(self, session: SessionMetrics, exported: bool) -> dict[int, Check]:
        metrics = set(map(simplified, [*session.counted, *session.seen]))
        checks = {}
        for column, name in self._titles.free.items():
            is_metric = name != "status" and (exported or name in metrics)
            check = None if is_metric else check_for(name)
            if check:
                checks[column] = check
        self._titles.remove(checks)
        return checks

    def _take_the_rest(self, space: Space) -> list[int]:
        """A vector's genes may have any names, if nothing else is left for them to be."""
        rest = self._unknown()
        titles = [self._header[column] for column in rest]
        if space.named:
            found = zip(space.names, named_columns(self._header, space.names), strict=True)
            missing = one_line(", ".join(name for name, column in found if column is None), 80)
            why = f"no column is named {missing}; give each parameter a column with its name"
        elif len(rest) == space.size and not any(re.search(r"\d", title) for title in titles):
            self._titles.remove(rest)
            return rest
        else:
            count = len(numbered_columns(self._header, None) or rest)
            why = (
                f"the space has {space.size} genes, and {counted(count, 'column')} for them; "
                f"name them w0 to w{space.size - 1}, or keep each list in a column 'vector'"
            )
        raise BadInput(why) if self.scores else NoVector(why)
