"""From a steering command to its records. Pure: a command that is refused changes nothing."""

from collections.abc import Sequence

from msgspec.structs import replace

from gatui import commands, limits
from gatui.errors import BadInput
from gatui.records import Event, Generation, Record, Result, Vector
from gatui.settings import Value
from gatui.settings.catalog import catalog, value_of
from gatui.settings.changes import Changes, as_text
from gatui.state import Standing, State, ranking
from gatui.state.state import waits_for_next_plan
from gatui.text import counted, one_line
from gatui.worker.edits import edit_event

#: The last record is the event.
Records = list[Record]


def decide(state: State, command: commands.Command, now: float, *, live: bool) -> Records:
    match command:
        case commands.Pause():
            return [Event("pause", now, command.reason)]
        case commands.Resume(steps=None):
            return [Event("resume", now, "resumed")]
        case commands.Resume(steps=int(steps)):
            return [Event("step", now, f"running {counted(steps, 'generation')}", count=steps)]
        case commands.Stop():
            return [Event("stop", now, command.reason)]
        case commands.Set():
            event = edit_event(state, command.changes, now, live=live)
            return [replace(event, replan=event.replan or command.replan)]
        case commands.Rollback():
            return [_rollback(state, command, now)]
        case commands.Restart():
            return [Event("restart", now, "restarted from a fresh first population")]
        case commands.Inject():
            return _inject(state, command, now)
        case commands.Retry():
            return [_retry(state, command, now)]
        case commands.Strike():
            return [_strike(state, command, now)]
        case commands.Import():
            return _import(state, command, now)
    raise AssertionError(command)


def standing_of(state: State, evaluation: int) -> Standing:
    if not 0 <= evaluation < (count := len(state.evaluations)):
        known = f"the ids are 0 to {count - 1}" if count else "there are none yet"
        raise BadInput(f"there is no evaluation {evaluation}: {known}")
    return state.evaluations.standing(evaluation)


def _rollback(state: State, command: commands.Rollback, now: float) -> Event:
    target = _rollback_target(state, command)
    if target is None:
        return Event("rollback", now, "went back to before the first generation")
    summary = f"rolled back to generation {state.generations.number(target)} (id {target})"
    event = Event("rollback", now, summary, generation=target)
    if command.with_settings and (changes := _settings_to_restore(state, target)):
        edit = edit_event(state, changes, now, live=True)
        return replace(event, summary=f"{summary}, with {edit.summary}", changes=edit.changes)
    return event


def _rollback_target(state: State, command: commands.Rollback) -> int | None:
    generations = state.generations
    if command.id is not None:
        if not 0 <= command.id < len(generations):
            known = f"the ids are 0 to {len(generations) - 1}" if generations else "there are none"
            raise BadInput(f"there is no generation with id {command.id}: {known}")
        return command.id
    if command.number is not None:
        for generation in generations.ancestry(state.course.head):
            if generations.number(generation) == command.number:
                return generation
        known = "none yet" if state.generation is None else f"0 to {state.generation}"
        raise BadInput(f"there is no generation {command.number}: the current line has {known}")
    for logged in reversed(state.course.events):
        if logged.event.kind in ("rollback", "restart"):
            return logged.head
    raise BadInput("there is no rollback or restart to undo")


def _settings_to_restore(state: State, generation: int) -> Changes:
    """How it bred and ranked. Limits, the space and the objective stay as they are."""
    then = state.settings_of(generation)
    return {
        key: value_of(then, key)
        for key in catalog()
        if (key.startswith("fitness.") or key == "search.strategy" or waits_for_next_plan(key))
        and as_text(value_of(then, key)) != as_text(value_of(state.settings, key))
    }


class _Vectors:
    """Gives each vector its id: the one that it has, or a new one."""

    def __init__(self, state: State, origin: str) -> None:
        self._evaluations, self._origin = state.evaluations, origin
        self._new_ids: dict[str, int] = {}
        self.new: Records = []

    def id_for(self, values: list[Value]) -> int:
        if (known := self._evaluations.id_of(values)) is not None:
            return known
        # By their text, since True equals 1.
        evaluation = self._new_ids.setdefault(repr(values), len(self._evaluations) + len(self.new))
        if evaluation == len(self._evaluations) + len(self.new):
            self.new.append(Vector(evaluation, values, self._origin))
        return evaluation

    def has_result(self, evaluation: int) -> bool:
        evaluations = self._evaluations
        return (
            evaluation < len(evaluations) and evaluations.standing(evaluation) != Standing.PENDING
        )


