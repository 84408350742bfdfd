"""The list of all sessions."""

from gatui.cli import watching
from gatui.cli.console import has_terminal, say
from gatui.errors import GatuiError
from gatui.session import Session, all_sessions
from gatui.status import Status
from gatui.storage.folder import root
from gatui.text import number, one_line


def browse() -> None:
    if not (has_terminal() and all_sessions()):
        say_sessions()
        return
    import gatui.tui

    session = gatui.tui.browse()
    if session:
        watching.say_how_to_go_on(session)


def say_sessions() -> None:
    statuses = list(map(status_or_error, all_sessions()))
    if not statuses:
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


def status_or_error(session: Session) -> Status | dict[str, str]:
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
