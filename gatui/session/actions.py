"""Every steering action, declared once. The commands, the `:` line and the keys come from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from gatui.objectives.outcomes import SubmitOutcome
from gatui.session.session import Session

ArgumentKind = Literal["number", "generation", "evaluation", "assignments", "vectors"]


@dataclass(frozen=True)
class Argument:
    """What is typed after an action's name. Each front end reads each kind in its own way."""

    #: The keyword that `Action.perform` takes it by.
    name: str
    kind: ArgumentKind
    metavar: str
    required: bool = True


@dataclass(frozen=True)
class Flag:
    """An option of the shell command, which sets a keyword of `Action.perform` to true."""

    option: str
    name: str
    help: str


@dataclass(frozen=True)
class Key:
    """A key of the screen."""

    key: str
    #: For the help page.
    help: str
    #: For the footer. Without one, the key is not shown there.
    label: str = ""
    #: Where it works: on the main page, on every page of a run, or on a selected vector.
    scope: Literal["main", "run", "vector"] = "main"


@dataclass(frozen=True)
class Confirmation:
    """What the screen asks first. `y` confirms."""

    #: Braces stand for the action's argument.
    title: str
    text: str
    label: str


@dataclass(frozen=True)
class Action:
    """One way to steer a session."""

    name: str
    help: str
    #: Takes the session, and then the argument and the flags by their keywords.
    perform: Callable[..., str | SubmitOutcome]
    argument: Argument | None = None
    flags: tuple[Flag, ...] = ()
    #: What follows `gatui NAME` in the shell. An action with none is only on the screen.
    examples: tuple[str, ...] = ()
    keys: tuple[Key, ...] = ()
    confirmation: Confirmation | None = None
    #: It may start a worker, so it takes a resume's answers and may need the server's key.
    starts_worker: bool = False
    #: It takes effect only once the run goes on.
    needs_resume: bool = False


_EVALUATION = Argument("id", "evaluation", "ID")

