"""The named numbers that an evaluation gives. Plain data, so that quick commands can use it."""

import re
from collections.abc import Iterable, Sequence

from gatui.text import one_line

Metrics = dict[str, float]

#: The names of results that come without any: one number, or two.
SINGLE = ("score",)
PAIR = ("train", "validation")

_HIGHER = re.compile(
    r"acc|accuracy|accuracies|auc|auroc|auprc|f1|r2|precision|recall|reward|bleu|rouge|iou|dice"
    r"|ndcg|psnr|ssim|throughput|profit|yield|sharpe|mcc|kappa|likelihood|correlation|speedup"
)
_LOWER = re.compile(r"loss|losses|err|errors?|r?mse|mae|mape|logloss|nll|cost|perplexity|latency")
_UNDIRECTED = ("score", "fitness", "objective", "result")
#: Such a word may turn the meaning round, as in neg_log_loss.
_INVERTING = re.compile(r"neg|negative|negated|minus|inv|inverse|drop|gap|reduction")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])")


def named(scores: Sequence[float]) -> Metrics:
    if len(scores) == 2:
        return {PAIR[0]: scores[0], PAIR[1]: scores[1]}
    return {SINGLE[0]: scores[0]} if scores else {}


def higher_is_better(name: str) -> bool | None:
    """What a metric's name says, if anything. It is a reason to ask, and never sets a goal."""
    words = words_in(name)
    higher = any(map(_HIGHER.fullmatch, words))
    lower = any(map(_LOWER.fullmatch, words))
    if higher == lower or any(map(_INVERTING.fullmatch, words)):
        return None
    return higher


def may_be_maximized(name: str) -> bool:
    """Whether it would be rash to minimize this metric unasked."""
    words = words_in(name)
    if higher_is_better(name) is False:
        return False
    # scikit-learn's scores and negated losses are all higher for better.
    is_scorer = "neg" in words or ("score" in words and len(words) > 1)
    return is_scorer or any(map(_HIGHER.fullmatch, words))


def is_measure(word: str) -> bool:
    """Whether the field uses this word for how good a result is."""
    return word in _UNDIRECTED or bool(_HIGHER.fullmatch(word) or _LOWER.fullmatch(word))


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def listed(names: Iterable[str]) -> str:
    """For a message."""
    return one_line(", ".join(names), 300) or "none"
