"""Watches over one evaluator, or one command at a time, until its standard input closes."""

import contextlib
import os
import shutil
import socket
import sys
import time
from pathlib import Path
from typing import Any

from .family import adopt_orphans
from .messages import Job, Report, python_running, receive, send
from .watch import Dismissed, Watch

_LOAD_SECONDS = 3600
_EXIT_SECONDS = 1.0


class _Function:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._socket, theirs = socket.socketpair()
        self._questions, self._answers = self._socket.makefile("wb"), self._socket.makefile("rb")
        with theirs:
            watch.spawn(python_running("evaluator", "-u", "-X", "faulthandler"), theirs.fileno())

    def load(self, job: Job) -> Report:
        report = self._ask(job, _LOAD_SECONDS)
        if report["kind"] == "failed":
            reason = f"while loading with {sys.executable}, {report['reason']}"
            return {"kind": "unfit", "reason": reason}
        return report

    def evaluate(self, values: list[Any], timeout: float | None) -> Report:
        return self._ask(values, timeout)

    def can_go_on(self) -> bool:
        return not self._watch.has_ended()

    def finish(self) -> None:
        """An idle evaluator gets a moment to flush its files and run its exit handlers."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        deadline = time.monotonic() + _EXIT_SECONDS
        while self._watch.reap() and self.can_go_on() and time.monotonic() < deadline:
            self._watch.drain()
            time.sleep(0.005)

    def _ask(self, message: object, timeout: float | None) -> Report:
        watch = self._watch
        with contextlib.suppress(OSError):  # then it has ended, which is reported below
            send(self._questions, message)
        if report := watch.wait(timeout, watch.has_ended, self._answers):
            return report
        reason = f"its process {watch.ending()}" if watch.has_ended() else _timed_out(timeout)
        watch.kill()
        watch.drain()
        return {"kind": "failed", "reason": reason, "last": True}


class _Command:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def load(self, job: Job) -> Report:
        program = job["program"]
        if program and (obstacle := _obstacle(program)):
            return {"kind": "unfit", "reason": f"cannot run {program}. {obstacle}."}
        return {"kind": "ready"}

    def evaluate(self, arguments: list[str], timeout: float | None) -> Report:
        watch = self._watch
        try:
            watch.spawn(arguments)
        except (OSError, ValueError) as error:
            number = getattr(error, "errno", None)
            cause = os.strerror(number) if number else str(error)
            return {"kind": "failed", "reason": f"cannot start {arguments[0]}: {cause}"}
        watch.wait(timeout, watch.has_ended)
        ending = watch.ending() if watch.has_ended() else None
        if ending:
            # The last line may still be on its way through a `tee`.
            watch.wait(_EXIT_SECONDS, lambda: not watch.pipes)
        watch.kill()
        watch.drain()
        if ending and watch.status == 0:
            return {"kind": "printed", "stdout": watch.stdout.decode(errors="replace")}
        reason = f"the command {ending}" if ending else _timed_out(timeout)
        return {"kind": "failed", "reason": reason}

    def can_go_on(self) -> bool:
        return True

    def finish(self) -> None:
        """Nothing runs between commands."""


def _obstacle(program: str) -> str | None:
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


def _serve(job: Job, watch: Watch) -> None:
    os.chdir(job["directory"])
    subject = _Command(watch) if "program" in job else _Function(watch)
    report = subject.load(job)
    while True:
        report["output"] = watch.output.decode(errors="replace") + report.get("output", "")
        send(sys.stdout.buffer, report)
        if (request := watch.await_request()) is None:
            subject.finish()
            return
        if not subject.can_go_on():
            report = {"kind": "unfit", "reason": "its process ended while idle", "last": True}
            continue
        watch.forget_output()
        began = time.monotonic()
        report = subject.evaluate(*request)
        report["seconds"] = time.monotonic() - began


def main() -> None:
    if job := receive(sys.stdin.buffer):
        adopt_orphans()
        watch = Watch(job["output_bytes"])
        try:
            with contextlib.suppress(Dismissed, BrokenPipeError):
                _serve(job, watch)
        finally:
            watch.kill()
