"""Folds records into the present. Pure: nothing here reads or writes."""

from gatui.state.results import EvaluationStatus
from gatui.state.state import State

__all__ = ["EvaluationStatus", "State"]
