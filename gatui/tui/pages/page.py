"""What every page has: a body, a line for messages, a footer, and the keys that leave it."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.geometry import Size
from textual.strip import Strip

from gatui.tui import heading, theme
from gatui.tui.keys import LEAVE, STEER, key
from gatui.tui.run import Run
from gatui.tui.steering import Steering
from gatui.tui.styled_text import BLANK, wrapped
from gatui.tui.view import Update, View
from gatui.tui.widgets.footer import Footer
from gatui.tui.widgets.lines import Lines
from gatui.tui.widgets.scroller import Scroller

_SMALLEST = Size(60, 18)


class Page(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", "back", "back; it never quits", LEAVE),
        key("question_mark", "help", "help", "help: these keys", LEAVE),
        key("q", "app.detach", "", "detach: the run goes on", LEAVE),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._heading = Lines(self.heading)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield from self.body()
        yield Lines(self._notice)
        yield Footer(self.footer_keys)

    def heading(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def idle_notice(self, width: int) -> list[Strip]:
        """What to say while there is no message."""
        return [BLANK]

    def _notice(self, width: int, height: int) -> list[Strip]:
        if not (message := self.cockpit.message):
            return self.idle_notice(width)
        sign = {theme.BAD: "✗ ", theme.GOOD: "✓ "}.get(message.style or theme.DIM, "")
        return wrapped(sign + message.text, width, message.style, most=3)

    def on_mount(self) -> None:
        self._focus_body()
        self.reload()

    def _focus_body(self) -> None:
        self.set_focus(next(iter(self.walk_children(Scroller)), None), scroll_visible=False)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(
            event.size.width < _SMALLEST.width or event.size.height < _SMALLEST.height, "too-small"
        )
        self._focus_body()  # it loses the focus while it is hidden

    def backdrop(self) -> list[Strip]:
        if not self.has_class("too-small"):
            return []
        width, height = self.size
        advice = f"Make it at least {_SMALLEST.width}x{_SMALLEST.height}, or press q to detach."
        return wrapped(f"This terminal is too small: {width}x{height}.\n{advice}", width)

    def tick(self) -> None:
        self._heading.redraw()

    def action_back(self) -> None:
        if len(self.app.screen_stack) > 1:
            self.cockpit.back()

    def action_help(self) -> None:
        from gatui.tui.pages.help import HelpPage

        self.cockpit.open(HelpPage(self.working_keys()))


class RunPage(Page):
    """A page about one session, which stays in sight and can be paused from it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "toggle_pause", "", "pause or resume", STEER),
        key("colon", "command", "", "command line"),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.state, self.read_only = run, run.state, run.read_only
        self._seen = run.version

    @property
    def steering(self) -> Steering:
        return Steering(self.cockpit, self.run)

    def poll(self) -> Update:
        self.run.refresh()
        before, self._seen = self._seen, self.run.version
        return Update(before != self._seen, before.course != self._seen.course)

    def heading(self, width: int, height: int) -> list[Strip]:
        return [heading.state_line(self.run, width)]

    def action_toggle_pause(self) -> None:
        self.steering.toggle()

    def action_undo(self) -> None:
        self.steering.undo_rollback()

    def action_restart(self) -> None:
        self.steering.restart()

    def action_command(self) -> None:
        from gatui.tui.command_line import CommandLine

        self.cockpit.open(CommandLine(self).prompt())

    def action_open_page(self, name: str) -> None:
        from gatui.tui.pages.directory import page_named

        self.cockpit.open(page_named(name)(self.run))
