"""What to lower. It is the loss, except under a negative train factor.

There a small gap counts only near the lowest train + validation, so the search takes turns: it
lowers that total, and then closes the gap without leaving it.
"""

import numpy as np

from gatui.space import Floats
from gatui.state.ranking import GAP_TOLERANCE
from gatui.strategies.base import History

_STEEPNESS = 10


def seeks_gap(history: History) -> bool:
    if history.fitness.train_factor >= 0 or not history.valid.any():
        return False
    return not np.isnan(history.scores[history.valid.argmax(), 1])


def total_error(history: History) -> Floats:
    return np.where(history.valid, history.scores[:, 0] + history.scores[:, 1], np.inf)


def blended(history: History) -> Floats:
    """One loss for a method that can't take turns."""
    return total_error(history) + history.loss if seeks_gap(history) else history.loss


def penalized_gap(history: History, known: int) -> Floats:
    """The gap, rising steeply as the total nears the limit that the first `known` rows set."""
    total = total_error(history)
    lowest = total[:known].min() if history.valid[:known].any() else total.min()
    excess = np.maximum(total - lowest - 0.8 * GAP_TOLERANCE * abs(lowest), 0)
    return np.asarray(np.hypot(history.loss, _STEEPNESS * excess))
