"""Collects the numbers in a command's output as it comes, in bounded memory and linear time."""

import re
from collections import deque
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from .lines import LineReader, Reading, bare_numbers, normal_name, undecorated
from .messages import PrintedNumbers

# Of a longer output, only the end is read in full. The rest is searched for the named metrics.
_FULLY_READ_BYTES = 2 << 20
_END_BYTES = 128 << 10
LONGEST_LINE = 64 << 10
_REMEMBERED_NAMES = 200
_UNLABELLED_NUMBERS = 8

_ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))|\ufeff")
_LINE_BREAK = re.compile(r"[\r\n\x08]+")
_MAY_MATTER = re.compile(r"[0-9{}\[\]:=]|nan|inf", re.IGNORECASE)
# MATLAB prints a common factor on a line of its own, above the numbers.
_FACTOR = re.compile(r"\s*(1\.0e[-+][0-9]+) \*\s*")
_PUNCTUATION = " \t,;|(){}\"'.%-"
# Before a name, these make it another metric.
_DATA_SPLIT = re.compile(r"(?<![a-z])(train|val|test|dev|eval|cv|holdout)", re.IGNORECASE)


class _Block(NamedTuple):
    """Whole lines of one stream."""

    stream: "_Stream"
    data: bytes
    #: Counts the reads of both streams, and so puts their lines in order.
    arrival: int


class _Entry(NamedTuple):
    """The latest value under one name."""

    value: float | None
    arrival: int = 0
    unit: str = ""


class _Stream:
    """Standard output or standard error."""

    def __init__(self, names: Sequence[str]) -> None:
        self.reader = LineReader(names)
        self.open_line = bytearray()
        self.arrival = 0

    def take(self, size: int) -> _Block:
        block = _Block(self, bytes(self.open_line[:size]), self.arrival)
        del self.open_line[:size]
        return block


class OutputScanner:
    """Takes both streams in pieces of any size. `names` are the metrics that the user named."""

    def __init__(self, names: Sequence[str]) -> None:
        self._wanted = {name: normal_name(name) for name in names if normal_name(name)}
        self._exact = set(self._wanted.values())
        self._folded = {name.casefold() for name in self._exact}
        self._mentions = {name: mention(name) for name in self._exact}
        self._stdout = _Stream(names)
        self._stderr = _Stream(names)
        self._arrivals = 0
        self._bytes = 0
        self._end: deque[_Block] = deque()
        self._end_bytes = 0
        self._has_skipped = False
        self._named: dict[str, _Entry] = {}
        #: By a wanted name, the longer or differently cased names that might mean it.
        self._similar: dict[str, dict[str, _Entry]] = {name: {} for name in self._folded}
        self._others: dict[str, _Entry] = {}
        self._on_stdout: set[str] = set()
        self._last_line = ""
        self._factor = 1.0
        self._last_bare: tuple[float, ...] = ()
        self._last_unlabelled: tuple[_Entry, ...] = ()

    def feed(self, data: bytes, is_stdout: bool) -> None:
        stream = self._stdout if is_stdout else self._stderr
        if data[:1] in (b"\r", b"\n"):
            # A progress bar's last state is older than the break that ends it.
            self._add(stream.take(len(stream.open_line)))
        self._arrivals += 1
        stream.arrival = self._arrivals
        start = len(stream.open_line)
        stream.open_line += data
        last_break = max(data.rfind(b"\n"), data.rfind(b"\r"))
        if last_break >= 0:
            self._add(stream.take(start + last_break + 1))
        while len(stream.open_line) > LONGEST_LINE:
            comma = stream.open_line.rfind(b", ", 0, LONGEST_LINE)
            self._add(stream.take(comma + 1 or LONGEST_LINE))

    def finish(self) -> PrintedNumbers:
        for stream in (self._stderr, self._stdout):
            self._add(stream.take(len(stream.open_line)))
        for block in self._end:
            self._read(block, _lines(block))
        line = undecorated(self._last_line)
        readings = list(LineReader(()).read(line))
        others = self._other_entries(readings)
        named = self._named_entries(others)
        return PrintedNumbers(
            named=_values(named),
            others=_values(others),
            units={name: entry.unit for name, entry in (others | named).items()},
            stdout_names=None if self._has_skipped else sorted(self._on_stdout),
            last_line=line[:1000],
            last_numbers=self._last_bare[:_UNLABELLED_NUMBERS] if bare_numbers(line) else (),
            last_metrics=_whole_line(line, readings),
        )

    def _add(self, block: _Block) -> None:
        if not block.data:
            return
        self._bytes += len(block.data)
        if self._bytes <= _FULLY_READ_BYTES:
            self._read(block, _lines(block))
            return
        self._end.append(block)
        self._end_bytes += len(block.data)
        while self._end_bytes - len(self._end[0].data) >= _END_BYTES:
            oldest = self._end.popleft()
            self._end_bytes -= len(oldest.data)
            self._skim(oldest)

    def _skim(self, block: _Block) -> None:
        """Reads only the last line that gives each wanted name, and the last line of all."""
        self._has_skipped = True
        lines = _lines(block)
        places = {len(lines) - 1} if lines and block.stream is self._stdout else set()
        text = "\n".join(lines)
        for name, pattern in self._mentions.items():
            if not pattern.search(text):
                continue
            for place in reversed(range(len(lines))):
                if pattern.search(lines[place]):
                    places.add(place)
                    if any(each.name() == name for each in block.stream.reader.read(lines[place])):
                        break
        # The lines that are skipped may have newer values for what came before them.
        self._others.clear()
        self._last_bare = ()
        self._last_unlabelled = ()
        self._read(block, [lines[place] for place in sorted(places)])

    def _read(self, block: _Block, lines: Iterable[str]) -> None:
        is_stdout = block.stream is self._stdout
        for line in lines:
            if is_stdout and self._note_last_line(line):
                continue
            if not _MAY_MATTER.search(line):
                continue
            unlabelled = []
            for reading in block.stream.reader.read(line):
                entry = _Entry(reading.value, block.arrival, reading.unit)
                if reading.path:
                    self._note(reading, entry, is_stdout)
                elif reading.is_clear and reading.value is not None:
                    unlabelled.append(entry)
            if unlabelled and is_stdout:
                self._last_unlabelled = tuple(unlabelled)

    def _note_last_line(self, line: str) -> bool:
        """Whether the line has only numbers, and so needs no more reading."""
        self._last_line = line
        numbers = bare_numbers(undecorated(line))
        if numbers:
            self._last_bare = tuple(self._factor * number for number in numbers)
        else:
            factor = _FACTOR.fullmatch(line)
            self._factor = float(factor[1]) if factor else 1.0
        return bool(numbers) and not line[0].isspace()

    def _note(self, reading: Reading, entry: _Entry, is_stdout: bool) -> None:
        name = reading.name()
        if self._wanted:
            self._match(reading, name, entry)
        if reading.is_clear or name in self._others:
            _update(self._others, name, entry)
            if len(self._others) > _REMEMBERED_NAMES:
                del self._others[next(iter(self._others))]
            if is_stdout and len(self._on_stdout) < _REMEMBERED_NAMES:
                self._on_stdout.add(name)

    def _match(self, reading: Reading, name: str, entry: _Entry) -> None:
        ending = name_given_by(reading, self._exact, self._folded)
        if name in self._exact:
            _update(self._named, name, entry)
        elif ending is not None:
            similar = self._similar[ending.casefold()]
            if name in similar or len(similar) < 2:
                _update(similar, name, entry)

    def _other_entries(self, last_line: Sequence[Reading]) -> dict[str, _Entry]:
        others = {name: entry for name, entry in self._others.items() if entry.value is not None}
        unlabelled = tuple(map(_Entry, self._last_bare)) or self._last_unlabelled
        if not others and not unlabelled:
            # There is nothing better, so even what is unclear is offered.
            numbers = [each for each in last_line if each.value is not None]
            entries = [(each, _Entry(each.value, unit=each.unit)) for each in numbers]
            others = {each.name(): entry for each, entry in entries if each.path}
            unlabelled = tuple(entry for each, entry in entries if not each.path)
        for place, entry in reversed(list(enumerate(unlabelled[:_UNLABELLED_NUMBERS], 1))):
            others[f"number_{place}"] = entry
        return others

    def _named_entries(self, others: dict[str, _Entry]) -> dict[str, _Entry]:
        found = {}
        for name, normal in self._wanted.items():
            similar = list(self._similar[normal.casefold()].values())
            if normal in self._named:
                found[name] = self._named[normal]
            elif normal in others:
                found[name] = others[normal]
            elif len(similar) == 1:
                found[name] = similar[0]
        return found


