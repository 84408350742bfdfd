"""Turns the lines in which a command prints a named metric into reports, as they come."""

import re
import time
from collections.abc import Callable, Mapping, Sequence

from .lines import LineReader, normal_name
from .scanner import LONGEST_LINE, decoded, mention, name_given_by
from .units import FirstUnits

#: Lines are read one by one for this share of the time at most, and else only the latest are.
_TIME_SHARE = 0.1
_BURST_SECONDS = 0.5
_UNREAD_BYTES = 16 << 10

_LINE = re.compile(r"([^\r\n\x08]*)(\r*\n|[\r\x08]+|\Z)")
_COUNT = r"""["']?\s*+[:=#]?\s*+\[?([0-9]{1,15}(?:\.[0-9]+)?)"""
# In order of preference. The last two are a booster's round, and the count of a tqdm bar.
_STEPS = (
    re.compile(rf"(?<![\w/-])epoch{_COUNT}", re.IGNORECASE),
    re.compile(
        rf"(?<![\w/-])(?:(?:global_)?step|iter|iteration|round){_COUNT}(?![0-9.]*[mµu]?s\b)",
        re.IGNORECASE,
    ),
    re.compile(r"^\[([0-9]{1,15})\]\s"),
)
_BAR = re.compile(r"\| *([0-9]{1,15})/[0-9]+ \[")
# As Keras prints it, above the line with the metrics.
_HEADING = re.compile(r"\W*epoch \[?([0-9]{1,15})\b", re.IGNORECASE)
_EPOCH = re.compile("epoch", re.IGNORECASE)

#: Takes the step, if there is one, and the metrics.
OnReport = Callable[[float | None, dict[str, float]], None]


class _Stream:
    """Standard output or standard error."""

    def __init__(self, names: Sequence[str]) -> None:
        self.reader = LineReader(names)
        self.open_line = b""
        #: The end of what there was no time for.
        self.unread = b""
        #: The latest state of a line that is being rewritten.
        self.draft: tuple[float | None, dict[str, float]] | None = None


class PrintedReports:
    """Of a line that is rewritten, only the last state of each step is a report."""

    def __init__(self, names: Sequence[str], units: Mapping[str, str], on_report: OnReport) -> None:
        self._names = {normal_name(name): name for name in names if normal_name(name)}
        self._folded = {normal.casefold(): name for normal, name in self._names.items()}
        self._mention = re.compile("|".join(mention(n).pattern for n in self._names), re.IGNORECASE)
        self._units = FirstUnits(units)
        self._on_report = on_report
        self._streams = {True: _Stream(names), False: _Stream(names)}
        #: By a metric's name, the one label that is taken for it.
        self._labels: dict[str, str] = {}
        self._step: float | None = None
        self._count = 0
        self._busy_until = 0.0

    def feed(self, data: bytes, is_stdout: bool) -> None:
        stream = self._streams[is_stdout]
        data = stream.open_line + data
        # A carriage return at the very end may be the first half of a line break.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        stream.open_line = data[end:][-LONGEST_LINE:]
        now = time.monotonic()
        if self._busy_until > now + _BURST_SECONDS / _TIME_SHARE:
            self._count += data.count(b"\n")
            stream.unread = (stream.unread + data[:end])[-_UNREAD_BYTES:]
            stream.draft = None
        elif end:
            self._read(stream, data[:end])
            self._busy_until = max(self._busy_until, now) + (time.monotonic() - now) / _TIME_SHARE

    def finish(self) -> None:
        for stream in self._streams.values():
            self._read(stream, stream.open_line + b"\n")

    def _read(self, stream: _Stream, data: bytes) -> None:
        whole_lines = stream.unread.partition(b"\n")[2]
        self._count -= whole_lines.count(b"\n")
        stream.unread = b""
        text = decoded(whole_lines + data)
        if stream.draft or self._mention.search(text) or _EPOCH.search(text):
            for line, ending in _LINE.findall(text):
                self._read_line(stream, line[:LONGEST_LINE])
                if ending.endswith("\n"):
                    self._report_draft(stream)

    def _read_line(self, stream: _Stream, line: str) -> None:
        metrics = self._metrics_in(stream, line) if self._mention.search(line) else {}
        if not metrics:
            if heading := _HEADING.match(line):
                self._step = float(heading[1])
            return
        given = next(filter(None, (pattern.search(line) for pattern in _STEPS)), None)
        if given:
            self._step = float(given[1])
        bar = _BAR.search(line) if self._step is None else None
        step = float(bar[1]) if bar else self._step
        if stream.draft and stream.draft[0] != step:
            self._report_draft(stream)
        stream.draft = (step, metrics)

    def _metrics_in(self, stream: _Stream, line: str) -> dict[str, float]:
        metrics = {}
        for reading in stream.reader.read(line):
            ending = name_given_by(reading, self._names, self._folded)
            if ending is None or reading.value is None:
                continue
            label = reading.name()
            name = self._names.get(label) or self._folded[ending.casefold()]
            if label in self._names:
                self._labels[name] = label
            if self._labels.setdefault(name, label) != label:
                continue
            value = self._units.value_of(name, reading.value, reading.unit)
            if value is not None:
                metrics[name] = value
        return metrics

    def _report_draft(self, stream: _Stream) -> None:
        if stream.draft:
            step, metrics = stream.draft
            stream.draft = None
            self._count += 1
            self._on_report(float(self._count) if step is None else step, metrics)
