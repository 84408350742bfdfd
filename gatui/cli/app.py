"""The Typer app, and the arguments that commands share."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from gatui.storage.folder import all_folders

Command = Callable[..., None]


def _examples(*lines: str) -> str:
    # \b keeps the lines from being run together.
    return "\b\nExamples:\n" + "\n".join(f"  gatui {line}" for line in lines)


app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples("demo", "init && gatui run gatui.toml", "attach NAME"),
)


def command(name: str, *examples: str, numbers: bool = False) -> Callable[[Command], Command]:
    """With `numbers`, an argument such as -1.5 is not taken for an option."""

    def register(function: Command) -> Command:
        @wraps(function)
        def quiet_on_a_closed_pipe(**arguments: Any) -> None:
            try:
                function(**arguments)
                sys.stdout.flush()
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

        app.command(
            name,
            epilog=_examples(*(f"{name} {example}".strip() for example in examples)),
            context_settings={"ignore_unknown_options": numbers},
        )(quiet_on_a_closed_pipe)
        return function

    return register


def _session_names(incomplete: str) -> list[str]:
    return [folder.name for folder in all_folders() if folder.name.startswith(incomplete)]


Name = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="A session, or the path of its folder.", autocompletion=_session_names
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")]
KeepScores = Annotated[
    bool | None,
    typer.Option(
        "--keep-scores/--discard-scores",
        help="If the objective has changed: whether its earlier scores still count.",
        show_default=False,
    ),
]
