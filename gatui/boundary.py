"""Where a running evaluation is stopped. Plain data, which the executors pass on."""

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
