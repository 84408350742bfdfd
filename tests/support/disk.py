"""A disk that fills, for one process and without root: a limit on the size of its files."""

import resource
from contextlib import suppress

#: Whether a limit can be changed from outside.
CAN_FILL = hasattr(resource, "prlimit")


def fill(pid, size):
    """No file of the process can be written past `size` bytes."""
    with suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def make_room(pid):
    fill(pid, resource.RLIM_INFINITY)
