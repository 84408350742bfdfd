"""Where a running evaluation is stopped. Plain data, which the executors pass on."""

from bisect import bisect_right
from dataclasses import dataclass


@dataclass(frozen=True)
class Boundary:
    """From each of `steps` on, an evaluation whose lowest loss so far is above the ceiling stops.

    It goes to where the evaluation runs, so that a report needs no answer from the worker.
    """

    #: The loss is this weighted sum of the reported metrics.
    weights: dict[str, float]
    steps: list[float]
    ceilings: list[float]
    #: Whether it holds for reports that were read from printed lines too.
    for_printed: bool = False

    def reports_until_stop(self, steps: list[float], lowest: list[float]) -> int:
        """Of a run with these steps and lowest losses so far. All of them, if it isn't stopped.

        The runner, which imports nothing else of gatui, judges a live run in the same way.
        """
        for count, (step, loss) in enumerate(zip(steps, lowest, strict=True), 1):
            passed = bisect_right(self.steps, step)
            if passed and loss > self.ceilings[passed - 1]:
                return count
        return len(steps)
