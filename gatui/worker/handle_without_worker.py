"""Carries out one command, in the calling process, where no worker is alive."""

import time
from contextlib import ExitStack, closing
from functools import cache

from gatui import commands
from gatui.executors.base import Submitter
from gatui.records import Phase
from gatui.storage.folder import Folder
from gatui.storage.store import Store
from gatui.worker.command_handler import CommandHandler

_POLL = 0.005


def handle_without_worker(folder: Folder, ticket: str, typed_key: str | None) -> None:
    """The caller holds the writer's lock."""
    with closing(Store(folder, writable=True)) as store, ExitStack() as executors:

        @cache
        def server() -> Submitter:
            from gatui.worker.objective import OpenObjective  # only a submit needs it

            objective = executors.enter_context(closing(OpenObjective(store, typed_key)))
            executor = objective.executor
            assert isinstance(executor, Submitter)
            desk.allowance.join(objective.key, time.time())
            return executor

        desk = CommandHandler(store, server)
        while True:
            for command in desk.serve(only=ticket):
                _show_in_state(store, command)
            if not desk.busy:
                break
            time.sleep(_POLL)
        store.publish(last=True)
        desk.acknowledge()


def _show_in_state(store: Store, command: commands.Command) -> None:
    course = store.state.course
    pauses = isinstance(command, commands.Pause) and course.phase.state not in (
        "finished",
        "failed",
    )
    if pauses or isinstance(command, commands.Rollback | commands.Restart):
        store.add(Phase(time.time(), "paused", course.pause_reason, ended=True))
    elif isinstance(command, commands.Stop) and (course.worker or course.phase.state == "paused"):
        store.add(Phase(time.time(), "stopped", command.reason, ended=True))
