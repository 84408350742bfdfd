"""Finds the numbers in one line of a command's output, and the names that it gives them."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .units import has_two_units, unit_at

_DEEPEST = 32
_CONSTANTS = {"true": 1.0, "false": 0.0, "none": math.nan, "null": math.nan}

# The quantifiers are possessive, so that no line takes more than linear time.
_DIGITS = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[ed][-+]?[0-9]+)?"
_NUMBER = rf"[-+]?(?>{_DIGITS}|(?a:nan|inf|infinity)\b)"
_START = r"(?:(?<![\w./@^+-])|(?<=\.\.))"
# A log's level, or `final`, is no part of the name that follows it.
_WORD = r"(?!(?:nan|inf|info|debug)\b|final\ [a-z])[^\W\d](?:[\w/@^-]++|\.(?!\.))*+(?:'s)?"
_LABEL = rf"{_WORD}(?:\ {_WORD}){{0,3}}(?:\ ?\([\w%/]{{1,12}}\))?"
_KEY = r"""(?:"[^"]{1,100}+"|'[^']{1,100}+')(?=\s*+:)"""
_VALUE = rf"""
    (?: \s*+(?P<sign>[:=])\s*+ | \s++(?:[|│┃]\s*+)? )
    (?: (?:np\.\w++|array|tensor)\( | ["'] )?
    (?:
        (?P<bracket>\[)? (?P<number>{_NUMBER}) (?(bracket)\])
        (?: [a-zµ]++(?:/[a-z]++)? | \ (?:[mµnu]?s|sec|seconds|[kmg]i?b|it/s)\b(?!\s*+[-+0-9:=]) )?
      | (?P<constant>true|false|none|null)\b
    )
"""
_OTHER_TOKENS = rf"""
    (?:(?P<key>{_KEY})\s*+:\s*+)? (?P<open>[\[{{])
  | (?P<close>[\]}}])
  | {_START}(?<![0-9]:) (?!(?<=[0-9],)[0-9]{{3}}) (?P<unlabelled>{_NUMBER})
    (?![\w/@^+-]|[.:][0-9]|,[0-9]{{3}}|%\|)
"""
_FLAGS = re.IGNORECASE | re.VERBOSE

# What shows that a number is part of a date, a ratio, a version, a heading or a progress bar.
_CONTINUATION = re.compile(r"[-/:._]?[0-9]|\s*+[:=]|%\|")
_MULTIPLIER = re.compile(
    r"[kmb]\b| (?:[kmb]|thousand|million|billion)\b(?!\s*+[-+.0-9:=])", re.IGNORECASE
)
_DECIMAL_COMMA = re.compile(r",[0-9]")
_SENTENCE = re.compile(r"(?: [a-z]++){2,}+[.!]?\s*+$")
_LIST = re.compile(rf"(?:,\s*+|\s++){_NUMBER}\s*+(?:$|[,)\]])", re.IGNORECASE)

# A log's time and level, R's index or a booster's round, and the name of a number's type.
_DECORATION = re.compile(
    r"^\[?(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]?\s|^\[\d+\]\s(?=\S)"
    r"|\bINFO\b(?::root:)?|\b[Ff]inal (?=[A-Za-z])|\b(?:np\.float\d+|array|tensor)(?=\()"
)
_BARE = re.compile(rf"[\s,;|()\[\]]*+(?:{_NUMBER}(?:[\s,;|()\[\]]++|%?$))++", re.IGNORECASE)
_ANY_NUMBER = re.compile(_NUMBER, re.IGNORECASE)


class Reading(NamedTuple):
    """One number of a line."""

    #: The keys of the dicts around it, then the words of its label. Empty if it has no label.
    path: tuple[str, ...]
    #: How many of those are keys of the dicts around it.
    depth: int
    #: None where the label has something that is not one number, such as 0,31 or 3/10.
    value: float | None
    #: False for what may as well be prose or a setting, such as `epoch 3` or `verbose=True`.
    is_clear: bool
    span: tuple[int, int]
    unit: str = ""

    def name(self, skipped: int = 0) -> str:
        """Without the first parts of the path, if some are `skipped`."""
        keys = self.path[skipped : self.depth]
        words = self.path[max(skipped, self.depth) :]
        return ".".join([*keys, "_".join(words)])


