"""The one API for reading and steering. The screen, the command line and Python all use it."""

from gatui.objectives.outcomes import Receipt
from gatui.session.session import Session, all_sessions

__all__ = ["Receipt", "Session", "all_sessions"]
