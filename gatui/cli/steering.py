"""Commands that steer a session. Each works with or without a live worker."""

import click

from gatui.cli.app import any_file, command, flag, keep_scores_option, session_name
from gatui.cli.console import Answers, asking, choose, confirm, has_terminal, say
from gatui.cli.watching import handle
from gatui.commands import Submit
from gatui.errors import BadInput, GatuiError
from gatui.session import Receipt, Session
from gatui.session.session import longest_running, runs_long
from gatui.session.status_text import values_in_words
from gatui.settings.changes import parse_assignments
from gatui.settings.rules import has_server
from gatui.text import counted, duration, number, one_line

_NOT_ACCEPTED = {
    "refused": "the server refused it",
    "rejected": "the server did not accept it",
    "unknown": "its outcome is unknown; it is counted, and will not be sent again unasked",
    "unsent": "nothing was sent",
}


def _say_and_remind(session: Session, message: str) -> None:
    say(message)
    status = session.status()
    if status.ended or status.state == "paused":
        say(f"To go on: gatui resume {handle(session)}")


@command("pause", "tuning")
@session_name
def pause(name: str) -> None:
    """Start no more evaluations. Running ones finish."""
    say(Session.open(name).pause())


@command("step", "tuning", "tuning 5 && gatui wait tuning", numbers=True)
@session_name
@click.argument("generations", metavar="[N]", type=int, default=1)
@keep_scores_option
def step(name: str, generations: int, keep_scores: bool | None) -> None:
    """Run one generation, or N, and then pause."""
    session = Session.open(name)

    def go_on(answers: Answers) -> str:
        session.key = answers.key
        return session.step(generations, keep_scores=answers.keep_scores)

    say(asking(go_on, keep_scores))


@command("stop", "tuning", "tuning --kill")
@session_name
@click.option(
    "--kill/--finish",
    default=None,
    help="End running evaluations, or let them finish. By default only short ones end.",
)
def stop(name: str, kill: bool | None) -> None:
    """End the worker. All that has finished is kept."""
    session = Session.open(name)
    status = session.status()
    if kill is None and runs_long(status):
        kill = False
        if has_terminal() and not has_server(status.settings.objective):
            age = duration(longest_running(status))
            question = f"An evaluation has run for {age}. Let it finish, or kill it?"
            kill = choose(question, "finish", "kill") == "kill"
    session.stop(kill=kill)
    status = session.wait(until=lambda now: kill is False and bool(now.running))
    if status.ended:
        say(f"{session.name} is {status.state}. To go on: gatui resume {handle(session)}")
    else:
        say(f"{session.name} stops after {counted(len(status.running), 'running evaluation')}.")
        say(f"To end it now: gatui stop {handle(session)} --kill")


@command(
    "set",
    "tuning fitness.train_factor=1",
    "tuning 'search.sbx.mutation_range=[0.3, 1.7]' --now",
    "tuning budget.total=none",
)
@session_name
@click.argument("assignments", metavar="KEY=VALUE...", nargs=-1, required=True)
@flag("--now", help="Plan the generation under way again, with the change.")
def set_(name: str, assignments: tuple[str, ...], now: bool) -> None:
    """Change settings. Keys are the config's, dotted; values are TOML or bare words."""
    say(Session.open(name).set(parse_assignments(assignments), replan=now))


@command("rollback", "tuning 12", "tuning --id 40 --with-settings", "tuning --undo", numbers=True)
@session_name
@click.argument("generation", type=int, required=False)
@click.option("--id", type=int, help="A generation of any branch, instead of this line's.")
@flag("--with-settings", help="Bring back its search and fitness settings.")
@flag("--undo", help="Undo the last rollback or restart.")
def rollback(
    name: str, generation: int | None, id: int | None, with_settings: bool, undo: bool
) -> None:
    """Go back to an earlier generation, and pause. No result is lost."""
    session = Session.open(name)
    if undo and (generation is not None or id is not None or with_settings):
        raise BadInput("--undo takes no generation and no other option")
    if undo:
        _say_and_remind(session, session.undo_rollback())
    else:
        _say_and_remind(session, session.rollback(generation, id=id, with_settings=with_settings))


