"""Commands that start a run, or go on with one."""

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gatui.cli import watching
from gatui.cli.app import KeepScores, Name, command
from gatui.cli.console import Answers, asking, has_terminal, say
from gatui.commands import Pause, Resume
from gatui.errors import BadInput, GatuiError
from gatui.session import Session
from gatui.settings.changes import parse_assignments
from gatui.storage.folder import unused_name
from gatui.worker.launch import Launch, launch

if TYPE_CHECKING:
    from gatui.session.create import Resolved

Mode = Literal["attach", "detach", "headless"]
NewName = Annotated[str | None, typer.Option("--name", help="The new session's name.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
Paused = Annotated[bool, typer.Option("--paused", help="Plan and spend nothing until resumed.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return once the worker has the session.")]
Headless = Annotated[
    bool,
    typer.Option("--headless", help="Run in the foreground, as it does with no terminal."),
]


def _mode(detach: bool, headless: bool) -> Mode:
    if detach and headless:
        raise BadInput("give --detach or --headless, not both")
    return "detach" if detach else "headless" if headless or not has_terminal() else "attach"


def _start(name: str, settings: "Resolved", mode: Mode, paused: bool) -> Session:
    from gatui.session.create import creating

    def start(answers: Answers) -> Session:
        order = Launch(Pause("started paused") if paused else None, answers.key)
        with creating(name, settings) as session:
            session.key = answers.key
            if mode == "headless":
                watching.work_here(session, order)
            else:
                launch(session.folder, order)
        return session

    return asking(start)


def _stay(session: Session, mode: Mode) -> None:
    if mode == "attach":
        watching.attach(session)
    elif mode == "detach":
        watching.say_how_to_go_on(session)
    else:
        watching.report_end(session.status())


@command("demo", "", "--headless", "--set search.strategy=auto")
def demo(
    name: NewName = None,
    overrides: Overrides = None,
    paused: Paused = False,
    detach: Detach = False,
    headless: Headless = False,
) -> None:
    """Try gatui on a practice server. It needs no config and no key."""
    from gatui.cli import demo

    mode, changes = _mode(detach, headless), parse_assignments(overrides or ())
    name = unused_name("demo") if name is None else name
    if mode == "headless" and not paused and changes.keys() <= {"search.seed"}:
        demo.compare(_start(name, demo.settings(changes | demo.AUTO_FIRST), mode, paused))
        return
    session = _start(name, demo.settings(changes, paced=mode != "headless"), mode, paused)
    _stay(session, mode)
    if mode == "headless":
        demo.say_results(session)


@command("init", "", "tuning.toml")
def init(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("gatui.toml"),
) -> None:
    """Write a short config that runs as it is."""
    try:
        with file.open("xb") as config:
            config.write((files(__package__) / "starter.toml").read_bytes())
    except (FileExistsError, FileNotFoundError, NotADirectoryError) as error:
        raise BadInput(f"can't write {file}: {error.strerror}. Give another name") from None
    say(f"Wrote {file}. Try it as it is, or put in your own objective:\n  gatui run {file}")


@command("run", "tuning.toml", "tuning.toml --name wide --set search.population=60 --detach")
def run(
    config: Annotated[Path, typer.Argument(help="A TOML file; 'gatui init' writes one.")],
    name: NewName = None,
    overrides: Overrides = None,
    paused: Paused = False,
    detach: Detach = False,
    headless: Headless = False,
) -> None:
    """Start a session from a config, and open its screen."""
    from gatui.session.create import from_config, name_for

    mode, settings = (
        _mode(detach, headless),
        from_config(config, parse_assignments(overrides or ())),
    )
    _stay(_start(name_for(config) if name is None else name, settings, mode, paused), mode)


@command("attach", "tuning", "tuning --read-only")
def attach(
    name: Name,
    read_only: Annotated[bool, typer.Option("--read-only", help="Only look.")] = False,
) -> None:
    """Open the screen of a live or an ended session."""
    session = Session.open(name)
    if not has_terminal():
        raise BadInput(f"attach needs a terminal; without one, use 'gatui status {name}'")
    watching.attach(session, read_only=read_only)


@command("resume", "tuning", "tuning --detach", "tuning --headless --keep-scores")
def resume(
    name: Name, detach: Detach = False, headless: Headless = False, keep_scores: KeepScores = None
) -> None:
    """Go on after a pause, a stop, a crash or a raised limit."""
    session, mode = Session.open(name), _mode(detach, headless)
    status = session.status()
    if headless and status.state == "running":
        raise GatuiError(f"{session.name} has a worker already: pid {status.pid} on {status.host}")

    def go_on(answers: Answers) -> None:
        session.key = answers.key
        if mode == "headless" and status.ended:
            watching.work_here(session, Launch(Resume(), answers.key, None, answers.keep_scores))
        else:
            say(session.resume(keep_scores=answers.keep_scores))

    asking(go_on, keep_scores)
    if mode != "headless" or status.ended:
        _stay(session, mode)
    elif headless:
        watching.report_end(watching.follow(session))


@command("serve", "", "--port 9000 --per-day 1000")
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    per_day: Annotated[int, typer.Option(min=1, help="Requests that it takes a day.")] = 200,
) -> None:
    """Run the practice server by itself, on loopback."""
    from gatui.practice.server import PracticeServer

    server = PracticeServer(port, per_day)
    say(f"The practice server is at {server.url}. It takes any key, {per_day:,} times a day.")
    try:
        server.serve_forever()
    except KeyboardInterrupt:
        say("stopped")
