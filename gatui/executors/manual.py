"""The executor of `objective.manual`, which runs nothing: the user asks for vectors."""

from collections.abc import Sequence

from gatui.boundary import Boundary
from gatui.executors.base import CallNews, CallOrder, Capacity


class ManualExecutor:
    """It has no slot, so it never gets a call."""

    def __init__(self, *_settings: object, **_options: object) -> None:
        pass

    def capacity(self, free: Sequence[int], wanted: int) -> Capacity:
        return Capacity(())

    def start(self, order: CallOrder) -> None:
        raise AssertionError("only an ask starts a call of objective.manual")

    def poll(self, patience: float) -> list[CallNews]:
        return []

    def set_boundary(self, call: int, boundary: Boundary | None) -> None:
        pass

    def kill(self, call: int) -> None:
        pass

    def shrink(self, workers: int) -> None:
        pass

    def close(self) -> None:
        pass
