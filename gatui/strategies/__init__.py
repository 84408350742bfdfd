"""The search strategies, by name. Each is imported when first used, since SciPy is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from gatui.strategies.base import Strategy

STRATEGIES = {
    "auto": "gatui.strategies.auto",
    "sbx": "gatui.strategies.sbx",
    "elitist": "gatui.strategies.elitist",
    "cma": "gatui.strategies.cma",
}


def load(name: str) -> "Strategy":
    return cast("Strategy", import_module(STRATEGIES[name]))