@command("restart", "tuning")
@session_name
def restart(name: str) -> None:
    """Begin a new line from a fresh first population, and pause."""
    session = Session.open(name)
    _say_and_remind(session, session.restart())


@command("retry", "tuning 17", "tuning --failed", numbers=True)
@session_name
@click.argument("id", type=int, required=False)
@flag("--failed", help="All that have failed.")
def retry(name: str, id: int | None, failed: bool) -> None:
    """Try failed evaluations again."""
    session = Session.open(name)
    if failed == (id is not None):
        raise BadInput("give either an evaluation's id, or --failed")
    _say_and_remind(session, session.retry(id))


@command("strike", "tuning 17", "tuning 17 --undo", numbers=True)
@session_name
@click.argument("id", type=int)
@flag("--undo", help="Let it count again.")
def strike(name: str, id: int, undo: bool) -> None:
    """Take a bogus result out of every ranking."""
    say(Session.open(name).strike(id, undo=undo))


@command("inject", "overfit vectors.txt", "a '[0, 0.1, -6.2]'", "a lr=0.01 depth=4", numbers=True)
@session_name
@click.argument(
    "vector", metavar="VECTOR_OR_FILE", nargs=-1, required=True, shell_complete=any_file
)
def inject(name: str, vector: tuple[str, ...]) -> None:
    """Add your own vectors to the next generation."""
    session = Session.open(name)
    _say_and_remind(session, session.inject(" ".join(vector)))


@command("recount", "overfit 57", numbers=True)
@session_name
@click.argument("used", type=int)
def recount(name: str, used: int) -> None:
    """Set today's count to USED, after requests made elsewhere."""
    say(Session.open(name).recount(used))


@command("submit", "overfit --best", "overfit --id 377 --yes", "overfit --vector mine.txt")
@session_name
@flag("--best", help="The session's best.")
@click.option("--id", type=int, help="An evaluation.")
@click.option("--vector", metavar="VECTOR_OR_FILE", shell_complete=any_file, help="Any vector.")
@flag("--yes", "-y", help="Don't ask.")
def submit(name: str, best: bool, id: int | None, vector: str | None, yes: bool) -> None:
    """Send one vector to the server, and print its reply."""
    session = Session.open(name)
    if best + (id is not None) + (vector is not None) != 1:
        raise BadInput("give one of --best, --id ID and --vector VECTOR_OR_FILE")
    chosen = session.submission(id, vector)
    if not yes:
        chosen = _confirmed(session, chosen)

    def send(answers: Answers) -> Receipt:
        session.key = answers.key
        return session.submit(chosen.id, vector=chosen.vector)

    receipt = asking(send)
    if receipt.status != "accepted":
        raise GatuiError(f"{_NOT_ACCEPTED[receipt.status]}: {one_line(receipt.reply, 500)}")
    say(receipt.reply)


def _confirmed(session: Session, chosen: Submit) -> Submit:
    """The very vector that was shown, though the best may change while the user reads."""
    history = session.history
    preview, budget = history.preview_submit(chosen), history.status().budget
    say(values_in_words(history.state.space.shown(preview.values)))
    if preview.id is not None:
        row = history.evaluation(preview.id)
        measures = {"train": row.train, "validation": row.validation, "fitness": row.fitness}
        scores = [f"{word} {number(n)}" for word, n in measures.items() if n is not None]
        say(", ".join([f"id {row.id}", *scores, *([] if row.status == "ok" else [row.status])]))
    if preview.earlier:
        say(f"You have submitted this vector before ({counted(len(preview.earlier), 'time')}).")
    cost = ""
    if has_server(history.state.settings.objective):
        left = (
            budget.per_day and f" of the {max(0, budget.per_day - budget.used_today):,} left today"
        )
        cost = f" It costs 1 request{left or ''}."
    confirm(f"Submit it?{cost}", "nothing was sent")
    return chosen if chosen.vector is not None else Submit(preview.id)
