"""The parts of `init`, `import` and `run` that bring in a study or another session."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gatui.cli.console import has_terminal, progress_bar, say
from gatui.cli.meaning import config_named
from gatui.cli.new_config import check_is_new, write_new_config
from gatui.cli.watching import name_to_type, say_how_to_go_on
from gatui.errors import BadInput
from gatui.session import Session
from gatui.text import counted, number, plain

#: With no terminal, so many earlier sessions are named.
_NAMED = 3

study_option = click.option(
    "--study", metavar="NAME", help="Which study, where an Optuna storage has several."
)


def init_from(file: Path, storage: str | None, study: str | None) -> None:
    if storage is None:
        raise BadInput("--study goes with --from STORAGE")
    from gatui.session.sources.studies import study_config

    check_is_new(file)
    made = study_config(storage, study)
    write_new_config(file, made.config)
    say(f"Wrote {file}: {made.summary}.")
    for remark in made.remarks:
        say(f"  {remark}")
    objective = file.with_name(made.objective_file)
    if objective.exists():
        say(f"It calls objective(p, trial) in {objective}.")
    else:
        write_new_config(objective, made.objective)
        say(f"Wrote {objective}, which says how to rewrite your objective.")
    words = ["gatui", "import", str(file), storage, *(["--study", study] if study else [])]
    say(f"To make a session with the study's trials:\n  {shlex.join(words)}")


@contextmanager
def importing_into(name: str, *, dry_run: bool) -> Iterator[Session]:
    """The session of that name. For a config that has none, it is made, and not started."""
    config = config_named(name)
    if config is None:
        yield Session.open(name)
        return
    from gatui.session.create import creating, from_config, name_for

    name = name_for(config)
    if Session.exists(name):
        yield Session.open(name)
        return
    with creating(name, from_config(config, {})) as session:
        yield session
    if dry_run:
        session.remove()
    else:
        say_how_to_go_on(session)


class EarlierOffer:
    """Offers a new session the results of earlier ones. A start that is tried again asks once."""

    def __init__(self) -> None:
        self._answers: dict[Path, bool] = {}

    def __call__(self, session: Session) -> None:
        from gatui.session.earlier_results import earlier_results

        for place, earlier in enumerate(earlier_results(session)):
            other = earlier.session
            best = other.best
            has = f"{other.address} has {counted(earlier.results, 'result')} of the same objective"
            if best:
                has += f", and its best is {number(best.fitness)}"
            if has_terminal():
                self._offer(session, other, has)
            elif place < _NAMED:
                command = f"gatui import {name_to_type(session)} {name_to_type(other)}"
                say(f"{has}. To use them: {command}")

    def _offer(self, session: Session, other: Session, has: str) -> None:
        path = other.folder.path
        if path not in self._answers:
            self._answers[path] = click.confirm(plain(f"{has}.\nImport them first?"), default=True)
        if self._answers[path]:
            with progress_bar("importing") as progress:
                say(session.import_log(path, progress=progress).summary)
