"""Lists and objects as JSON, Python and NumPy print them. Nothing is evaluated."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple, Self

from gatui import limits
from gatui.errors import BadInput
from gatui.formats.numbers import quoted, tidy
from gatui.text import one_line


class Word(str):
    """Unquoted text, whose meaning depends on the gene that it is for."""

    __slots__ = ("line",)
    line: int

    def at(self, line: int) -> Self:
        self.line = line
        return self


class Labelled(NamedTuple):
    """A `name=value` or `name: value` outside any brackets."""

    name: str
    value: Any


class LineError(BadInput):
    """Bad input at a line, or at 0 in something that has no lines."""

    def __init__(self, line: int, why: object) -> None:
        super().__init__(f"line {line}: {why}" if line else str(why))
        self.why = why


def located(error: BadInput, source: str) -> BadInput:
    """The error, with the name of the file before its line."""
    joint = ", " if str(error).startswith("line ") else ": "
    return BadInput(f"{one_line(source)}{joint}{one_line(str(error), 5_000)}")


_GAP = r"(?:[\s\ufeff]++|(?:\#|(?<![^\s,\]}])//|```)[^\n]*+|/\*(?s:.*?)(?:\*/|\Z))*+"
_WORD = r"""[^\s,;:=()\[\]{}"\#]++"""
_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|“[^“”\n]*+”|‘[^‘’\n]*+’)"""
_OPENING = r"(?:[\w.]*+\(\s*+\[|[\[(])"
_TOKEN = re.compile(
    rf"(?P<string>{_STRING})|(?P<call>[A-Za-z_][\w.]*+\()|(?P<word>{_WORD})|[\[({{]"
)
_SKIP = re.compile(_GAP)
_KEY = re.compile(rf"({_STRING}|{_WORD})[^\S\n]*+[:=]")
_LABEL = re.compile(
    r"""[^\W\d][^\n:=\[\]{}(),"]{0,80}+[:=]\s*+(?=[\w.]*+[\[({])"""
    r"(?![\w.]++\(\s*+[-+.\d])"  # np.float64(2.0) is a number, and keeps its name
)
#: Lines of prose above a list, as between the sections of a file.
_TITLES = re.compile(
    r"""(?<![^\n])(?:[^\W\d][^\n:=\[\]{}(),"]{0,80}+\n\s*+)++(?=(?:[\w ]++:\s*+)?[\[({])"""
)
_RECORD_LIST = re.compile(rf"\[{_GAP}(?:\{{|{_OPENING}{_GAP}(?:{_OPENING}|\{{))")
#: A list of records, or TinyDB's object of them.
_TABLE = re.compile(rf"{_RECORD_LIST.pattern}|\{{{_GAP}{_STRING}\s*+:{_GAP}\{{")
_WRAPPER = re.compile(
    r"(?:(?:np|numpy|jnp|torch)\.)?(?:(?:as)?array|tensor|(?:float|u?int|str|bool)(?:\d*|_))\(",
    re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5})|(.))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_DECIMAL_COMMA = re.compile(r"(?<![\w.+-])[-+]?\d+,\d$")
_LONE_NUMBER = re.compile(r"\(\s*+[\d.][\d.eE+-]*+\s*+\)")
_CLOSING = {"[": "]", "(": ")", "{": "}"}
_WIDE_MARK = re.compile("[［］（）｛｝，；：＝]")
# Room for a record with the most genes. A failed attempt at JSON costs no more than this.
_WINDOW = 1 << 15
#: Of a text in blocks, this much is at hand for the next value.
_AHEAD = 1 << 20


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a repeated key")
    return members


_JSON = json.JSONDecoder(object_pairs_hook=_unique)


