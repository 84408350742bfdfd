"""Settings as plain typed data. Nothing here imports NumPy, so that commands start quickly."""

from gatui.settings.schema import (
    Budget,
    Elitist,
    Fitness,
    Metric,
    Objective,
    Param,
    Sbx,
    Search,
    Settings,
    SpaceTable,
    Value,
)

__all__ = [
    "Budget",
    "Elitist",
    "Fitness",
    "Metric",
    "Objective",
    "Param",
    "Sbx",
    "Search",
    "Settings",
    "SpaceTable",
    "Value",
]
