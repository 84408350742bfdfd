"""The places where evaluations run. Every evaluator process imports this, so it stays light."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatui.executors.base import Executor
    from gatui.settings import Objective

# The first of these settings that is set picks the module and the class.
_KINDS = {
    "demo": ("demo", "DemoExecutor"),
    "url": ("server", "ServerExecutor"),
    "scheduler": ("cluster", "ClusterExecutor"),
    "python": ("local", "LocalExecutor"),
    "function": ("local", "LocalExecutor"),
    "command": ("local", "LocalExecutor"),
}


def open_executor(
    objective: Objective, names: tuple[str, ...] | None, *, key: str | None, function: bytes | None
) -> Executor:
    """Raises BadInput for whatever can be found wrong without an evaluation.

    `names` is None for a plain vector, and `function` is the pickle of what `minimize` was given.
    """
    module, name = next(kind for setting, kind in _KINDS.items() if getattr(objective, setting))
    kind = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    executor: Executor = kind(objective, names, key=key, function=function)
    return executor
