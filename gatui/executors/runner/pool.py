"""As many supervisors as there are evaluations at once."""

import contextlib
import os
import signal
import subprocess
import threading
from typing import Any

from .family import kill_family
from .messages import Job, Report, python_running, receive, send

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class _Supervisor:
    def __init__(self, secret_variable: str, threads: int) -> None:
        self.threads = threads
        environment = {"PYTHONUNBUFFERED": "1", **os.environ}
        environment.pop(secret_variable, None)
        # The others fall back on OMP_NUM_THREADS, so setting them would overrule the user.
        if "OMP_NUM_THREADS" not in environment:
            environment = dict.fromkeys(_THREAD_VARIABLES, str(threads)) | environment
        self._process: Any = subprocess.Popen(
            python_running("supervisor"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        )

    def ask(self, message: object) -> Report:
        try:
            send(self._process.stdin, message)
        except (OSError, ValueError):
            return {"kind": "unfit", "reason": "its supervisor has ended", "last": True}
        report: Report | None = None
        with contextlib.suppress(ValueError):  # closed by another thread
            report = receive(self._process.stdout)
        return report or {"kind": "lost", "reason": "it was ended from outside", "last": True}

    def dismiss(self) -> None:
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def join(self) -> None:
        self.dismiss()
        try:
            status = self._process.wait(10)
        except subprocess.TimeoutExpired:
            status = -signal.SIGKILL
        if status:  # it had no chance to clean up
            kill_family(self._process.pid)
            self._process.wait()
        self._process.stdout.close()


class Pool:
    """Its methods block, and any number of threads may call them."""

    def __init__(self, job: Job, cores: int, workers: int) -> None:
        self._job, self._cores, self._workers = job, cores, workers
        self._lock = threading.Lock()
        self._idle: list[_Supervisor] = []
        self._alive: set[_Supervisor] = set()
        self._busy = 0
        self._closed = False

    def check(self) -> Report:
        """Loads the objective without calling it."""
        return self._on_new_supervisor(None)

    def evaluate(self, argument: list[Any], timeout: float | None) -> Report:
        """`argument` is the values for a function, and the whole command line for a command."""
        with self._lock:
            self._busy += 1
            self._workers = max(self._workers, self._busy)
            supervisor = self._idle.pop() if self._idle else None
        try:
            if supervisor and supervisor.threads != self._threads():
                self._retire(supervisor)
            elif supervisor:
                report = self._settle(supervisor, supervisor.ask((argument, timeout)))
                if report["kind"] != "unfit":  # else it died while idle, and nothing has run
                    return report
            return self._on_new_supervisor((argument, timeout))
        finally:
            with self._lock:
                self._busy -= 1

    def shrink(self, workers: int) -> None:
        with self._lock:
            self._workers = workers
            spare = self._idle[max(0, workers - self._busy) :]
            del self._idle[max(0, workers - self._busy) :]
        for supervisor in spare:
            self._retire(supervisor)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._idle.clear()
            supervisors = list(self._alive)
        for supervisor in supervisors:
            supervisor.dismiss()
        for supervisor in supervisors:
            supervisor.join()

    def _threads(self) -> int:
        return max(1, self._cores // self._workers)

    def _on_new_supervisor(self, request: tuple[list[Any], float | None] | None) -> Report:
        try:
            with self._lock:
                if self._closed:
                    return {"kind": "unfit", "reason": "its pool has closed"}
                supervisor = _Supervisor(self._job["secret_variable"], self._threads())
                self._alive.add(supervisor)
                job = self._job.copy()
        except OSError as error:
            return {"kind": "unfit", "reason": f"cannot start a process: {error.strerror}."}
        report = supervisor.ask(job)
        if report["kind"] == "lost":
            report = {"kind": "unfit", "reason": "its supervisor ended while loading it."}
        if report["kind"] == "ready" and request:
            self._keep_sources(report)
            report = supervisor.ask(request)
        return self._settle(supervisor, report)

    def _settle(self, supervisor: _Supervisor, report: Report) -> Report:
        self._keep_sources(report)
        with self._lock:
            wanted = len(self._idle) + self._busy <= self._workers and not self._closed
            if wanted and report["kind"] != "unfit" and not report.get("last"):
                self._idle.append(supervisor)
                return report
        if report["kind"] == "lost":
            supervisor.join()  # the next attempt must not run beside what is left of this one
        self._retire(supervisor)
        return report

    def _keep_sources(self, report: Report) -> None:
        if new := report.pop("sources", None):
            with self._lock:
                self._job["sources"] = new | self._job["sources"]

    def _retire(self, supervisor: _Supervisor) -> None:
        def wait() -> None:
            supervisor.join()
            with self._lock:
                self._alive.discard(supervisor)

        threading.Thread(target=wait, daemon=True).start()
