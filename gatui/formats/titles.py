"""Where the data begins in a file that has no header."""

import re

from gatui.formats.genes import simplified
from gatui.formats.numbers import PLAIN, looks_numeric, tidy
from gatui.formats.tables import TITLE_LINES, holds_no_data, lines
from gatui.space import Space

# The beginning tells what a line is, and JSON may be a single line.
_GLANCE = 500


def is_bracketed(line: str) -> bool:
    """Whether it has lists, objects or labels, and is not just values."""
    return bool(re.match(r"[^#]*?[\[({=:]", line))


def without_titles(text: str, space: Space | None) -> tuple[str, str]:
    """The text with the prose above its data blanked, and how its first line of data begins."""
    known = {simplified(str(choice)) for c in space.choices for choice in c} if space else set()
    first = ""
    for count, match in enumerate(lines(text)):
        beginning = tidy(text[match.start() : min(match.end(), match.start() + _GLANCE)])
        line = beginning.strip("\"'")
        if holds_no_data(line):
            continue
        first = first or beginning
        if count >= TITLE_LINES:
            break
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
            return "\n" * count + text[match.start() :], beginning
    return text, first
