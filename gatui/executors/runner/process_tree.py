"""Finds and kills all that descends from a supervisor."""

import contextlib
import os
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_KILL_SECONDS = 3.0


def become_subreaper() -> None:
    """Keeps even a daemon in the tree. Without this, an orphan is known only by its session."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def kill_tree(leader: int) -> None:
    """Kills the session of `leader` and its descendants, except for this process."""
    deadline = time.monotonic() + _KILL_SECONDS
    # One of them may fork between the look and the kill.
    while time.monotonic() < deadline:
        members = _members(leader)
        if not members:
            return
        for pid in members:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)


def terminate_tree(leader: int) -> None:
    """Asks the same processes to end."""
    for pid in _members(leader):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGTERM)


def _members(leader: int) -> list[int]:
    import psutil

    found = []
    dead = set()
    children: dict[int, list[int]] = {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid and os.getsid(pid) == leader:
                found.append(pid)
            else:
                children.setdefault(process.ppid(), []).append(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                dead.add(pid)
    for pid in found:
        found += children.pop(pid, [])
    return [pid for pid in found if pid != os.getpid() and pid not in dead]
