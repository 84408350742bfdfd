"""The worker's loop: record what has ended, serve the inbox, then plan or call what is next."""

import math
import time
from collections.abc import Callable
from typing import cast

from msgspec.structs import replace

from gatui import commands, quota_day
from gatui.decisions import limits, planning
from gatui.executors.base import Submitter
from gatui.records import Event, Phase, Result, RunState
from gatui.settings.rules import has_server
from gatui.storage.store import Store
from gatui.text import counted
from gatui.worker.command_handler import CommandHandler
from gatui.worker.dispatcher import Calls
from gatui.worker.objective import OpenObjective
from gatui.worker.quota import Denial

#: Seconds between looks at the inbox, and between rewrites of the summary.
_TICK, _PUBLISH = 0.02, 0.1
#: How long a stop that kills lets evaluations finish first.
_GRACE = 2.0


class Loop:
    def __init__(
        self, store: Store, objective: OpenObjective, tell: Callable[[Phase], None]
    ) -> None:
        self._store, self._state, self._course = store, store.state, store.state.course
        self._objective, self._tell = objective, tell
        self.desk = CommandHandler(
            store, lambda: cast(Submitter, objective.executor), objective.take_up_changes
        )
        self.calls = Calls(store, objective, self.desk.allowance, self.desk.health)
        #: Commands from signal handlers.
        self.interruptions: list[commands.Stop] = []
        self._stop: commands.Stop | None = None
        self._kill_at = math.inf
        self._wake_at = math.inf
        self._asked_again = False
        self._watch_for_reset()

    def run(self) -> Phase:
        """Returns the last phase, which the caller records once the executor is closed."""
        served = published = -math.inf
        while True:
            if (now := time.monotonic()) >= served + _TICK:
                served = now
                self._serve()
            phase = self._advance()
            if phase.ended and not self.desk.busy:
                return phase
            if not phase.ended:
                self._enter(phase)
            self._store.commit()
            if self.desk.has_replies or (self._store.unpublished and now >= published + _PUBLISH):
                published = now
                self.desk.acknowledge()
            self.calls.collect(max(0.0, min(_TICK, self._wake_at - time.time())))

    def _enter(self, phase: Phase) -> None:
        if replace(self._course.phase, at=phase.at) != phase:
            self._store.add(phase)
            if phase is self.desk.health.refusal:
                self._tell(phase)

    def _serve(self) -> None:
        budget = self._state.settings.budget
        if time.time() >= self._next_reset:
            self._watch_for_reset()
            if budget.per_day and budget.on_reset == "pause" and not self._course.paused:
                self.desk.carry_out(commands.Pause("a new day has begun; resume to spend it"))
        done = self.desk.serve()
        while self.interruptions:
            done.append(self.interruptions.pop(0))
            self.desk.carry_out(done[-1])
        for command in done:
            match command:
                case commands.Stop():
                    self._begin_stopping(command)
                case commands.Resume():
                    self._stop, self._kill_at = None, math.inf
                case commands.Set():
                    self._objective.executor.shrink(self._state.settings.objective.workers)
                    self._watch_for_reset()

    def _watch_for_reset(self) -> None:
        self._next_reset = quota_day.trusted_bounds(self._state.settings.budget, time.time())[1]

    def _begin_stopping(self, stop: commands.Stop) -> None:
        if stop.kill and self._stop and self._stop.kill:
            self._kill_at = time.time()
        elif stop.kill and not has_server(self._state.settings.objective):
            # A request is already paid for and has a deadline, so only a second stop drops it.
            self._kill_at = time.time() + _GRACE
        self._stop = stop

    def _advance(self) -> Phase:
        """Does all that can be done now, and says where that leaves the run."""
        course, self._wake_at = self._course, math.inf
        while True:
            if not self._stop and limits.seems_broken(self._state):
                return self._ending("failed", self._failure())
            due = next(self.calls.due(), None) is not None
            if course.open and not (course.open.waiting or course.running or due):
                self._store.add(planning.completed_generation(self._state))
            if self._stop:
                return self._ending("stopped", self._stop.reason)
            if course.paused:
                return Phase(time.time(), "paused", course.pause_reason)
            if not (over := limits.limit_reached(self._state)):
                if due or course.running:
                    return self._call()
                over = self._plan()
            if over and not self._ask_once_more():
                return self._finishing(over)

    def _ask_once_more(self) -> bool:
        """Vectors that were set aside get a last try before the run finishes."""
        if self._asked_again or not (ids := list(self._course.unanswered)):
            return False
        self._asked_again = True
        summary = f"{counted(len(ids), 'unanswered evaluation')} to try again"
        self._store.add(Event("retry", time.time(), summary, ids=ids))
        return True

    def _plan(self) -> str | None:
        self._store.commit()  # a proposal can take long, and results must not wait for it
        planned = planning.next_plan(self._state, self._store.plan_of(self._course.head))
        if isinstance(planned, str):
            return planned
        self._store.add(*planned)
        return None

    def _call(self) -> Phase:
        if self.calls.room() > 0 and self._objective.script_has_changed():
            self.desk.carry_out(commands.Pause("the command's script has changed; resume to go on"))
            return Phase(time.time(), "paused", self._course.pause_reason)
        # No call may fall in a new day before `_serve` has seen the reset.
        held = None if self.desk.submit_waits else self.calls.start(before=self._next_reset)
        if isinstance(held, Denial):
            self._wake_at = held.until
            held = self._out_of_quota(held) if held.used is not None else None
        return held if held and not self._course.running else Phase(time.time(), "running")

    def _out_of_quota(self, denial: Denial) -> Phase:
        budget, now = self._state.settings.budget, time.time()
        reason = f"today's quota is spent: {denial.used:,} of {budget.per_day:,} requests used"
        if denial.until - now < quota_day.CLOCK_MARGIN:
            reason = "the quota has reset; waiting a minute more, in case the clocks differ"
        elif kept := max(0, (budget.per_day or 0) - (denial.used or 0)):
            reason += f", {kept:,} kept for submits"
        return Phase(now, "waiting", reason, denial.until)

    def _failure(self) -> str:
        results = self._course.results
        reason = self._store.get(Result, results - 1).reason if results else ""
        return limits.failure_in_words(self._state, reason)

    def _finishing(self, reason: str) -> Phase:
        if self._course.spent and limits.has_never_succeeded(self._state):
            return self._ending("failed", self._failure())
        return self._ending("finished", reason)

    def _ending(self, state: RunState, reason: str) -> Phase:
        now, running = time.time(), len(self._course.running)
        if running and now < self._kill_at:
            word = "stopping" if self._stop else "ending"
            return Phase(now, "running", f"{word}: waiting for {counted(running, 'evaluation')}")
        return Phase(now, state, reason, ended=True)
