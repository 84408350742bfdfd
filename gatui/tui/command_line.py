"""The `:` line. Its commands are those of `gatui`, without the session's name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from gatui.decisions.steering import standing_of
from gatui.errors import BadInput
from gatui.settings.catalog import PARAMS, catalog
from gatui.settings.changes import parse_assignments
from gatui.strategies import STRATEGIES
from gatui.text import one_line
from gatui.tui import query
from gatui.tui.dialogs import Prompt
from gatui.tui.pages.directory import PAGES
from gatui.tui.pages.page import RunPage
from gatui.tui.pages.vector import ListPage, VectorPage

Action = Callable[[], object]
# A space before a dotted key and "=" begins the next assignment; values may hold other spaces.
_NEXT_ASSIGNMENT = re.compile(r"\s+(?=[A-Za-z_]\w*(?:\.\w+)+\s*=)")


@dataclass(frozen=True)
class _Command:
    #: Checks the argument, and returns what to do.
    prepare: Callable[[str], Action]
    usage: str = ""
    steers: bool = True
    words: Callable[[], Sequence[str]] = tuple


class CommandLine:
    def __init__(self, page: RunPage) -> None:
        self._page, self._state = page, page.state
        steering, session = page.steering, page.run.session
        self._commands = {
            "set": _Command(self._set, "KEY=VALUE", words=self._assignments),
            "pause": _plain(steering.pause),
            "resume": _plain(steering.resume),
            "step": _Command(lambda n: partial(steering.step, _whole(n or "1")), "[N]"),
            "stop": _plain(steering.stop),
            "rollback": _Command(self._rollback, "GENERATION"),
            "undo": _plain(steering.undo_rollback),
            "restart": _plain(steering.restart),
            "inject": _Command(steering.injection, "VECTOR_OR_FILE"),
            "submit": _Command(lambda id: partial(steering.submit, self._id(id)), "[ID]"),
            "strike": _Command(lambda id: self._sent(session.strike, self._id(id)), "[ID]"),
            "unstrike": _Command(
                lambda id: self._sent(partial(session.strike, undo=True), self._id(id)), "[ID]"
            ),
            "retry": _Command(
                lambda id: partial(steering.retry, self._id(id) if id else None), "[ID]"
            ),
            "recount": _Command(lambda n: self._sent(session.recount, _whole(n)), "USED_TODAY"),
            "show": _Command(self._show, "ID", steers=False),
            **{name: _plain(partial(page.action_open_page, name), steers=False) for name in PAGES},
            "help": _plain(page.action_help, steers=False),
            "quit": _plain(page.cockpit.action_detach, steers=False),
        }
        if isinstance(page, ListPage):
            fields = partial(query.field_names, self._state)
            self._commands["filter"] = _Command(page.filtering, "CONDITION", False, fields)
            self._commands["sort"] = _Command(page.sorting, "[-]COLUMN", False, fields)

    def prompt(self) -> Prompt:
        return Prompt("Command", self._prepare, completions=self._completions)

    def _prepare(self, text: str) -> Action:
        name, _, argument = text.removeprefix(":").partition(" ")
        if not name:
            return lambda: None
        begun = [known for known in self._commands if known.startswith(name.lower())]
        if name.lower() not in begun and len(begun) != 1:
            nearest = " or ".join(begun or get_close_matches(name, self._commands, 1, 0))
            raise BadInput(f"there is no command {one_line(name, 30)!r}: did you mean {nearest}?")
        command = self._commands[min(begun, key=len)]
        if command.steers:
            self._page.check_may_steer()
        if not argument.strip() and command.usage[:1].isalpha():
            raise BadInput(f"it needs more: {begun[0]} {command.usage}")
        return command.prepare(argument.strip())

    def _completions(self, typed: str) -> list[tuple[str, str]]:
        name, space, _ = typed.partition(" ")
        if not space:
            offered = {
                n: c for n, c in self._commands.items() if not (c.steers and self._page.read_only)
            }
            return [(n + " " * bool(c.usage), n) for n, c in offered.items() if n.startswith(name)]
        if not (command := self._commands.get(name)):
            return []
        before, _, last = typed.rpartition(" ")
        # Any part of a key finds it, and values are listed only once the key is whole.
        words = [
            w
            for w in command.words()
            if last in w and (w[-1] == "=" or "=" not in w) != ("=" in last)
        ]
        return [(f"{before} {word}", word) for word in words] or [
            (typed, f"{name} {command.usage}")
        ]

    def _assignments(self) -> list[str]:
        options = {key: setting.options for key, setting in catalog().items()}
        options["search.strategy"] = tuple(STRATEGIES)
        options |= {f"{PARAMS}.{name}": () for name in self._state.settings.space.params}
        return [f"{key}={word}" for key, words in options.items() for word in ("", *words)]

    def _set(self, text: str) -> Action:
        changes = parse_assignments(_NEXT_ASSIGNMENT.split(text))
        self._page.run.history.check_settings(changes)
        return partial(self._page.steering.set, changes)

    def _rollback(self, text: str) -> Action:
        line, number = self._state.generations.line(self._state.course.head), _whole(text)
        if number >= len(line):
            known = f"0 to {len(line) - 1}" if line else "none yet"
            raise BadInput(f"there is no generation {number}: the current line has {known}")
        return partial(self._page.steering.rollback, line[number])

    def _show(self, text: str) -> Action:
        from gatui.tui.pages.details import DetailsPage

        return partial(self._page.cockpit.open, DetailsPage(self._page.run, self._id(text)))

    def _id(self, text: str) -> int:
        """An evaluation: the one named, the best, or by default the selected one."""
        if not text:
            if isinstance(self._page, VectorPage):
                return self._page.selected
            raise BadInput("no vector is selected on this page: add an id, or best")
        if text == "best":
            if (best := self._state.evaluations.best) is None:
                raise BadInput("there is no best vector yet")
            return best
        standing_of(self._state, id := _whole(text))
        return id

    def _sent(self, method: Callable[[int], str], argument: int) -> Action:
        return partial(self._page.steering.send, partial(method, argument))


def _plain(action: Action, *, steers: bool = True) -> _Command:
    def prepare(argument: str) -> Action:
        if argument:
            raise BadInput(f"this command takes nothing after it, not {one_line(argument, 30)!r}")
        return action

    return _Command(prepare, steers=steers)


def _whole(text: str) -> int:
    if not re.fullmatch(r"#?\d{1,15}", text):
        raise BadInput(f"{one_line(text, 30)!r} is not a whole number")
    return int(text.removeprefix("#"))
