"""The application: a stack of pages, keys taken strictly in order, and the pace of live updates."""

import asyncio
import gc
import signal
import time
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.style import Style
from textual import events
from textual.app import App
from textual.geometry import Size
from textual.screen import Screen
from textual.widget import AwaitMount

from gatui.errors import GatuiError
from gatui.text import one_line
from gatui.tui import ink
from gatui.tui.driver import TerminalDriver
from gatui.tui.keys import STEER
from gatui.tui.view import View
from gatui.tui.widgets.field import Field

_POLL_SECONDS = 0.5
_MESSAGE_SECONDS = 10
#: The tables and plots of a busy run are redrawn only as often as this rate allows,
_BYTES_A_SECOND = 800
#: but are never older than this.
_STALEST_SECONDS = 2.0


@dataclass(frozen=True)
class Message:
    text: str
    style: Style | None
    at: float


class Cockpit(App[None], inherit_bindings=False):
    TITLE = "gatui"
    CSS_PATH = "cockpit.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, first_page: Callable[[], View]) -> None:
        super().__init__(driver_class=TerminalDriver, ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self._first_page = first_page
        self._opening: AwaitMount | None = None
        self._errands: set[asyncio.Task[None]] = set()
        #: When the page was last reloaded, and the bytes sent until then.
        self._reloaded = (0.0, 0)
        #: The outcome of the user's last action.
        self.message: Message | None = None

    def show(self) -> None:
        # What the imports made lives on anyway, and sweeping it would hold up a key by 50 ms.
        gc.freeze()
        self.run()
        if error := self._exception:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise GatuiError(
                f"the screen failed at {Path(place.filename).name}:{place.lineno} with "
                f"{one_line(repr(error))}\nThe run is not affected: attach again."
            )

    def _print_error_renderables(self) -> None:
        """Textual would print a traceback with every local variable, and one may be the key."""

    def get_default_screen(self) -> Screen[None]:
        return self._first_page()

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self.follow)
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)

    def on_resize(self, event: events.Resize) -> None:
        self.action_repaint(event.size)

    def action_repaint(self, size: Size | None = None) -> None:
        if isinstance(self._driver, TerminalDriver):
            self._driver.forget(size)
        for view in self.views:
            view.refresh()

    @property
    def views(self) -> list[View]:
        """Those that can be seen: the top page, and the dialogs over it."""
        stack = [screen for screen in self.screen_stack if isinstance(screen, View)]
        pages = [place for place, view in enumerate(stack) if not view.is_modal]
        return stack[pages[-1] :] if pages else []

    def open(self, view: View) -> None:
        self._opening = self.push_screen(view)

    def back(self) -> None:
        self.pop_screen()
        self.follow(now=True)

    def say(self, text: str, style: Style | None = None) -> None:
        self.message = Message(text, style, time.monotonic())
        self.redraw()

    def redraw(self) -> None:
        for view in self.views:
            view.redraw()

    def follow(self, *, now: bool = False) -> None:
        """Catches up with the session. The heading is cheap to send; the rest waits its turn."""
        if not (views := self.views) or not (self.is_running and views[0].is_mounted):
            return
        page, news = views[0], views[0].poll()
        page.stale |= news.any
        then, sent_then = self._reloaded
        sent = self._driver.sent if isinstance(self._driver, TerminalDriver) else 0
        due = then + min((sent - sent_then) / _BYTES_A_SECOND, _STALEST_SECONDS)
        if page.stale and (now or news.urgent or time.monotonic() >= due):
            page.stale, self._reloaded = False, (time.monotonic(), sent)
            self._expire_message()
            page.reload()
            self.redraw()
        else:
            page.tick()

    def _expire_message(self) -> None:
        """Gives its line back to the advice. Errors, and all else on a quiet page, await a key."""
        message = self.message
        if (
            message
            and message.style != ink.BAD
            and time.monotonic() > message.at + _MESSAGE_SECONDS
        ):
            self.message = None

    def start(self, errand: Coroutine[Any, Any, None]) -> None:
        """Runs something that the user asked for. Leaving waits until it is done."""
        task = asyncio.create_task(errand)
        self._errands.add(task)
        task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[None]) -> None:
        self._errands.discard(task)
        if not task.cancelled():
            self.call_later(task.result)  # a fault of ours is raised where Textual reports it

    async def settle(self) -> None:
        while self._errands:
            await asyncio.wait(self._errands)

    def action_detach(self) -> None:
        async def leave() -> None:
            await self.settle()
            self.exit()

        if self._errands:
            self.say("leaving as soon as the last command is recorded…")
        self.run_worker(leave())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AppBlur):
            return  # Textual would take the focus away, and keys may still come
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
            return
        # Textual passes keys through several queues. Keys that a stalled link delivers in one
        # burst would overtake each other, or reach a page that an earlier one has covered.
        if self._opening:
            opening, self._opening = self._opening, None
            await opening
        self.message = None
        try:
            await self._take(event)
        except GatuiError as error:
            self.say(str(error), ink.BAD)
        self.redraw()

    async def _take(self, event: events.Key | events.Paste) -> None:
        view = self.views[-1]
        if isinstance(event, events.Paste):
            view.take_text(event.text)
        elif event.character and event.is_printable and isinstance(view.focused, Field):
            view.take_text(event.character)
        elif active := view.active_bindings.get(event.key):
            if active.binding.group == STEER:
                view.check_may_steer()
            await self.run_action(active.binding.action, active.node)
        elif event.character and event.is_printable:
            view.take_text(event.character)
