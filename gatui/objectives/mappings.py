"""The metrics in a function's dict or a server's JSON object."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from gatui import limits
from gatui.metrics import Metrics
from gatui.text import one_line


def leaves(mapping: Mapping[str, Any], depth: int = 1) -> Iterator[tuple[str, Any]]:
    """Every value that is no dict, under its keys joined by dots."""
    for key, value in mapping.items():
        if not isinstance(value, Mapping):
            yield key, value
        elif depth < limits.NESTING:
            for inner, leaf in leaves(value, depth + 1):
                yield f"{key}.{inner}", leaf


def metrics_in(mapping: Mapping[str, Any]) -> Metrics:
    """Booleans are 0 and 1, and None is NaN. Whatever else is no number is left out."""
    metrics = {}
    for path, value in leaves(mapping):
        name = metric_name(path)
        if name and value is None:
            metrics[name] = math.nan
        elif name and isinstance(value, int | float):
            metrics[name] = float(value)
    return metrics


def metric_name(text: str) -> str:
    return one_line(text, limits.METRIC_NAME_CHARACTERS)
