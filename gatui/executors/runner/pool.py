"""As many supervisors as there are evaluations at once."""

import contextlib
import os
import signal
import subprocess
import threading
from typing import Any

from .messages import Job, RunnerReply, RunnerRequest, python_running, receive, send
from .process_tree import kill_tree

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class _Supervisor:
    """The pool's end of a supervisor process."""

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

    def request(self, message: object) -> RunnerReply:
        try:
            send(self._process.stdin, message)
        except (OSError, ValueError):
            return {"kind": "load_error", "reason": "its supervisor has ended", "last": True}
        reply: RunnerReply | None = None
        with contextlib.suppress(ValueError):  # closed by another thread
            reply = receive(self._process.stdout)
        return reply or {"kind": "lost", "reason": "it was ended from outside", "last": True}

    def request_exit(self) -> None:
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def join(self) -> None:
        self.request_exit()
        try:
            status = self._process.wait(10)
        except subprocess.TimeoutExpired:
            status = -signal.SIGKILL
        if status:  # it had no chance to clean up
            kill_tree(self._process.pid)
            self._process.wait()
        self._process.stdout.close()


class Pool:
    """Its methods block, and any number of threads may call them."""

    def __init__(self, job: Job, cores: int, workers: int) -> None:
        self._job = job
        self._cores = cores
        self._workers = workers
        self._lock = threading.Lock()
        self._idle: list[_Supervisor] = []
        self._alive: set[_Supervisor] = set()
        self._busy = 0
        self._closed = False

    def check(self) -> RunnerReply:
        """Loads the objective without calling it."""
        return self._on_new_supervisor(None)

    def evaluate(self, request: RunnerRequest) -> RunnerReply:
        with self._lock:
            self._busy += 1
            self._workers = max(self._workers, self._busy)
            supervisor = self._idle.pop() if self._idle else None
        try:
            if supervisor and supervisor.threads != self._threads():
                self._stop_in_background(supervisor)
            elif supervisor:
                reply = self._release(supervisor, supervisor.request(request))
                if reply["kind"] != "load_error":  # else it died while idle, and nothing has run
                    return reply
            return self._on_new_supervisor(request)
        finally:
            with self._lock:
                self._busy -= 1

    def shrink(self, workers: int) -> None:
        with self._lock:
            self._workers = workers
            kept = max(0, workers - self._busy)
            spare = self._idle[kept:]
            del self._idle[kept:]
        for supervisor in spare:
            self._stop_in_background(supervisor)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._idle.clear()
            supervisors = list(self._alive)
        for supervisor in supervisors:
            supervisor.request_exit()
        for supervisor in supervisors:
            supervisor.join()

    def _threads(self) -> int:
        return max(1, self._cores // self._workers)

    def _on_new_supervisor(self, request: RunnerRequest | None) -> RunnerReply:
        try:
            with self._lock:
                if self._closed:
                    return {"kind": "load_error", "reason": "its pool has closed"}
                supervisor = _Supervisor(self._job["secret_variable"], self._threads())
                self._alive.add(supervisor)
                job = self._job.copy()
        except OSError as error:
            return {"kind": "load_error", "reason": f"cannot start a process: {error.strerror}."}
        reply = supervisor.request(job)
        if reply["kind"] == "lost":
            reply = {"kind": "load_error", "reason": "its supervisor ended while loading it."}
        if reply["kind"] == "ready" and request:
            self._keep_sources(reply)
            loaded = reply.get("sources", {})
            reply = supervisor.request(request)
            reply["sources"] = loaded | reply.get("sources", {})
        return self._release(supervisor, reply)

    def _release(self, supervisor: _Supervisor, reply: RunnerReply) -> RunnerReply:
        self._keep_sources(reply)
        with self._lock:
            wanted = len(self._idle) + self._busy <= self._workers and not self._closed
            if wanted and reply["kind"] != "load_error" and not reply.get("last"):
                self._idle.append(supervisor)
                return reply
        if reply["kind"] == "lost":
            supervisor.join()  # the next attempt must not run beside what is left of this one
        self._stop_in_background(supervisor)
        return reply

    def _keep_sources(self, reply: RunnerReply) -> None:
        new = reply.get("sources")
        if new:
            with self._lock:
                self._job["sources"] = new | self._job["sources"]

    def _stop_in_background(self, supervisor: _Supervisor) -> None:
        def wait() -> None:
            supervisor.join()
            with self._lock:
                self._alive.discard(supervisor)

        threading.Thread(target=wait, daemon=True).start()
