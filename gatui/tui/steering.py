"""Each way to steer a run, with the question that comes before it. Keys and `:` share these."""

import asyncio
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.strip import Strip

from gatui.errors import BadInput, GatuiError, ObjectiveChanged
from gatui.objectives.key import sendable
from gatui.session import Receipt
from gatui.session.history import SubmitPreview
from gatui.session.session import LONG_EVALUATION, longest_running
from gatui.settings.rules import has_server
from gatui.state import EvaluationStatus
from gatui.text import counted, duration, number
from gatui.tui import theme, vector_text
from gatui.tui.dialogs import Answer, Prompt, Question
from gatui.tui.run import Run
from gatui.tui.styled_text import BLANK, exact, line, wrapped

if TYPE_CHECKING:
    from gatui.tui.app import Feedback, GatuiApp

#: The worker records its new state a moment after it has answered a command.
_ECHO_SECONDS = 0.1


class Steering:
    def __init__(self, cockpit: "GatuiApp", run: Run) -> None:
        self._cockpit, self._run = cockpit, run
        self._session, self._state = run.session, run.state

    # Running

    def toggle(self) -> None:
        def pause_or_resume(**answers: Any) -> str:
            # Decided when its turn comes, since an earlier command may still be under way.
            return self._session.pause() if self._run.is_going else self._session.resume(**answers)

        self._run.refresh()
        (self.send if self._run.is_going else self._start)(pause_or_resume)

    def pause(self) -> None:
        self.send(self._session.pause)

    def resume(self) -> None:
        self._start(self._session.resume)

    def step(self, generations: int = 1) -> None:
        self._start(partial(self._session.step, generations))

    def _start(self, command: Callable[..., str | Receipt]) -> None:
        self._with_key(partial(self.send, command, slow=True))

    def stop(self) -> None:
        status = self._run.status
        if status.ended:
            raise BadInput("no worker is running: space starts one, and q leaves")
        text = "Every result stays, and space or 'gatui resume' goes on from here."
        answers = [Answer("y", "stop", partial(self.send, self._session.stop))]
        if status.running:
            text += (
                f"\n\nStill running: {counted(len(status.running), 'evaluation')}, for up to "
                f"{duration(longest_running(status))}. Killing loses that work, so y waits if one "
                f"has had {duration(LONG_EVALUATION)}."
            )
            kill = partial(self._session.stop, kill=True)
            answers.append(Answer("k", "kill and stop now", partial(self.send, kill)))
        self._cockpit.open(Question("Stop the worker?", text, *answers))

    # The search

    def set(self, changes: Mapping[str, Any], *, replan: bool = False) -> None:
        self.send(partial(self._session.set, changes, replan=replan))

    def switch_to_auto(self) -> None:
        if self._state.settings.search.strategy == "auto":
            raise BadInput("the strategy is auto already")
        self._ask(
            "Switch to auto?",
            "auto learns from every result so far, and needs far fewer evaluations than a genetic "
            "algorithm. You can switch back with e.",
            Answer("y", "switch", partial(self.set, {"search.strategy": "auto"})),
        )

    def rollback(self, generation: int, then: Callable[[], object] = lambda: None) -> None:
        def go(with_settings: bool) -> None:
            then()
            self.send(partial(self._session.rollback, id=generation, with_settings=with_settings))

        self._ask(
            f"Roll back to generation {self._state.generations.number(generation)}?",
            "The run pauses there, and goes on as a new branch. Later generations stay in the "
            "history: no result is lost and no budget comes back. u undoes it.",
            Answer("y", "roll back", partial(go, False)),
            Answer("w", "with the settings that it had", partial(go, True)),
        )

    def undo_rollback(self) -> None:
        self._ask(
            "Undo the last rollback or restart?",
            "The run pauses where it stood before that. Nothing is lost.",
            Answer("y", "undo", partial(self.send, self._session.undo_rollback)),
        )

    def restart(self, changes: Mapping[str, Any] | None = None) -> None:
        def go() -> str:
            if changes:
                self._session.set(changes)
            return self._session.restart()

        edits = "".join(f"\nWith {key} = {exact(new)}" for key, new in (changes or {}).items())
        self._ask(
            "Restart from a fresh first population?",
            "The run pauses at the start of a new line. Old lines, results and the spent budget "
            f"stay. u undoes it.{edits}",
            Answer("y", "restart", partial(self.send, go)),
        )

    # Vectors

    def ask_for_vectors(self) -> None:
        space = self._state.space
        example = vector_text.as_json(space, space.decode(space.snap((space.low + space.high) / 2)))
        hint = f"Type or paste {counted(space.size, 'value')}, or a file's name. Like: {example}"
        self._cockpit.open(Prompt("Inject into the next generation", self.injection, hint=hint))

    def injection(self, given: object) -> Callable[[], None]:
        """Checks `given` now, and returns what injects it."""
        return partial(self.send, partial(self._session.inject, self._session.read_vectors(given)))

    def strike(self, id: int) -> None:
        undo = self._state.evaluations.standing(id) is EvaluationStatus.STRUCK
        self.send(partial(self._session.strike, id, undo=undo))

    def retry(self, id: int | None = None) -> None:
        self.send(partial(self._session.retry, id))

    def submit(self, id: int | None) -> None:
        preview = self._run.history.preview_submit(self._session.submission(id, None))
        submit = partial(self._session.submit, preview.id)
        send = partial(self._with_key, partial(self.send, submit, slow=True, aside=True))
        self._cockpit.open(
            Question(
                f"Submit #{preview.id}?",
                partial(self._submission, preview),
                Answer("y", "submit again" if preview.earlier else "submit", send),
            )
        )

    def _submission(self, preview: SubmitPreview, width: int, height: int) -> list[Strip]:
        state, best = self._state, self._run.status.best
        assert preview.id is not None
        notes = wrapped(self._cost_of_submit(), width)
        if (standing := state.evaluations.standing(preview.id)) is not EvaluationStatus.OK:
            notes += wrapped(f"! Its result is {standing.word}.", width, theme.WARN)
        elif best and best.id != preview.id:
            notes += wrapped(f"The best is #{best.id}, at {number(best.fitness)}.", width)
        for earlier in preview.earlier[-1:]:
            ago = duration(time.time() - earlier.submission.at)
            warning = f"! Submitted already, {ago} ago ({earlier.status}): {earlier.reply}"
            notes += wrapped(warning, width, theme.WARN, most=2)
        values = vector_text.grid(state.space, preview.values, width, height - len(notes) - 3)
        return [line(*vector_text.scores(state, preview.id)), BLANK, *values, BLANK, *notes]

    def _cost_of_submit(self) -> str:
        budget = self._run.status.budget
        if not has_server(self._state.settings.objective):
            return "It costs nothing: the choice is written to a file in the session's folder."
        if budget.per_day is None:
            return "It costs 1 request, which the total does not count."
        left = max(0, budget.per_day - budget.used_today)
        return f"It costs 1 request. {left:,} of today's {budget.per_day:,} are left."

    # Carrying it out

    def send(
        self, command: Callable[..., str | Receipt], *, slow: bool = False, aside: bool = False
    ) -> None:
        """Runs a blocking call in a thread, and shows its outcome.

        Keys soon pass a `slow` one, so it must change no row. Commands pass only one set `aside`.
        """
        self._cockpit.show_message("working…", theme.DIM)
        self._cockpit.start(self._carry_out(command, aside), slow=slow)

    async def _carry_out(self, command: Callable[..., str | Receipt], aside: bool) -> None:
        cockpit = self._cockpit
        try:
            async with self._run.command_lock:
                self._run.refresh()
                call = cockpit.in_thread(lambda: self._outcome(command()))
                await asyncio.wait([call], timeout=0 if aside else None)
            cockpit.show_message(*await call)
        except ObjectiveChanged as error:
            keep, drop = (
                partial(self._start, partial(command, keep_scores=k)) for k in (True, False)
            )
            # It opens unasked, so its answers are keys that do nothing anywhere else.
            self._ask(
                "The objective has changed",
                str(error).partition("\n")[0],
                Answer("K", "keep the old scores", keep),
                Answer("D", "disown them", drop),
            )
        except (GatuiError, OSError) as error:
            cockpit.show_message(str(error), theme.BAD)
        cockpit.follow(now=True)
        cockpit.set_timer(_ECHO_SECONDS, cockpit.follow)

    def _outcome(self, answer: str | Receipt) -> "Feedback":
        if isinstance(answer, str):
            return answer, theme.GOOD
        if answer.status == "refused":
            self._session.key = None  # it may be mistyped
        style = theme.GOOD if answer.status == "accepted" else theme.BAD
        return f"submit {answer.status}: {answer.reply}", style

    def _with_key(self, then: Callable[[], None]) -> None:
        """Asks at once where a key is missing, so that one typed ahead never runs as commands."""
        objective = self._state.settings.objective

        def take(key: str) -> Callable[[], None]:
            if not key:
                raise BadInput("type the key, or press esc")
            self._session.key = sendable(key, objective)
            return then

        self._run.refresh()
        if self._run.status.ended and not self._session.key and self._run.key_must_be_typed:
            hint = f"Type or paste it here. To skip this next time, put it in {objective.key_env}."
            title = "The server's key (never stored)"
            self._cockpit.open(Prompt(title, take, hint=hint, secret=True))
        else:
            then()

    def _ask(self, title: str, text: str, *answers: Answer) -> None:
        self._cockpit.clear_message()
        self._cockpit.open(Question(title, text, *answers))
