"""The one reader of vectors, typed or in a file."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.files import read_bytes, read_text
from gatui.formats.genes import GeneReader, gene_columns, numbered_columns, simplified
from gatui.formats.grids import Found, read_bare, read_headed
from gatui.formats.literals import LineError, Parser, Word, located, parse_cell
from gatui.formats.numbers import PLAIN, NumberFormat, quoted
from gatui.formats.titles import is_bracketed, without_titles
from gatui.settings import SpaceTable, Value
from gatui.space import Space
from gatui.text import one_line, plain

Vector = list[Value]

#: The keys under which an object keeps its vector, or its list of them. The first one wins.
_HOLDERS = ("values", "vector", "params", "best", "evaluations", "vectors", "population", "storage")
_PATH = re.compile(
    r"[^\[({=,;:\n]*[/\\].*|[^\[({=,;\n]*\.[A-Za-z][A-Za-z\d]*|(?:~|[^\W\d])[\w.-]*|[.~]+"
)


def read_vectors(
    given: str, space: Space | None = None, folder: Path | None = None
) -> list[Vector]:
    """The vectors in `given`, which is either typed text or a path relative to `folder`."""
    typed = given.strip()
    if not typed or "\n" in typed or not isinstance(PLAIN.meaning(typed.replace(",", "")), str):
        return parse_vectors(given, space)
    # Unlike pathlib's, these take an unknown ~user and a text too long for a name.
    path = (folder or Path()) / os.path.expanduser(typed)  # noqa: PTH111
    if not os.path.lexists(path):
        if not _PATH.fullmatch(typed[:4096]):
            return parse_vectors(given, space)
        if space and any(space.unordered):  # a choice may look like a file's name
            try:
                return parse_vectors(given, space)
            except BadInput:
                pass
    if path.suffix.lower() == ".npy":
        return _read_npy(path, space)
    return parse_vectors(read_text(path, limits.VECTOR_FILE_BYTES), space, str(path))


def parse_vectors(
    text: str, space: Space | None = None, source: str = "the vector"
) -> list[Vector]:
    """At least one vector, each as a list that `space.checked` has passed."""
    source = one_line(source)
    if len(text) > limits.VECTOR_FILE_BYTES:
        raise BadInput(f"{source} is longer than {limits.VECTOR_FILE_BYTES >> 20} MiB; split it")
    try:
        found, number_format = _find(text.lstrip("\ufeff"), space)
        return _vectors(found, space, number_format)
    except BadInput as error:
        why = str(error) if "\n" in text.strip() else str(error).removeprefix("line 1: ")
        raise located(BadInput(why), source) from None


def _read_npy(path: Path, space: Space | None) -> list[Vector]:
    name = one_line(str(path))
    file = io.BytesIO(read_bytes(path, limits.VECTOR_FILE_BYTES))
    try:
        array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, TokenError, MemoryError, OverflowError):
        array = None
    if array is None or array.dtype.kind not in "fiu" or array.ndim > 2 or not array.size:
        raise BadInput(
            f"{name} is not a vector or a matrix of numbers; "
            "save it with np.save(path, np.asarray(vector, float))"
        )
    try:
        return _vectors([(0, np.atleast_1d(array).astype(float).tolist())], space, PLAIN)
    except BadInput as error:
        raise located(error, name) from None


def _find(text: str, space: Space | None) -> tuple[Found, NumberFormat]:
    if "\x1b" in text:  # copied from a terminal
        text = "\n".join(map(plain, text.splitlines()))
    if headed := read_headed(text, space):
        return headed
    text, first = without_titles(text, space)
    if not is_bracketed(first):
        return read_bare(text, space)
    found: Found = []
    named: dict[str, Any] = {}
    last_line = 0
    list_names = space.names if space and space.has_lists else ()
    for line, name, value in Parser(text, list_names).items():
        if isinstance(value, str) and name is None and not isinstance(value, Word):
            value = parse_cell(value)
        if name is None and not isinstance(value, list | dict):
            raise LineError(
                line,
                f"{quoted(value)} is outside the vector; remove it, or put # before it. "
                "Write decimals with a point",
            )
        if name is None:
            found.append((line, value))
            continue
        if name in named and line == last_line:
            raise LineError(line, f"{quoted(name)} is given twice; keep one")
        if name in named or not named:
            named = {}
            found.append((line, named))
        named[name] = value
        last_line = line
    return found, PLAIN


def _vectors(found: Found, space: Space | None, number_format: NumberFormat) -> list[Vector]:
    genes = GeneReader(space, number_format) if space else None
    flat = [(line, vector) for line, value in found for vector in _flattened(value, space)]
    if not flat:
        raise BadInput("there are no values; write them like [0.1, 2, 3e-4] or lr=0.01 depth=4")
    if len(flat) > limits.POPULATION:
        raise BadInput(f"there are more than {limits.POPULATION:,} vectors; give fewer")
    vectors: list[Vector] = []
    for number, (line, given) in enumerate(flat, 1):
        try:
            vectors.append((genes or GeneReader(_space_for(given), number_format)).checked(given))
        except BadInput as error:
            where = getattr(error, "line", None) or line
            why = f"vector {number}: {error}" if len(flat) > 1 else error
            raise LineError(where, why) from None
    return vectors


def _flattened(value: Any, space: Space | None) -> Iterator[Any]:
    """Each vector in nested lists and objects."""
    if space and space.has_lists and GeneReader(space).is_one_vector(value):
        yield value
    elif isinstance(value, dict):
        members = {simplified(name): member for name, member in value.items()}
        nested = [member for member in members.values() if isinstance(member, list | dict)]
        held = [members[key] for key in _HOLDERS if isinstance(members.get(key), list | dict)]
        if held:
            yield from _flattened(held[0], space)
        elif nested and len(nested) == len(value):
            for member in nested:
                yield from _flattened(member, space)
        elif len(nested) == 1 and not (space and gene_columns(list(value), space)):
            yield from _flattened(nested[0], space)
        else:
            yield value
    elif value and all(isinstance(member, list | dict) for member in value):
        is_column = all(
            isinstance(m, list) and len(m) == 1 and not isinstance(m[0], list | dict) for m in value
        )
        if is_column and not (space and space.size == 1):
            yield [member[0] for member in value]
        else:
            for member in value:
                yield from _flattened(member, space)
    else:
        yield value


def _space_for(given: Any) -> Space:
    """Where the config has no space, the start vector gives its size."""
    if isinstance(given, dict) and not numbered_columns(list(given), len(given)):
        raise BadInput("named values need their parameters, in [space.params]")
    if not 0 < len(given) <= limits.GENES:
        raise BadInput(f"the vector has {len(given):,} values; give 1 to {limits.GENES:,}")
    return Space(SpaceTable(size=len(given), low=-limits.BOUND, high=limits.BOUND))
