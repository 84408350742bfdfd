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
    r"|ndcg|psnr|ssim|throughput|profit|yield|sharpe"
)
_LOWER = re.compile(r"loss|losses|err|errors?|r?mse|mae|mape|logloss|nll|cost|perplexity|latency")
#: Such a word may turn the meaning round, as in neg_log_loss.
_INVERTING = re.compile(r"neg|negative|negated|minus|inv|inverse|drop|gap|reduction")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])")


def named(scores: Sequence[float]) -> Metrics:
    return dict(zip(PAIR if len(scores) == 2 else SINGLE, scores, strict=False))


def higher_is_better(name: str) -> bool | None:
    """What a metric's name says, if anything. It is a reason to ask, and never sets a goal."""
    words = [word.lower() for word in _WORD.findall(name)]
    higher = any(map(_HIGHER.fullmatch, words))
    lower = any(map(_LOWER.fullmatch, words))
    if higher == lower or any(map(_INVERTING.fullmatch, words)):
        return None
    return higher


def listed(names: Iterable[str]) -> str:
    """For a message."""
    return one_line(", ".join(names), 300) or "none"
