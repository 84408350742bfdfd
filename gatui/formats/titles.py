"""Where the data begins in a file that has no header."""

import re
from itertools import islice

from gatui.formats.genes import simplified
from gatui.formats.numbers import PLAIN, looks_numeric, tidy
from gatui.formats.tables import TITLE_LINES, holds_no_data, lines
from gatui.space import Space

# The beginning tells what a line is, and JSON may be a single line.
_GLANCE = 500


def first_data_line(text: str) -> str:
    beginnings = (_beginning(match) for match in lines(text))
    return next((line for line in beginnings if not holds_no_data(line)), "")


def is_bracketed(line: str) -> bool:
    """Whether it has lists, objects or labels, and is not just values."""
    return bool(re.match(r"[^#]*?[\[({=:]", line))


def _beginning(line: re.Match[str]) -> str:
    return tidy(line.string[line.start() : min(line.end(), line.start() + _GLANCE)])


def without_titles(text: str, space: Space | None) -> str:
    """Blanks the lines of prose above the first line of data."""
    known = {simplified(str(choice)) for c in space.choices for choice in c} if space else set()
    for count, match in enumerate(islice(lines(text), TITLE_LINES)):
        line = _beginning(match).strip("\"'")
        if holds_no_data(line):
            continue
        words = re.split(r"[\s,;]+", line.strip(",;"))
        numbers = sum(map(looks_numeric, words))
        if (
            not line[:1].isalpha()
            or (re.search(r"[\[{=]|\w\(|: *\(", line) and not line.startswith("sep="))
            or re.match(r"[\w.-]+: *\S+(?: *$|,? +[\w.-]+:|\s+#)", line)
            or numbers * 2 >= len(words) + (words[0].istitle() and len(words) == 2)
            or not isinstance(PLAIN.meaning(words[0]), str)
            or any(simplified(cell) in known for cell in [words[0], re.split("[,;\t]", line)[0]])
        ):
            return "\n" * count + text[match.start() :]
    return text
