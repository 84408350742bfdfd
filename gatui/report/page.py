"""Gathers what the page shows, and fills in its template."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import BinaryIO

import jinja2
import numpy as np

from gatui import text
from gatui.analysis import series
from gatui.decisions.edits import why_unused
from gatui.report import charts
from gatui.report.iterations import iterations, mutated
from gatui.report.privacy import redactor
from gatui.session.history import History
from gatui.settings import Value
from gatui.settings.catalog import catalog, value_of
from gatui.settings.changes import as_text
from gatui.settings.rules import KINDS
from gatui.state import State

#: The most rows of each table.
_EVENTS, _SUBMISSIONS, _FRONT, _BEST = 200, 20, 12, 10
#: Fewer vectors are listed where they would hold more values than this.
_VALUES = 600
_OBJECTIVE = (*KINDS, "workers", "timeout")
_TABLES = ("fitness.", "budget.", "search.")


def write_report(history: History, name: str, out: BinaryIO) -> None:
    status, state = history.status(), history.state
    front = series.pareto_front(state)
    spaced = np.linspace(0, len(front) - 1, min(_FRONT, len(front))).round().astype(int)
    template = _templates(history).get_template("page.html")
    page = template.render(
        name=name,
        status=status,
        written=time.time(),
        settings=list(_settings(state)),
        charts=charts.convergence_charts(state),
        marks=series.MARKS,
        tradeoff=charts.tradeoff_chart(state, front) if front else None,
        front=[front[place] for place in spaced],
        front_size=len(front),
        events=state.course.events[-_EVENTS:],
        submissions=state.course.submissions[-_SUBMISSIONS:],
        best=state.evaluations.top(int(np.clip(_VALUES // state.space.size, 1, _BEST))),
        spreads=series.gene_spread(state, state.population),
        iterations=iterations(history),
    )
    out.write(page.encode())


def _templates(history: History) -> jinja2.Environment:
    redacted = redactor(history.state.settings)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("gatui.report"),
        autoescape=True,
        # Every text that is printed passes here. What macros return is markup, and not a plain str.
        finalize=lambda value: redacted(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": text.number,
        "counted": text.counted,
        "line": lambda words, width=200: text.one_line(redacted(words), width),
        "commas": "{:,}".format,
        "moment": lambda at: datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M"),
        "brief": _brief,
        "exact": lambda values: json.dumps(values, ensure_ascii=False),
        "mutated": mutated,
    }
    templates.globals.update(
        state=history.state,
        space=history.state.space,
        evaluation=history.evaluation,
        width=charts.WIDTH,
        height=charts.HEIGHT,
    )
    return templates


def _settings(state: State) -> Iterator[tuple[str, str, str | None]]:
    """Those in use: the key, its value, and its first value where that was another."""
    for key in catalog():
        if key.startswith(_TABLES) or key.removeprefix("objective.") in _OBJECTIVE:
            now, first = (value_of(s, key) for s in (state.settings, state.course.header.settings))
            off = now is None or now is False or now == {}
            if now != first or not (off or why_unused(state.settings, state.pairs, key)):
                yield key, _setting(now), None if now == first else _setting(first)


def _setting(value: object) -> str:
    return f"{value:,.9g}" if isinstance(value, float) else as_text(value)


def _brief(value: Value) -> str:
    return f"{value:.4g}".replace("e-0", "e-") if isinstance(value, float) else as_text(value)
