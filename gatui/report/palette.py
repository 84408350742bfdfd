"""Colors and pens. Pictures name the light colors themselves, since Word and LaTeX need no CSS."""

from dataclasses import dataclass

#: On light paper, and on a dark screen. No two have the same light value.
COLORS = {
    "paper": ("#ffffff", "#12161c"),
    "ink": ("#1c2128", "#e4e9ef"),
    "faint": ("#59636e", "#9aa5b1"),
    "rule": ("#d8dee4", "#323a45"),
    "panel": ("#f4f6f8", "#1b212a"),
    "first": ("#0b62c4", "#62aefc"),
    "second": ("#c2570c", "#f5a35c"),
    "third": ("#1a7f4b", "#5fd394"),
    "first_tint": ("#e3effc", "#17314f"),
    "second_tint": ("#fddcb8", "#5a3713"),
    "third_tint": ("#e2f5e9", "#153524"),
}


@dataclass(frozen=True)
class Pen:
    """How a line, or a set of dots, is drawn."""

    color: str
    width: float = 2.2
    opacity: float = 1
    dashed: bool = False
    dots: bool = False


MAIN = Pen("first", 2.4)
SECOND = Pen("second", 1.4)
DASHED = Pen("second", 2, dashed=True)
GUIDE = Pen("faint", 1.2, dashed=True)
CLOUD = Pen("faint", 4.5, opacity=0.5, dots=True)
RESULT = Pen("first", 4.5, opacity=0.7, dots=True)
FAILURE = Pen("ink", 1.2)
INFEASIBLE = Pen("second", 4.5, opacity=0.8, dots=True)
FRONT = Pen("first", 7, dots=True)
STARRED = Pen("third", 10, dots=True)
BEST = Pen("second", 12, dots=True)