_ACTIONS = (
    Action(
        "pause",
        "Start no more evaluations. Running ones finish.",
        Session.pause,
        examples=("tuning",),
        keys=(Key("space", "pause or resume", scope="run"),),
    ),
    Action(
        "resume",
        "Go on after a pause, a stop, a crash or a raised limit.",
        Session.resume,
        examples=("tuning", "tuning --detach", "tuning --headless --keep-scores"),
        starts_worker=True,
    ),
    Action(
        "step",
        "Run one generation, or N, and then pause.",
        Session.step,
        Argument("n", "number", "N", required=False),
        examples=("tuning", "tuning 5 && gatui wait tuning"),
        keys=(Key("n", "run one generation", "step"),),
        starts_worker=True,
    ),
    Action(
        "stop",
        "End the worker. All that has finished is kept.",
        Session.stop,
        examples=("tuning", "tuning --kill"),
        keys=(Key("X", "stop the worker", "stop"),),
        confirmation=Confirmation(
            "Stop the worker?",
            "Every result stays, and space or 'gatui resume' goes on from here.",
            "stop",
        ),
    ),
    Action(
        "set",
        "Change settings. Keys are the config's, dotted; values are TOML or bare words.",
        Session.set,
        Argument("changes", "assignments", "KEY=VALUE..."),
        (Flag("--now", "replan", "Plan the generation under way again, with the change."),),
        examples=(
            "tuning fitness.train_factor=1",
            "tuning fitness.metrics.accuracy=max fitness.metrics.memory.at_most=4",
            "tuning 'search.sbx.mutation_range=[0.3, 1.7]' --now",
            "tuning budget.total=none",
        ),
    ),
    Action(
        "auto",
        "Switch the strategy to auto.",
        lambda session: session.set({"search.strategy": "auto"}),
        keys=(Key("A", "switch the strategy to auto"),),
        confirmation=Confirmation(
            "Switch to auto?",
            "auto learns from every result so far, and needs far fewer evaluations than a genetic "
            "algorithm. You can switch back with e.",
            "switch",
        ),
    ),
    Action(
        "rollback",
        "Go back to an earlier generation, and pause. No result is lost.",
        Session.rollback,
        Argument("number", "generation", "GENERATION"),
        examples=("tuning 12", "tuning --id 40 --with-settings", "tuning --undo"),
        keys=(Key("r", "roll back to a generation", "rollback"),),
        confirmation=Confirmation(
            "Roll back to generation {}?",
            "The run pauses there, and goes on as a new branch. Later generations stay in the "
            "history: no result is lost and no budget comes back. u undoes it.",
            "roll back",
        ),
        needs_resume=True,
    ),
    Action(
        "undo",
        "Undo the last rollback or restart.",
        Session.undo_rollback,
        keys=(Key("u", "undo a rollback or restart"),),
        confirmation=Confirmation(
            "Undo the last rollback or restart?",
            "The run pauses where it stood before that. Nothing is lost.",
            "undo",
        ),
    ),
    Action(
        "restart",
        "Begin a new line from a fresh first population, and pause.",
        Session.restart,
        examples=("tuning",),
        keys=(Key("R", "restart from scratch"),),
        confirmation=Confirmation(
            "Restart from a fresh first population?",
            "The run pauses at the start of a new line. Old lines, results and the spent budget "
            "stay. u undoes it.",
            "restart",
        ),
        needs_resume=True,
    ),
    Action(
        "inject",
        "Add your own vectors to the next generation.",
        Session.inject,
        Argument("vectors", "vectors", "VECTOR_OR_FILE"),
        examples=("overfit vectors.txt", "a '[0, 0.1, -6.2]'", "a lr=0.01 depth=4"),
        keys=(Key("i", "inject a vector", "inject"),),
        needs_resume=True,
    ),
    Action(
        "submit",
        "Send one vector to the server, and print its reply.",
        Session.submit,
        _EVALUATION,
        examples=("overfit --best", "overfit --id 377 --yes", "overfit --vector mine.txt"),
        keys=(Key("s", "submit the selected vector", "submit", scope="vector"),),
    ),
    Action(
        "kill",
        "End one running evaluation. It counts, and is not run again unasked.",
        Session.kill,
        _EVALUATION,
        examples=("tuning 17",),
        keys=(Key("K", "kill it, if it is running", scope="vector"),),
        confirmation=Confirmation(
            "Kill evaluation {}?",
            "It ends with no result, and counts against the budget. Its folder, output and curve "
            "stay, and a retry runs it again.",
            "kill",
        ),
    ),
    Action(
        "strike",
        "Take a bogus result out of every ranking.",
        Session.strike,
        _EVALUATION,
        (Flag("--undo", "undo", "Let it count again."),),
        examples=("tuning 17", "tuning 17 --undo"),
        keys=(Key("x", "strike it out, or undo", "strike", scope="vector"),),
    ),
    Action(
        "unstrike",
        "Let a result count again.",
        lambda session, id: session.strike(id, undo=True),
        _EVALUATION,
    ),
    Action(
        "retry",
        "Try failed evaluations again.",
        Session.retry,
        Argument("id", "evaluation", "ID", required=False),
        examples=("tuning 17", "tuning --failed"),
        keys=(
            Key("t", "retry it, or all that failed", scope="vector"),
            Key("T", "retry it, or all that failed"),
        ),
        needs_resume=True,
    ),
    Action(
        "repeat",
        "Evaluate vectors again. Their metrics become the means of their results.",
        Session.repeat,
        _EVALUATION,
        examples=("tuning 17", "tuning --top 3 --times 5"),
        keys=(Key("equals_sign", "evaluate it again", scope="vector"),),
        needs_resume=True,
    ),
    Action(
        "recount",
        "Set today's count to USED, after requests made elsewhere.",
        Session.recount,
        Argument("used", "number", "USED"),
        examples=("overfit 57",),
    ),
)

ACTIONS = {action.name: action for action in _ACTIONS}
