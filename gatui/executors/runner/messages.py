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
    secret_variable: str
    output_bytes: int
    function: NotRequired[bytes]
    attribute: NotRequired[str]
    module: NotRequired[str]
    file: NotRequired[str]
    #: None where the values choose the program.
    program: NotRequired[str | None]


class RunnerReply(TypedDict):
    """How loading the objective, or one evaluation, ended."""

    #: `load_error`: the objective cannot be loaded. `lost`: something else ended the evaluation.
    kind: Literal["ready", "returned", "printed", "failed", "load_error", "lost"]
    reason: NotRequired[str]
    scores: NotRequired[tuple[float, ...]]
    stdout: NotRequired[str]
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
