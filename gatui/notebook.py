"""Short forms of a result, for a notebook's cells."""

import reprlib
from collections.abc import Mapping, Sequence
from itertools import islice

from gatui.text import one_line

#: Of a table's rows, and of the values in a repr.
_MOST = 12
_CELL_CHARACTERS = 200
_LEFT = 'style="text-align: left"'


def brief_values(values: Sequence[object] | Mapping[str, object]) -> str:
    """As Python writes them, but only the first few."""
    if not isinstance(values, Mapping):
        words = [reprlib.repr(value) for value in values[:_MOST]]
        return f"[{_joined(words, len(values))}]"
    pairs = islice(values.items(), _MOST)
    words = [f"{reprlib.repr(name)}: {reprlib.repr(value)}" for name, value in pairs]
    return f"{{{_joined(words, len(values))}}}"


def _joined(words: list[str], count: int) -> str:
    return ", ".join([*words, "..."] if count > len(words) else words)


def tables_html(tables: Mapping[str, Mapping[str, str]]) -> str:
    """Tables side by side, by their titles. All text stays text, even between dollar signs."""
    shown = "".join(_table(title, rows) for title, rows in tables.items() if rows)
    style = "display: flex; flex-wrap: wrap; align-items: flex-start; gap: 0 2em"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{shown}</div>'


def _table(title: str, rows: Mapping[str, str]) -> str:
    cells = list(islice(rows.items(), _MOST))
    if len(rows) > _MOST:
        cells.append((f"and {len(rows) - _MOST:,} more", ""))
    body = "".join(
        f"<tr><td {_LEFT}>{_text(label)}</td><td {_LEFT}>{_text(value)}</td></tr>"
        for label, value in cells
    )
    head = f'<tr><th colspan="2" {_LEFT}>{_text(title)}</th></tr>'
    return f'<table style="margin: 0"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _text(text: str) -> str:
    from html import escape  # slow to load

    return escape(one_line(text, _CELL_CHARACTERS))