def _inject(state: State, command: commands.Inject, now: float) -> Records:
    if not 0 < len(command.vectors) <= limits.POPULATION:
        raise BadInput(f"inject takes 1 to {limits.POPULATION:,} vectors at a time")
    vectors = _Vectors(state, "injected")
    ids = list(dict.fromkeys(vectors.id_for(state.space.checked(v)) for v in command.vectors))
    summary = f"injected {counted(len(ids), 'vector')} into the next generation ({_ids(ids)})"
    if paid := sum(map(vectors.has_result, ids)):
        summary += f"; {paid} already had a result, and will cost nothing"
    return [*vectors.new, Event("inject", now, summary, ids=ids)]


def _retry(state: State, command: commands.Retry, now: float) -> Event:
    failures = (Standing.FAILED, Standing.UNANSWERED)
    if command.id is None:
        ids = [e for e in state.evaluations.having(*failures).tolist() if state.inside(e)]
    elif (standing := standing_of(state, command.id)) not in failures:
        raise BadInput(f"evaluation {command.id} is {standing.word}: only a failed one is retried")
    elif not state.inside(command.id):
        raise BadInput(f"evaluation {command.id} lies outside the present space")
    else:
        ids = [command.id]
    return Event("retry", now, f"{counted(len(ids), 'failed evaluation')} to try again", ids=ids)


def _strike(state: State, command: commands.Strike, now: float) -> Event:
    standing = standing_of(state, command.id)
    if standing is not (Standing.STRUCK if command.undo else Standing.OK):
        wanted = "struck out" if command.undo else "a result that counts"
        raise BadInput(f"evaluation {command.id} is {standing.word}, not {wanted}")
    if command.undo:
        return Event("unstrike", now, f"evaluation {command.id} counts again", ids=[command.id])
    return Event("strike", now, f"struck out evaluation {command.id}", ids=[command.id])


def _import(state: State, command: commands.Import, now: float) -> Records:
    course, vectors = state.course, _Vectors(state, "imported")
    pairs = bool(command.rows) and len(command.rows[0][1]) == 2
    if command.rows and state.pairs not in (None, pairs):
        kinds = ("a single score", "train and validation errors")
        raise BadInput(
            f"{command.source} has {kinds[pairs]}, but the session has {kinds[not pairs]}"
        )
    ids = [vectors.id_for(values) for values, _ in command.rows]
    results = {
        evaluation: Result(evaluation, scores, version=course.version)
        for evaluation, (_, scores) in zip(ids, command.rows, strict=True)
        if evaluation not in course.running and not _has_scores(state, evaluation)
    }
    summary = f"imported {counted(len(results), 'evaluation')} from {one_line(command.source)}"
    if known := len(command.rows) - len(results):
        summary += f"; {known:,} were in the session already"
    new: Records = [*vectors.new, *results.values()]
    newcomers: list[int] = []
    if results and command.population:
        population = _best_of(state, [command.rows[place][1] for place in command.population])
        members = list(dict.fromkeys(ids[command.population[place]] for place in population))
        new.append(
            Generation(len(state.generations), course.head, state.next_generation, None, members)
        )
        summary += f"; its last generation, of {len(members)}, is now the population"
    elif results:
        # Without this a genetic algorithm would never breed from them.
        imported = list(results.values())
        best = _best_of(state, [result.scores for result in imported])
        newcomers = [imported[place].id for place in best[: state.settings.search.population]]
    return [*new, Event("import", now, summary, ids=newcomers, count=len(results))]


def _has_scores(state: State, evaluation: int) -> bool:
    evaluations = state.evaluations
    scored = (Standing.OK, Standing.STRUCK)
    return evaluation < len(evaluations) and evaluations.standing(evaluation) in scored


def _best_of(state: State, scores: Sequence[tuple[float, ...]]) -> list[int]:
    loss = ranking.loss_of(ranking.as_rows(scores), state.settings.fitness)
    return list(ranking.lowest(loss, limits.POPULATION).tolist())


def _ids(ids: Sequence[int]) -> str:
    return one_line(("id " if len(ids) == 1 else "ids ") + ", ".join(map(str, ids)), 60)
