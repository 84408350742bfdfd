"""What runs inside Dask's scheduler and workers. It is sent by value, and imports no gatui."""

import asyncio
import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker
from distributed.utils import sync


class PoolPlugin(WorkerPlugin):
    """Keeps a pool on each Dask worker, those that join later too."""

    def __init__(self, name: str, runner: dict[str, bytes], job: Any) -> None:
        self.name = name
        self._runner = runner
        self._job = job
        self.pool: Any = None

    def setup(self, worker: Any) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="gatui-", dir=worker.local_directory))
        _write(self._scratch / self.name, self._runner)
        directory = Path(self._job["directory"])
        own = self._job["sources"]
        if not _can_run_in(directory, self._job):
            # Deep enough that the modules above the project stay within the scratch folder.
            depth = max((Path(name).parts.count("..") for name in own), default=0)
            directory = self._scratch.joinpath(*["project"] * (depth + 1))
            _write(directory, own)
        sys.path.append(str(self._scratch))
        try:
            pool = importlib.import_module(f"{self.name}.pool")
        finally:
            sys.path.remove(str(self._scratch))
        slots = worker.state.nthreads
        self.pool = pool.Pool(self._job | {"directory": str(directory)}, slots, slots)

    async def teardown(self, worker: Any) -> None:
        if self.pool:
            await asyncio.to_thread(self.pool.close)
        shutil.rmtree(self._scratch, ignore_errors=True)
        for module in [module for module in sys.modules if module.startswith(self.name)]:
            del sys.modules[module]


class RunOncePlugin(SchedulerPlugin):
    """Lets each task run at most once, and ends the pools when the client goes.

    Left alone, Dask runs a lost worker's tasks again, unseen by any budget, and never interrupts a
    task that is running.
    """

    def __init__(self, name: str, client: str) -> None:
        self.name = name
        self._client = client
        self._claims: dict[str, str] = {}

    async def start(self, scheduler: Any) -> None:
        def claim(key: str, worker: str) -> bool:
            # A second run may ask only after the client has given the task up.
            if key in self._claims or key not in scheduler.tasks:
                return False
            self._claims[key] = worker
            return True

        scheduler.handlers[self.name] = claim

    def transition(self, key: Any, start: Any, finish: Any, *args: Any, **kwargs: Any) -> None:
        if finish == "forgotten":
            self._claims.pop(key, None)

    def remove_worker(self, scheduler: Any, worker: str, **kwargs: Any) -> None:
        for key, claimant in self._claims.items():
            task = scheduler.tasks.get(key)
            if claimant == worker and task and task.state != "memory":
                scheduler.log_event(self.name, {"key": key, "worker": worker})

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            del scheduler.handlers[self.name]
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


async def check(name: str, dask_worker: Any) -> Any:
    return await asyncio.to_thread(dask_worker.plugins[name].pool.prepare)


def task(name: str, key: str, request: Any) -> Callable[[], Any]:
    """A closure, which Dask sends by value and doesn't search for the keys of other tasks."""

    def evaluate() -> Any:
        worker: Any = get_worker()
        claim = getattr(worker.scheduler, name)
        if not sync(worker.loop, claim, key=key, worker=worker.address):
            return {"kind": "lost", "reason": "the Dask worker that ran it is gone"}
        call = sys.modules[f"{name}.pool"].PoolCall(request, lambda progress: None)
        return worker.plugins[name].pool.evaluate(call)

    return evaluate


def _can_run_in(directory: Path, job: Any) -> bool:
    """A function's modules come from the job, but a command reads what this machine has."""
    sources = job["sources"]
    # Path.exists raises where the folder is someone else's.
    if not all(os.access(directory / name, os.R_OK) for name in (".", *sources)):
        return False
    if "program" not in job:
        return True
    return all((directory / name).read_bytes() == source for name, source in sources.items())


def _write(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o700)
