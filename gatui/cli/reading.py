"""Commands that only look."""

import select
import sys
from datetime import datetime
from typing import Annotated

import msgspec
import typer

from gatui.cli import watching
from gatui.cli.app import Json, Name, command
from gatui.cli.console import has_terminal, say
from gatui.errors import GatuiError
from gatui.session import Session, all_sessions
from gatui.session.words import state_in_words, status_in_words
from gatui.status import Status
from gatui.storage.folder import root
from gatui.text import number, one_line


def browse() -> None:
    if not (has_terminal() and all_sessions()):
        ls()
        return
    from gatui import tui

    if session := tui.browse():
        watching.say_how_to_go_on(session)


@command("ls", "", "--json")
def ls(json: Json = False) -> None:
    """List the sessions."""
    statuses = [_status_or_error(session) for session in all_sessions()]
    if json:
        _print_json(statuses)
    elif not statuses:
        say(f"There are no sessions in {root()}.")
        say("  try it out:    gatui demo\n  run your own:  gatui init, then gatui run gatui.toml")
    else:
        rows = [
            ["name", "state", "generation", "evaluations", "best", "today"],
            *map(_row, statuses),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            aligned = map(format, row, map("{}{}".format, "<<>>>>", widths))
            say("  ".join(aligned).rstrip())


def _status_or_error(session: Session) -> Status | dict[str, str]:
    try:
        return session.status()
    except (GatuiError, OSError) as error:
        return {"name": session.name, "state": "unreadable", "reason": one_line(str(error), 1000)}


def _row(status: Status | dict[str, str]) -> list[str]:
    if isinstance(status, dict):
        return [status["name"], status["state"], *"----"]
    budget = status.budget
    return [
        status.name,
        status.state,
        number(status.generation),
        f"{status.evaluations:,}",
        number(status.best.fitness if status.best else None),
        f"{budget.used_today:,}" + (f"/{budget.per_day:,}" if budget.per_day else ""),
    ]


def _print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


@command("status", "tuning", "tuning --json")
def status(name: Name, json: Json = False) -> None:
    """Show a session's state, best vector and budget."""
    present = Session.open(name).status()
    if json:
        _print_json(present)
    else:
        say(status_in_words(present))


@command("wait", "tuning && gatui submit tuning --best --yes", "tuning --timeout 3600")
def wait(
    name: Name,
    timeout: Annotated[float | None, typer.Option(min=0, help="Seconds; then it exits 1.")] = None,
) -> None:
    """Wait until a run ends or pauses. Exits 1 if it has failed."""

    def at_rest(now: Status) -> bool:
        return now.state == "paused" and not now.running

    present = Session.open(name).wait(timeout, at_rest)
    if not (present.ended or at_rest(present)):
        raise GatuiError(f"after {timeout:g} s, {present.name} is still {state_in_words(present)}")
    watching.report_end(present)


@command("log", "tuning", "tuning --follow")
def log(
    name: Name,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing until the worker ends.")
    ] = False,
) -> None:
    """Print what has happened: steering, states and submissions."""
    from gatui.session.journal import Journal

    history = Session.open(name).history
    journal, best = Journal(history), history.state.evaluations.best
    # A pipe's error is reported whatever is asked for, so a quiet run still notices `| head`.
    output = select.poll()
    output.register(sys.stdout, 0)
    while True:
        present = history.status()
        if present.best and present.best.id != best:
            best = present.best.id
            _say_entry(datetime.now(), "best", f"{number(present.best.fitness)}, id {best}")
        for entry in journal.new_entries():
            _say_entry(datetime.fromtimestamp(entry.at), entry.kind, entry.text)
        if not follow or present.ended or output.poll(200):
            return


def _say_entry(at: datetime, kind: str, text: str) -> None:
    say(f"{at:%Y-%m-%d %H:%M:%S}  {kind:<10}{text}".rstrip())
