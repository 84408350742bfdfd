"""What to lower. It is the loss, except under a negative train factor.

There a small gap counts only near the lowest train + validation, so the search takes turns: it
lowers that total, and then closes the gap without leaving it.
"""

import numpy as np

from gatui.space import Floats
from gatui.state.ranking import GAP_TOLERANCE
from gatui.strategies.base import History

_STEEPNESS = 10
#: Errors are cut off here, so that sums of them don't overflow.
_HUGE = 1e300


def seeks_gap(history: History) -> bool:
    if history.fitness.train_factor >= 0 or not history.valid.any():
        return False
    return not np.isnan(history.scores[history.valid.argmax(), 1])


def total_error(history: History) -> Floats:
    return np.where(history.valid, np.clip(history.scores, -_HUGE, _HUGE).sum(axis=1), np.inf)


def blended(history: History) -> Floats:
    """One loss for a method that can't take turns."""
    return total_error(history) + _gap(history) if seeks_gap(history) else history.loss


def penalized_gap(history: History, known: int) -> Floats:
    """The gap, rising steeply as the total nears the limit that the first `known` rows set."""
    total = total_error(history)
    lowest = total[:known].min() if history.valid[:known].any() else total.min()
    excess = np.maximum(total - lowest - 0.8 * GAP_TOLERANCE * abs(lowest), 0)
    return np.asarray(np.hypot(_gap(history), _STEEPNESS * excess))


def without_penalty(loss: Floats) -> Floats:
    """`loss`, with infinity for a huge constant that an objective returns instead of failing."""
    worst = loss.max(where=loss < np.inf, initial=-np.inf)
    is_worst = loss == worst
    if worst < 1e50 and np.count_nonzero(is_worst) < 2:
        return loss
    others = loss[loss < worst] / 4  # quartered, so that differences don't overflow
    if len(others) and (worst / 4 - others.min()) / 1e3 > max(np.ptp(others), abs(others.min())):
        return np.where(is_worst, np.inf, loss)
    return loss


def _gap(history: History) -> Floats:
    return np.where(history.valid, np.minimum(history.loss, _HUGE), np.inf)
