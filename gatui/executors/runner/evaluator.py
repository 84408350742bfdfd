"""The process that imports the user's function, and calls it."""

import collections
import functools
import importlib
import inspect
import os
import pickle
import reprlib
import socket
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .messages import CHANNEL, Job, RunnerReply, receive, send
from .returned import reply_for
from .sources import SourceSnapshot

_OUR_FOLDER = str(Path(__file__).parent)


class _LoadError(Exception):
    """The objective is not there, or is no function of one argument."""


def named(names: tuple[str, ...], values: Sequence[Any]) -> Any:
    return _tuple_type(names)._make(values)


@functools.cache
def _tuple_type(names: tuple[str, ...]) -> Any:
    make: Any = collections.namedtuple
    kind = make("Parameters", names)
    # So that an objective can hand its argument to processes of its own.
    kind.__reduce__ = lambda self: (named, (names, tuple(self)))
    return kind


def _load(job: Job, snapshot: SourceSnapshot) -> Callable[[list[Any]], object]:
    function = pickle.loads(job["function"]) if "function" in job else _import(job, snapshot)
    if not callable(function):
        raise _LoadError(f"it is {reprlib.repr(function)}, not a function.")
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except TypeError as error:
        raise _LoadError(
            f"it must take one argument, which holds all the values ({error})."
        ) from None
    except ValueError:
        pass  # compiled functions may have no signature
    names = job["names"]
    if names:
        return lambda values: function(named(names, values))
    import numpy  # after the user's module, which may set it up

    return lambda values: function(numpy.array(values, dtype=float))


def _import(job: Job, snapshot: SourceSnapshot) -> Any:
    sys.argv = [job["file"] if "file" in job else job["module"]]
    if "file" in job:
        module = snapshot.import_file(job["file"])
    else:
        module = importlib.import_module(job["module"])
    found = module
    for name in job["attribute"].split("."):
        if not hasattr(found, name):
            own = [
                each
                for each, value in vars(module).items()
                if inspect.isfunction(value) and value.__module__ == module.__name__
            ]
            offer = f" It has {', '.join(own[:8])}." if own else ""
            raise _LoadError(f"{sys.argv[0]} has no {job['attribute']}.{offer}")
        found = getattr(found, name)
    return found


def _load_error(error: BaseException) -> RunnerReply:
    if isinstance(error, _LoadError):
        return {"kind": "load_error", "reason": str(error)}
    if isinstance(error, SyntaxError):
        reason = f"{error.filename}, line {error.lineno}: syntax error: {error.msg}."
    elif isinstance(error, ImportError):
        reason = (
            f"an import failed in {sys.executable}: {str(error)[:200]}. "
            "Install gatui beside the model, or use objective.command."
        )
    else:
        frames = _frames(error)
        place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
        reason = f"loading it raised {_summary(error)}{place}."
    return {"kind": "load_error", "reason": reason}


def _evaluate(function: Callable[[list[Any]], object], values: list[Any]) -> RunnerReply:
    try:
        return reply_for(function(values))
    except BaseException as error:  # sys.exit too
        trace = traceback.TracebackException.from_exception(error)
        trace.stack = _frames(error)
        output = "".join(trace.format())[-20_000:]
        return {"kind": "failed", "reason": _summary(error), "output": output}


def _frames(error: BaseException) -> traceback.StackSummary:
    frames = traceback.extract_tb(error.__traceback__)
    return traceback.StackSummary.from_list(
        [frame for frame in frames if not frame.filename.startswith((_OUR_FOLDER, "<frozen"))]
    )


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:1000]}".removesuffix(": ")


def main() -> None:
    os.set_inheritable(CHANNEL, False)
    channel: Any = socket.socket(fileno=CHANNEL).makefile("rwb")
    job: Job = receive(channel)
    pid = os.getpid()
    snapshot = SourceSnapshot(job["directory"], job["sources"], job["import_path"])
    try:
        function = _load(job, snapshot)
    except BaseException as error:
        send(channel, _load_error(error))
        return
    reply: RunnerReply = {"kind": "ready"}
    while os.getpid() == pid:  # a fork that returns from the objective must not answer too
        reply["sources"] = snapshot.take_new()
        send(channel, reply)
        values = receive(channel)
        if values is None:
            return
        reply = _evaluate(function, values)
    os._exit(0)