class LineReader:
    """Reads one stream line by line. A dict may span lines that are indented."""

    def __init__(self, names: Iterable[str]) -> None:
        # A name such as `top 1` is no label by the usual rule.
        unusual = [name for name in names if not re.fullmatch(_LABEL, name, _FLAGS)]
        labels = "|".join([*map(re.escape, unusual), _LABEL])
        labelled = rf"(?P<label>{_KEY}|{_START}(?:{labels})){_VALUE}"
        self._token = re.compile(f"{labelled}|{_OTHER_TOKENS}", _FLAGS)
        #: For each open bracket, the key that it follows, if any.
        self._keys: list[str] = []

    def read(self, line: str) -> Iterator[Reading]:
        del self._keys[_DEEPEST if line[:1].isspace() else 0 :]
        for token in self._token.finditer(line):
            if token["label"]:
                yield from self._labelled(token)
            elif token["unlabelled"]:
                yield _unlabelled(token, "unlabelled")
            elif token["open"]:
                self._keys.append(normal_name(token["key"] or ""))
            elif self._keys:
                self._keys.pop()

    def _labelled(self, token: re.Match[str]) -> Iterator[Reading]:
        words = words_of(token["label"])
        if not words:
            return
        keys = tuple(filter(None, self._keys[:_DEEPEST]))
        path = keys + words
        number = token["number"]
        if not number:
            if token["sign"]:
                value = _CONSTANTS[token["constant"].casefold()]
                yield Reading(path, len(keys), value, False, token.span())
        elif token["sign"] and _LIST.match(token.string, token.end()) and not _goes_on(token):
            yield Reading(path, len(keys), None, False, token.span())
            yield _unlabelled(token, "number")
        elif not _goes_on(token) and not _is_a_count(token):
            is_clear = bool(token["sign"]) or (_is_decimal(number) and len(words) <= 2)
            span = (token.start(), token.end("number"))
            unit = unit_at(token.string, token.end("number"))
            yield Reading(path, len(keys), _to_float(number), is_clear, span, unit)
        elif token["sign"]:
            yield Reading(path, len(keys), None, False, token.span())


def words_of(label: str) -> tuple[str, ...]:
    return tuple(re.sub(r"""'s\b(?= )|["'()%]""", " ", label).split())


def normal_name(label: str) -> str:
    """A name that needs no quotes in a shell: `valid's auc` is `valid_auc`."""
    return "_".join(words_of(label))


def undecorated(line: str) -> str:
    return _DECORATION.sub("", line.strip()).strip()


def bare_numbers(line: str) -> tuple[float, ...]:
    """The numbers of a line that has nothing else."""
    if not _BARE.fullmatch(line):
        return ()
    return tuple(map(_to_float, _ANY_NUMBER.findall(line)))


def _goes_on(token: re.Match[str]) -> bool:
    """Whether the token's number is only the start of its value."""
    line = token.string
    if _CONTINUATION.match(line, token.end()) or _MULTIPLIER.match(line, token.end("number")):
        return True
    if has_two_units(line, token.end("number")):
        return True
    return not _is_decimal(token["number"]) and bool(_DECIMAL_COMMA.match(line, token.end()))


def _is_a_count(token: re.Match[str]) -> bool:
    """As in `the loss 3 epochs ago was lower`."""
    is_plain_integer = not token["sign"] and token["number"].isdigit()
    return is_plain_integer and bool(_SENTENCE.match(token.string, token.end()))


def _unlabelled(token: re.Match[str], group: str) -> Reading:
    number = token[group]
    unit = unit_at(token.string, token.end(group))
    return Reading((), 0, _to_float(number), _is_decimal(number), token.span(group), unit)


def _is_decimal(number: str) -> bool:
    return number[-1].isdigit() and not number.lstrip("+-").isdigit()


def _to_float(number: str) -> float:
    return float(number.lower().replace("d", "e"))  # Fortran writes 3.1D-01
