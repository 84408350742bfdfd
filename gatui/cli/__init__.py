"""The command line: a thin layer over `session`. Slow imports wait until a command needs them."""

import sys
from typing import Annotated

import typer

from gatui.cli import console, files, reading, running, steering
from gatui.cli.app import app
from gatui.errors import GatuiError

__all__ = ["files", "main", "reading", "running", "steering"]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.say(f"gatui {version('gatui')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _without_a_command(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Watch, steer and roll back long optimization runs. With no command, lists the sessions."""
    if context.invoked_subcommand is None:
        reading.browse()


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(app(prog_name="gatui", standalone_mode=False))
    except GatuiError as error:
        console.fail(str(error), error.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        console.fail(f"{where}{error.strerror or error}", 1)
    except typer.Abort:
        console.fail("cancelled", 1)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "gatui")
        console.fail(f"{error.format_message()}\nSee '{command} --help'.", 2)
