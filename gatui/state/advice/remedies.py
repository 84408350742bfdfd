"""What can be done about a run, as changes of settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gatui.settings.catalog import value_of
from gatui.settings.changes import Changes
from gatui.state import State

WIDE, NARROW = (0.3, 1.7), (0.997, 1.003)


@dataclass(frozen=True)
class Advice:
    #: stagnation, diversity, gap, zero, bound or budget.
    kind: str
    evidence: str
    remedy: str
    #: New values of settings, by dotted key.
    changes: dict[str, Any]
    #: The remedy is a restart, after the changes if there are any.
    restart: bool = False


def not_in_force(state: State, changes: Changes) -> Changes:
    def held(key: str) -> Any:
        value = value_of(state.settings, key)
        return list(value) if isinstance(value, tuple) else value

    return {key: value for key, value in changes.items() if value != held(key)}


def _preset(state: State, factors: tuple[float, float], index: float, elitist: Changes) -> Changes:
    match state.settings.search.strategy:
        case "sbx":
            return {
                "search.sbx.mutation": "scale",
                "search.sbx.mutation_range": list(factors),
                "search.sbx.distribution_index": index,
            }
        case "elitist":
            return {f"search.elitist.{key}": value for key, value in elitist.items()}
    return {}


def explore(state: State) -> Changes:
    return _preset(state, WIDE, 2.0, {"elite": 0.3, "crossed": 0.3, "mutation_prob": 0.5})


def fine_tune(state: State) -> Changes:
    return _preset(state, NARROW, 5.0, {"elite": 0.2, "crossed": 0.8, "mutation_prob": 0.1})


PRESETS: dict[str, Callable[[State], Changes]] = {"explore": explore, "fine-tune": fine_tune}
