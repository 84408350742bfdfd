"""What the pool, a supervisor and an evaluator tell each other."""

import pickle
import sys
from pathlib import Path
from typing import IO, Any, Literal, NotRequired, TypedDict

# The descriptor on which an evaluator finds its supervisor.
CHANNEL = 3


class Job(TypedDict):
    """One of `function`, `attribute` and `program` says what to run."""

    directory: str
    names: tuple[str, ...] | None
    #: The user's code as it was first read, by its path from `directory`.
    sources: dict[str, bytes]
    #: The folders that those modules are imported from.
    import_path: list[str]
    secret_variable: str
    output_bytes: int
    function: NotRequired[bytes]
    attribute: NotRequired[str]
    module: NotRequired[str]
    file: NotRequired[str]
    #: None where the values choose the program.
    program: NotRequired[str | None]


class RunnerRequest(TypedDict):
    """One evaluation."""

    #: The values for a function, and the whole command line for a command.
    argument: list[Any]
    timeout: float | None
    #: The names to look for in a command's output.
    metrics: tuple[str, ...]


class PrintedNumbers(TypedDict):
    """What a command's output gives."""

    #: The metrics that were asked for, as far as it has them.
    named: dict[str, float]
    #: All that have a clear name, oldest first. Those that have none end it: number_2, number_1.
    others: dict[str, float]
    #: The names of those on standard output. None if it was too long to be read in full.
    stdout_names: list[str] | None
    #: The last line of standard output, and its numbers if it has nothing else.
    last_line: str
    last_numbers: tuple[float, ...]
    #: That line's labelled numbers, if it has nothing else.
    last_metrics: dict[str, float]


class RunnerReply(TypedDict):
    """How loading the objective, or one evaluation, ended."""

    #: `load_error`: the objective cannot be loaded. `lost`: something else ended the evaluation.
    kind: Literal["ready", "returned", "printed", "wrong_type", "failed", "load_error", "lost"]
    reason: NotRequired[str]
    scores: NotRequired[tuple[float, ...]]
    #: A returned dict, with floats for its numbers.
    mapping: NotRequired[dict[str, Any]]
    printed: NotRequired[PrintedNumbers]
    output: NotRequired[str]
    seconds: NotRequired[float]
    #: Code that was read since the last reply.
    sources: NotRequired[dict[str, bytes]]
    #: The supervisor takes no more work.
    last: NotRequired[bool]


def send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """None once the other side is gone. Each message awaits its answer, so none is read ahead."""
    try:
        return pickle.load(stream)
    except (EOFError, OSError, pickle.UnpicklingError):
        return None


def python_running(module: str, *options: str) -> list[str]:
    """The arguments that run `main` of a module of this package."""
    package = __name__.rpartition(".")[0]
    root = str(Path(__file__).parents[package.count(".") + 1])
    code = f"import sys; sys.path.append({root!r}); from {package}.{module} import main; main()"
    return [sys.executable, "-P", *options, "-c", code]
