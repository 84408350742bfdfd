"""The named numbers that an evaluation gives. Plain data, so that quick commands can use it."""

from collections.abc import Iterable, Sequence

from gatui.text import one_line

Metrics = dict[str, float]

#: The names of results that come without any: one number, or two.
SINGLE = ("score",)
PAIR = ("train", "validation")


def named(scores: Sequence[float]) -> Metrics:
    return dict(zip(PAIR if len(scores) == 2 else SINGLE, scores, strict=False))


def listed(names: Iterable[str]) -> str:
    """For a message."""
    return one_line(", ".join(names), 300) or "none"