def name_given_by(reading: Reading, exact: Container[str], folded: Container[str]) -> str | None:
    """The reading's name if that is wanted, or the end of it that may mean a wanted one."""
    for skipped in range(len(reading.path)):
        ending = reading.name(skipped)
        if ending in exact and not skipped:
            return ending
        before = reading.path[:skipped]
        if ending.casefold() in folded and not any(map(_DATA_SPLIT.search, before)):
            return ending
    return None


def decoded(data: bytes) -> str:
    text = _ESCAPE_CODE.sub("", data.decode(errors="replace"))
    return text.replace("\u2212", "-").replace("\u2013", "-")


def _lines(block: _Block) -> list[str]:
    return list(filter(str.strip, _LINE_BREAK.split(decoded(block.data))))


def mention(name: str) -> re.Pattern[str]:
    """A quick test that any line with this name passes. A nested dict has its keys apart."""
    words = re.split("_+", name.rstrip(".").rpartition(".")[2])
    spelled = r"(?:'s)?[\W_]*".join(map(re.escape, words))
    return re.compile(rf"(?<![\w/@^-]){spelled}(?![\w/@^-])", re.IGNORECASE)


def _update(entries: dict[str, _Entry], name: str, entry: _Entry) -> None:
    """Keeps the entries in the order of their latest values."""
    if name not in entries or entries[name].arrival <= entry.arrival:
        entries.pop(name, None)
        entries[name] = entry


def _values(entries: dict[str, _Entry]) -> dict[str, float]:
    return {name: entry.value for name, entry in entries.items() if entry.value is not None}


def _whole_line(line: str, readings: Sequence[Reading]) -> dict[str, float]:
    """The line's labelled numbers, provided that it says nothing else."""
    metrics = {}
    position = 0
    for reading in readings:
        start, end = reading.span
        if line[position:start].strip(_PUNCTUATION) or not reading.path or reading.value is None:
            return {}
        metrics[reading.name()] = reading.value
        position = end
    is_whole = len(metrics) == len(readings) and not line[position:].strip(_PUNCTUATION)
    return metrics if is_whole else {}
