"""Reads the score from what a command printed, and never guesses."""

import re

from gatui.text import one_line, plain

_LONGEST_LINE = 1_000
_NUMBER = re.compile(
    r"(?<![\w.@/^+-])([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|nan|inf(?:inity)?))"
    r"(?![\w@/^+-]|\.\w|\s*[:=])",
    re.IGNORECASE | re.ASCII,
)
# What is no part of the line's meaning: a log's time, R's index, a number type's name.
_NOISE = re.compile(
    r"^\[?(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d([.,]\d+)?Z?\]?\s|^\[1\] (?=\S)"
    r"|\b(np\.float\d+|array|tensor)(?=\()"
)
_PUNCTUATION = " \t,;|()[]{}\"'"
_TRAIN = re.compile(r"(?<![a-z])train(ing)?(?![a-z])")
_VALIDATION = re.compile(r"(?<![a-z])(val|valid|validation|test|dev|eval|cv|holdout)(?![a-z])")
_SPREAD = re.compile(r"(?<![a-z])(std|stdev|stddev|sd|sem)(?![a-z])")
_MORE_THAN_A_UNIT = re.compile(r"[\d\s:=]|^(k|m|b|thousand|million|billion)$")
_NO_SCORE = re.compile(
    r"(^|[^a-z])(epoch|step|iter|iteration|fold|seed|pid|line|code|status|checkpoint|version"
    r"|elapsed|took|in|after|progress|warning|done|finished|saved|(elapsed|training) time)"
    r"s?\s*[:=#]?$"
)


def read_scores(stdout: str) -> tuple[float, ...]:
    """Raises ValueError, with the reason."""
    lines = (plain(line).strip() for line in reversed(re.split("[\r\n]", stdout)))
    line = next(filter(None, lines), None)
    if line is None:
        raise ValueError("the command printed nothing on its standard output")
    scores = _scores(line) if len(line) <= _LONGEST_LINE else None
    if scores is None:
        raise ValueError(
            f"the last line is not clearly a score, or train and validation: {one_line(line, 100)}"
        )
    return scores


def _scores(line: str) -> tuple[float, ...] | None:
    line = _NOISE.sub(
        "", line.lstrip("\ufeff").replace("\u2212", "-").replace("\u2013", "-")
    ).lower()
    *pieces, rest = _NUMBER.split(line)
    labels = [label.strip(_PUNCTUATION) for label in pieces[::2]]
    texts = pieces[1::2]
    numbers = tuple(float(text.replace("d", "e")) for text in texts)
    rest = rest.strip(_PUNCTUATION + ".%")
    if not numbers or any(label.endswith(("-", "<", ">")) for label in labels):
        return None
    if len(numbers) == 1:
        return numbers if _is_score(labels[0], texts[0], rest) else None
    if len(numbers) > 2 or rest:
        return None
    if labels[1]:
        return _labelled_pair(labels, numbers)
    # 0,31 and 1,234.5 may each be one number.
    joined = pieces[2] == "," and texts[0].lstrip("+-").isdigit() and texts[1][0].isdigit()
    bracketed = pieces[0].rstrip().endswith(("[", "("))
    aside = "(" in pieces[2] or "[" in pieces[2]  # as in 0.31 (0.02), a mean and its error
    if (joined and not bracketed) or (aside and "," not in pieces[2]):
        return None
    if _SPREAD.search(labels[0]):
        return None
    if _VALIDATION.search(_TRAIN.split(labels[0])[0]):
        return None  # validation is named first, or alone
    headed = labels[0].endswith((":", "=")) and not _NO_SCORE.search(labels[0])
    return numbers if headed or not labels[0] else None


def _is_score(label: str, number: str, rest: str) -> bool:
    if _NO_SCORE.search(label) or (label and not any(map(str.isalpha, label))):
        return False
    if label.endswith((":", "=")):
        return not _MORE_THAN_A_UNIT.search(rest)
    # Without a colon, "saved model 3" reads too much like "the score is 3".
    plausible = len(label.split()) <= 1 or label.endswith(" is") or not number.isdigit()
    return plausible and not rest


def _labelled_pair(labels: list[str], numbers: tuple[float, ...]) -> tuple[float, ...] | None:
    for train, validation in (0, 1), (1, 0):
        if _VALIDATION.search(labels[validation]) and not _VALIDATION.search(labels[train]):
            first = _letters(_TRAIN.sub("", labels[train]))
            second = _letters(_VALIDATION.sub("", labels[validation]))
            alike = first.endswith(second) or second.endswith(first)
            # Keras says loss and val_loss.
            if alike if _TRAIN.search(labels[train]) else first and first == second:
                return numbers[train], numbers[validation]
    return None


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", label)
