"""Our exports. Each is written a row at a time, and every float reads back exactly."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import IO, Any

import msgspec
from msgspec import Struct

from gatui.formats.genes import PARAMETER_PREFIX, TEXT_MARK, simplified
from gatui.formats.numbers import PLAIN, is_missing
from gatui.settings import Value

Values = list[Value] | dict[str, Value]


class EvaluationRow(Struct):
    id: int
    values: Values
    #: Both are None for a single score, which is `fitness`.
    train: float | None
    validation: float | None
    fitness: float | None
    #: "ok", or else why not.
    status: str
    origin: str
    generation: int | None
    seconds: float | None
    metrics: dict[str, float]
    #: Its result counts, and is within all limits.
    feasible: bool
    #: How many results its metrics are the means of.
    repeats: int
    #: False after an edit of the space, or for an imported row outside it. It can't be the best.
    in_space: bool


class GenerationRow(Struct):
    """One completed generation."""

    id: int
    parent: int | None
    number: int
    #: Evaluation ids, best first.
    population: list[int]


class ChildTrace(Struct):
    """The first three are None for a child that was not bred."""

    parent_one: Values | None
    parent_two: Values | None
    after_crossover: Values | None
    after_mutation: Values


class GenerationTrace(Struct):
    """A generation's parents, and how each of its children came from them."""

    number: int
    population: list[Values]
    children: list[ChildTrace]


_LATER = ("values", "metrics", "feasible", "repeats", "in_space")
_OWN_COLUMNS = tuple(field for field in EvaluationRow.__struct_fields__ if field not in _LATER)


def write_json(
    out: IO[bytes],
    evaluations: Iterable[EvaluationRow],
    generations: Iterable[GenerationRow],
    submissions: Iterable[Mapping[str, Any]],
    events: Iterable[Mapping[str, Any]],
) -> None:
    _write_tables(out, _tables(evaluations, generations, submissions, events), numbered=False)


def write_tinydb(
    out: IO[bytes],
    evaluations: Iterable[EvaluationRow],
    generations: Iterable[GenerationRow],
    submissions: Iterable[Mapping[str, Any]],
    events: Iterable[Mapping[str, Any]],
) -> None:
    _write_tables(out, _tables(evaluations, generations, submissions, events), numbered=True)


def write_trace(out: IO[bytes], generations: Iterable[GenerationTrace]) -> None:
    _write_tables(out, {"Trace": map(_traced, generations)}, numbered=False)


def write_csv(
    out: IO[bytes], evaluations: Iterable[EvaluationRow], names: Sequence[str], pairs: bool
) -> None:
    """`names` are the genes'. Without `pairs` there is no train or validation column."""
    own = [name for name in _OWN_COLUMNS[1:] if pairs or name not in ("train", "validation")]
    out.write(_line(["id", *_gene_titles(names), *own], "") + b"\n")
    for row in evaluations:
        values = [row.values[n] for n in names] if isinstance(row.values, dict) else row.values
        facts = (getattr(row, name) for name in own)
        out.write(_line([row.id, *values], "None") + b"," + _line(facts, "") + b"\n")


def _tables(*tables: Iterable[object]) -> dict[str, Iterable[object]]:
    return dict(zip(("evaluations", "generations", "submissions", "events"), tables, strict=True))


def _write_tables(out: IO[bytes], tables: dict[str, Iterable[object]], *, numbered: bool) -> None:
    """One object with a row on each line. TinyDB keeps a table's rows under "1", "2" and so on."""
    opening, closing = (b"{", b"}") if numbered else (b"[", b"]")
    for index, (name, rows) in enumerate(tables.items()):
        out.write(b'%b\n"%b": %b' % (b"," if index else b"{", name.encode(), opening))
        for number, row in enumerate(rows, 1):
            key = b'"%d": ' % number if numbered else b""
            out.write((b",\n" if number > 1 else b"\n") + key + _ascii_json(row))
        out.write(b"\n" + closing)
    out.write(b"\n}\n")


def _ascii_json(row: object) -> bytes:
    """ASCII, since TinyDB and a plain open() read in the locale's encoding."""
    encoded = msgspec.json.encode(row)
    return encoded if encoded.isascii() else json.dumps(json.loads(encoded)).encode()


def _traced(generation: GenerationTrace) -> dict[str, object]:
    return {
        "Generation": generation.number,
        "Population": generation.population,
        "Details": [
            {
                "Child Number": number,
                "Parent One": child.parent_one,
                "Parent Two": child.parent_two,
                "After Crossover": child.after_crossover,
                "After Mutation": child.after_mutation,
            }
            for number, child in enumerate(generation.children, 1)
        ],
    }


def _gene_titles(names: Sequence[str]) -> list[str]:
    # Beside a parameter params_x, a column for x must not be taken for it or it for x.
    prefix_all = any(simplified(name).startswith(simplified(PARAMETER_PREFIX)) for name in names)
    return [
        PARAMETER_PREFIX + name
        if prefix_all or simplified(name) in _OWN_COLUMNS or not _stays_text(name)
        else name
        for name in names
    ]


def _line(cells: Iterable[Value], none: str) -> bytes:
    texts = []
    for cell in cells:
        if cell is None:
            texts.append(none)
        elif isinstance(cell, str):
            texts.append(_text_cell(cell))
        else:
            texts.append(str(cell))
    return ",".join(texts).encode(errors="backslashreplace")


def _stays_text(text: str) -> bool:
    """Whether a spreadsheet, pandas and we all read the cell as just this text."""
    return text[:1].isalpha() and PLAIN.meaning(text) == text and not is_missing(text)


@lru_cache(maxsize=4096)
def _text_cell(text: str) -> str:
    cell = text if _stays_text(text) else TEXT_MARK + text
    # Some locales split at semicolons, which would start a new cell in mid-text.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', cell) else cell
