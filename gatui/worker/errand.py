"""Serves the inbox once, in the calling process, where no worker is alive."""

import time
from contextlib import ExitStack, closing
from functools import cache

from gatui import commands
from gatui.executors.base import Submitter
from gatui.records import Phase
from gatui.storage.folder import Folder
from gatui.storage.store import Store
from gatui.worker.desk import Desk

_POLL = 0.005


def run_errand(folder: Folder, typed_key: str | None) -> None:
    """The caller holds the writer's lock."""
    with closing(Store(folder, writable=True)) as store, ExitStack() as executors:

        @cache
        def server() -> Submitter:
            from gatui.worker import objective  # only a submit needs it

            located = objective.located(store)
            key = objective.key_for(located, typed_key)
            executor = executors.enter_context(
                closing(objective.open_for(store, located, key, None))
            )
            assert isinstance(executor, Submitter)
            desk.allowance.join(key, time.time())
            return executor

        desk = Desk(store, server, live=False)
        while True:
            for command in desk.serve():
                _show_in_state(store, command)
            if not desk.busy:
                break
            time.sleep(_POLL)
        store.publish(last=True)
        desk.acknowledge()


def _show_in_state(store: Store, command: commands.Command) -> None:
    course = store.state.course
    if isinstance(command, commands.Pause | commands.Rollback | commands.Restart):
        store.add(Phase(time.time(), "paused", course.pause_reason, ended=True))
    elif isinstance(command, commands.Stop) and (course.worker or course.phase.state == "paused"):
        store.add(Phase(time.time(), "stopped", command.reason, ended=True))
