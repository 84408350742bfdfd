"""Supervises one evaluator, or one command at a time, until its standard input closes."""

import contextlib
import os
import shutil
import socket
import sys
import time
from pathlib import Path

from .child_process import ChildProcess, ShutdownRequested
from .messages import Job, RunnerReply, RunnerRequest, python_running, receive, send
from .process_tree import become_subreaper

_LOAD_SECONDS = 3600
_EXIT_SECONDS = 1.0


class _FunctionRunner:
    """Keeps one evaluator process, which is called many times."""

    def __init__(self, child: ChildProcess) -> None:
        self._child = child
        self._socket, theirs = socket.socketpair()
        self._requests = self._socket.makefile("wb")
        self._replies = self._socket.makefile("rb")
        with theirs:
            child.spawn(python_running("evaluator", "-u", "-X", "faulthandler"), theirs.fileno())

    def load(self, job: Job) -> RunnerReply:
        reply = self._request(job, _LOAD_SECONDS)
        if reply["kind"] == "failed":
            reason = f"while loading with {sys.executable}, {reply['reason']}"
            return {"kind": "load_error", "reason": reason}
        return reply

    def evaluate(self, request: RunnerRequest) -> RunnerReply:
        return self._request(request["argument"], request["timeout"])

    def is_usable(self) -> bool:
        return not self._child.has_ended()

    def finish(self) -> None:
        """An idle evaluator gets a moment to flush its files and run its exit handlers."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        deadline = time.monotonic() + _EXIT_SECONDS
        while self._child.reap() and self.is_usable() and time.monotonic() < deadline:
            self._child.drain()
            time.sleep(0.005)

    def _request(self, message: object, timeout: float | None) -> RunnerReply:
        child = self._child
        with contextlib.suppress(OSError):  # then it has ended, which is reported below
            send(self._requests, message)
        reply = child.wait(timeout, child.has_ended, self._replies)
        if reply:
            return reply
        reason = (
            f"its process {child.describe_exit()}" if child.has_ended() else _timed_out(timeout)
        )
        child.kill()
        child.drain()
        return {"kind": "failed", "reason": reason, "last": True}


class _CommandRunner:
    """Starts a process for each evaluation."""

    def __init__(self, child: ChildProcess) -> None:
        self._child = child

    def load(self, job: Job) -> RunnerReply:
        program = job["program"]
        cause = _why_not_runnable(program) if program else None
        if cause:
            return {"kind": "load_error", "reason": f"cannot run {program}. {cause}."}
        return {"kind": "ready"}

    def evaluate(self, request: RunnerRequest) -> RunnerReply:
        from .scanner import OutputScanner  # a function's supervisor need not compile its patterns

        child = self._child
        arguments = request["argument"]
        timeout = request["timeout"]
        scanner = OutputScanner(request["metrics"])
        child.on_output = scanner.feed
        try:
            child.spawn(arguments)
        except (OSError, ValueError) as error:
            number = getattr(error, "errno", None)
            cause = os.strerror(number) if number else str(error)
            return {"kind": "failed", "reason": f"cannot start {arguments[0]}: {cause}"}
        child.wait(timeout, child.has_ended)
        how_it_ended = child.describe_exit() if child.has_ended() else None
        if how_it_ended:
            # The last line may still be on its way through a `tee`.
            child.wait(_EXIT_SECONDS, lambda: not child.pipes)
        child.kill()
        child.drain()
        if how_it_ended and child.status == 0:
            return {"kind": "printed", "printed": scanner.finish()}
        reason = f"the command {how_it_ended}" if how_it_ended else _timed_out(timeout)
        return {"kind": "failed", "reason": reason}

    def is_usable(self) -> bool:
        return True

    def finish(self) -> None:
        """Nothing runs between commands."""


def _why_not_runnable(program: str) -> str | None:
    path = shutil.which(program)
    if path is None and Path(program).is_file():
        spelled = program if "/" in program else f"./{program}"
        return f"Run chmod +x on it and write {spelled}, or put its interpreter first"
    if path is None:
        return f"It is not in {Path.cwd()}" if "/" in program else "It is not on the PATH"
    if not os.access(path, os.R_OK):
        return None
    with Path(path).open("rb") as file:
        head = file.read(256)
    if not head.startswith(b"#!"):
        return None if b"\0" in head else "Give it a first line such as #!/bin/sh"
    line = head[2:].partition(b"\n")[0]
    if line.endswith(b"\r"):
        return "Save it with Unix line endings"
    interpreter = os.fsdecode(b"".join(line.split()[:1]))
    return None if os.access(interpreter, os.X_OK) else f"Its #! line names a missing {interpreter}"


def _timed_out(timeout: float | None) -> str:
    return f"timed out after {timeout:g} s"


def _serve(job: Job, child: ChildProcess) -> None:
    os.chdir(job["directory"])
    runner = _CommandRunner(child) if "program" in job else _FunctionRunner(child)
    reply = runner.load(job)
    while True:
        reply["output"] = child.output.decode(errors="replace") + reply.get("output", "")
        send(sys.stdout.buffer, reply)
        request = child.await_request()
        if request is None:
            runner.finish()
            return
        if not runner.is_usable():
            reply = {"kind": "load_error", "reason": "its process ended while idle", "last": True}
            continue
        child.clear_output()
        began = time.monotonic()
        reply = runner.evaluate(request)
        reply["seconds"] = time.monotonic() - began


def main() -> None:
    job = receive(sys.stdin.buffer)
    if job:
        become_subreaper()
        child = ChildProcess(job["output_bytes"])
        try:
            with contextlib.suppress(ShutdownRequested, BrokenPipeError):
                _serve(job, child)
        finally:
            child.kill()