def _unquoted(string: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else _ESCAPED.get(escape[4], escape[4])

    halves = _ESCAPE.sub(character, string[1:-1])  # JSON escapes an emoji as two surrogates
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


class Parser:
    """Reads values one after another. An error begins with its line."""

    def __init__(
        self, text: str, list_names: Container[str] = (), rest: Iterable[str] = ()
    ) -> None:
        """Before a list, one of `list_names` is its name, and not a label to pass over.

        The text goes on in the blocks of `rest`, which are read as they are needed.
        """
        self._rest = iter(rest)
        self._has_more = bool(rest)
        self._list_names = list_names
        if not text.isascii() and _WIDE_MARK.search(text):
            text = re.sub(
                rf"{_STRING}|({_WIDE_MARK.pattern})", lambda m: tidy(m[1]) if m[1] else m[0], text
            )
        self._line_end = "\n" if "\n" in text else "\r"
        self.text = text.replace(self._line_end, "\n")
        self.position = 0
        self._line = 1
        self._counted_to = 0

    @property
    def line(self) -> int:
        self._line += self.text.count("\n", self._counted_to, self.position)
        self._counted_to = self.position
        return self._line

    def items(self) -> Iterator[tuple[int, str | None, Any]]:
        """Each outermost value with its line, and its name if it is written `name=value`."""
        for name in self._elements(0, has_titles=True):
            yield self.line, name, self._value(0)

    def records(self, table: str = "", depth: int = 0) -> Iterator[tuple[int, str, Any]]:
        """Like `items`, but a list of records comes a record at a time, with the list's name."""
        for name in self._elements(depth):
            if name is not None and not depth:
                yield self.line, table, Labelled(name, self._value(depth))
            elif _RECORD_LIST.match(self.text, self.position):
                yield from self.records(table, depth + 1)
            elif depth or not self.text.startswith("{", self.position):
                yield self.line, table, self._value(depth)
            else:
                yield from self._record_or_tables()

    def _record_or_tables(self) -> Iterator[tuple[int, str, Any]]:
        line = self.line
        members = {}
        has_tables = False
        for name in self._elements(1):
            if _TABLE.match(self.text, self.position):
                has_tables = True
                yield from self.records(str(name), 2)
            else:
                members[name] = self._value(1)
        if not has_tables:
            yield line, "", members

    def _value(self, depth: int) -> Any:
        if (parsed := self._json(depth)) is not None:
            return parsed
        line = self.line
        token = _TOKEN.match(self.text, self.position)
        if token is None:
            raise self._unexpected("a value")
        if token["string"] or token["word"]:
            self.position = token.end()
            return _unquoted(token[0]) if token["string"] else Word(token[0]).at(line)
        if lone := _LONE_NUMBER.match(self.text, self.position):
            raise LineError(
                line,
                f"{quoted(lone[0])} could be an accountant's negative number; "
                "write it without brackets, and with a minus sign if it is",
            )
        self.position = token.end() - 1
        members = [(name, self._value(depth + 1)) for name in self._elements(depth + 1)]
        values = [value for name, value in members if name is None]
        if len(values) == 1 and _WRAPPER.fullmatch(token[0]):
            return values[0]
        if not values and (members or token[0] == "{"):
            return dict(members)
        if token["call"]:
            raise LineError(line, f"{quoted(token[0] + '…)')} is code; write out the values")
        if len(values) < len(members):
            raise LineError(line, "only some of these values have a name; name all or none")
        return values

    def _json(self, depth: int) -> Any:
        """A list or an object at C speed if it is small, plain JSON, and else None."""
        if not self.text.startswith(("[", "{"), self.position):
            return None
        window = self.text[self.position : self.position + _WINDOW]
        try:
            parsed, end = _JSON.raw_decode(window)
        except (ValueError, RecursionError):
            return None
        if depth + window.count("[", 0, end) + window.count("{", 0, end) > limits.NESTING:
            return None
        self.position += end
        return parsed

    def _elements(self, depth: int, *, has_titles: bool = False) -> Iterator[str | None]:
        """The name, if any, of each element in these brackets. The caller reads its value."""
        opened = self.line
        if depth > limits.NESTING:
            raise LineError(opened, f"brackets nest more than {limits.NESTING} deep")
        closing = _CLOSING[self.text[self.position]] if depth else ""
        self.position += len(closing)
        names = set()
        separators = set()
        following = self._next()
        while following != closing:
            if not following:
                raise LineError(opened, f"this is never closed; is it cut short? Add {closing}")
            if self.position > _AHEAD and self._has_more:
                self._drop_what_is_read()
            if has_titles and (titles := _TITLES.match(self.text, self.position)):
                self.position = titles.end()
            label = None if closing else _LABEL.match(self.text, self.position)
            if label and label[0].rstrip()[:-1].rstrip() not in self._list_names:
                self.position = label.end()
            name = self._key()
            if name is None and closing == "}":
                raise self._unexpected("a name and a colon")
            if name in names:
                raise LineError(self.line, f"{quoted(name)} is given twice; keep one")
            if name is not None and closing:
                names.add(name)
            yield name
            end = self.position
            following = self._next()
            if following in (",", ";"):
                separators.add(following)
                if not closing and _DECIMAL_COMMA.search(self.text, max(0, end - 30), end + 2):
                    raise self._unexpected("a decimal point, or a space after the comma")
                self.position += 1
                following = self._next()
                while not closing and following in (",", ";"):  # a spreadsheet's empty cells
                    self.position += 1
                    following = self._next()
            elif following in (closing, ""):
                pass
            elif end == self.position and self.text[end - 1] + following not in ("][", "}{"):
                raise self._unexpected("a comma")
            elif "\n" not in self.text[end : self.position]:
                separators.add(" ")
            if len(separators) > 1 and closing:
                raise LineError(
                    self.line,
                    f"{quoted(self.text[max(0, end - 20) : end + 20])} mixes separators; "
                    "put commas between the values, and write decimals with a point",
                )
        self.position += len(closing)

    def _key(self) -> str | None:
        key = _KEY.match(self.text, self.position)
        if not key:
            return None
        self.position = key.end()
        self._next()
        return _unquoted(key[1]) if re.fullmatch(_STRING, key[1]) else key[1]

    def _next(self) -> str:
        """Moves past spaces and comments. Returns the next character, or nothing at the end."""
        gap = _SKIP.match(self.text, self.position)
        assert gap
        while self._has_more and gap.end() + _AHEAD > len(self.text):
            block = next(self._rest, "")
            self._has_more = bool(block)
            self.text += block.replace(self._line_end, "\n")
            gap = _SKIP.match(self.text, self.position) or gap
        self.position = gap.end()
        return self.text[self.position : self.position + 1]

    def _drop_what_is_read(self) -> None:
        self._line = self.line
        self.text = self.text[self.position :]
        self.position = 0
        self._counted_to = 0

    def _unexpected(self, wanted: str) -> LineError:
        rest = self.text[self.position : self.position + 40].partition("\n")[0]
        return LineError(self.line, f"expected {wanted}, not {quoted(rest) if rest else 'the end'}")


def parse_cell(text: str, line: int = 0) -> Any:
    """A list or an object that is kept as text, as in a table's cell."""
    try:
        values = [value for _, _, value in Parser(text).items()]
    except LineError as error:
        raise LineError(line, f"in {quoted(text)}: {error.why}") from None
    return values[0] if len(values) == 1 else values
