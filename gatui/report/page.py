"""Gathers what the page shows, and fills in its template."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import BinaryIO

import jinja2
import numpy as np

from gatui import text
from gatui.analysis import series
from gatui.report import figures, scatter, tables, wording
from gatui.report.convergence import convergence_figures
from gatui.report.iterations import iterations, mutated
from gatui.report.learning import learning_figures, stops
from gatui.report.privacy import redactor
from gatui.session.history import History
from gatui.settings import Inactive, Value
from gatui.settings.catalog import catalog, value_of
from gatui.settings.changes import as_text
from gatui.settings.param_rules import condition_in_words
from gatui.settings.schema import KINDS

#: The most rows of each table.
_EVENTS = 200
_SUBMISSIONS = 20
_STOPS = 10
_FRONT = 12
_BEST = 10
#: Fewer vectors are listed where they would hold more values than this.
_VALUES = 600
_OBJECTIVE = (*KINDS, "workers", "timeout", "noisy")
_TABLES = ("fitness.", "budget.", "search.")


def write_report(history: History, name: str, out: BinaryIO) -> None:
    status = history.status()
    state = history.state
    front = series.pareto_front(state)
    spaced = np.linspace(0, len(front) - 1, min(_FRONT, len(front))).round().astype(int)
    limits = tables.limit_rows(history)
    best = state.ranking.top(int(np.clip(_VALUES // state.space.size, 1, _BEST)))
    if status.recommended and status.recommended.id not in best:
        best.append(status.recommended.id)
    template = _templates(history).get_template("page.html")
    page = template.render(
        name=name,
        status=status,
        written=time.time(),
        settings=list(_settings(history)),
        convergence=convergence_figures(history),
        learning=learning_figures(history),
        stops=stops(history, _STOPS),
        marks=series.MARKS,
        tradeoffs=scatter.front_figures(history) if front else [],
        limits=limits,
        limit_figures=scatter.limit_figures(history) if limits else [],
        feasible=int(np.count_nonzero(state.ranking.feasible_mask)),
        front=[front[place] for place in spaced],
        front_size=len(front),
        events=state.control.events[-_EVENTS:],
        submissions=state.control.submissions[-_SUBMISSIONS:],
        best=best,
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
        "with_error": text.with_error,
        "duration": text.duration,
        "counted": text.counted,
        "line": lambda words, width=200: text.one_line(redacted(words), width),
        "commas": "{:,}".format,
        "moment": lambda at: datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M"),
        "brief": _brief,
        "exact": lambda values: json.dumps(values, ensure_ascii=False),
        "condition": condition_in_words,
        "mutated": mutated,
        "described": wording.described,
        "measures": partial(tables.measures, history),
    }
    templates.globals.update(
        state=history.state,
        criteria=history.state.criteria,
        space=history.state.space,
        evaluation=history.evaluation,
        width=figures.WIDTH,
        height=figures.HEIGHT,
    )
    return templates


def _settings(history: History) -> Iterator[tuple[str, str, str | None]]:
    """Those in use: the key, its value, and its first value where that was another."""
    control = history.state.control
    for key in catalog():
        if not key.startswith(_TABLES) and key.removeprefix("objective.") not in _OBJECTIVE:
            continue
        now = value_of(control.settings, key)
        first = value_of(control.header.settings, key)
        is_off = now is None or now is False or now == {}
        if now != first:
            yield key, _setting(now), _setting(first)
        elif not is_off and not history.why_unused(key):
            yield key, _setting(now), None


def _setting(value: object) -> str:
    return f"{value:,.9g}" if isinstance(value, float) else as_text(value)


def _brief(value: Value) -> str:
    if isinstance(value, Inactive):
        return ""
    return f"{value:.4g}".replace("e-0", "e-") if isinstance(value, float) else as_text(value)
