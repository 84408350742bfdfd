"""Finds the `if` around a `suggest`, from the trials with a parameter and those without."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, takewhile

from gatui import limits
from gatui.settings import Choice, Param
from gatui.settings.values import choice_key, is_number
from gatui.studies.study import StudyTrial

Condition = dict[str, tuple[Choice, ...]]

#: A condition is sought among so many of the most telling parameters, and names so many at most.
_CANDIDATES = 20
_PARENTS = 3


@dataclass(frozen=True)
class _Parent:
    """One part of a condition."""

    name: str
    allowed: tuple[Choice, ...]
    #: The numbers of the trials that lack the child, and in which this part does not hold.
    explained: frozenset[int]


def condition_of(
    name: str, trials: Sequence[StudyTrial], parents: Mapping[str, Param]
) -> Condition | None:
    """The shortest that fits. It is empty if none is needed, and None if none fits."""
    having = [trial for trial in trials if name in trial.values]
    lacking = [trial for trial in trials if name not in trial.values]
    complete = [trial for trial in lacking if trial.outcome == "complete"]
    not_failed = [trial for trial in lacking if trial.outcome != "failed"]
    earlier = takewhile(lambda other: other != name, having[0].values)
    asked_before = [other for other in earlier if all(other in t.values for t in having)]
    ordered = {other: parents[other] for other in [*asked_before, *parents] if other in parents}
    # A pruned or a failed trial may have ended before it asked, so it need not be explained.
    for evidence in (not_failed, complete):
        condition = _fitting(having, evidence, ordered)
        if condition:
            return condition
    if complete:
        return None
    # A whole branch may have failed. A large integer is more likely the cause than a branch.
    branches = {o: param for o, param in ordered.items() if param.choices and o in asked_before}
    came_as_far = [trial for trial in lacking if trial.values.keys() >= set(asked_before)]
    return _fitting(having, came_as_far, branches) or {}


def _fitting(
    having: Sequence[StudyTrial], lacking: Sequence[StudyTrial], params: Mapping[str, Param]
) -> Condition | None:
    """Of equally short ones, that with the earliest of `params`."""
    if not lacking:
        return None
    found = (_parent(name, param, having, lacking) for name, param in params.items())
    parents = [parent for parent in found if parent]
    most_telling = sorted(parents, key=lambda parent: -len(parent.explained))[:_CANDIDATES]
    parents = [parent for parent in parents if parent in most_telling]
    for count in range(1, _PARENTS + 1):
        for chosen in combinations(parents, count):
            if len(frozenset().union(*(parent.explained for parent in chosen))) == len(lacking):
                return {parent.name: parent.allowed for parent in chosen}
    return None


def _parent(
    name: str, param: Param, having: Sequence[StudyTrial], lacking: Sequence[StudyTrial]
) -> _Parent | None:
    if not (param.choices or param.int) or any(name not in trial.values for trial in having):
        return None
    with_child = [trial.values[name] for trial in having]
    without_child = [trial.values[name] for trial in lacking if name in trial.values]
    if param.choices:
        seen = set(map(choice_key, with_child))
        allowed = tuple(choice for choice in param.choices if choice_key(choice) in seen)
    else:
        allowed = _integers(param, with_child, without_child)
    keys: set[Hashable] = set(map(choice_key, allowed))
    if not keys or keys.issuperset(map(choice_key, without_child)):
        return None
    explained = frozenset(
        trial.number
        for trial in lacking
        if name not in trial.values or choice_key(trial.values[name]) not in keys
    )
    return _Parent(name, allowed, explained)


def _integers(param: Param, with_child: list[Choice], without: list[Choice]) -> tuple[int, ...]:
    """A run of them, as in `if layers > 2`. It reaches each bound that no trial speaks against."""
    assert param.low is not None and param.high is not None
    inside = [int(value) for value in with_child if is_number(value)]
    outside = [int(value) for value in without if is_number(value)]
    first = min(inside)
    last = max(inside)
    if min(outside, default=first) >= first:
        first = int(param.low)
    if max(outside, default=last) <= last:
        last = int(param.high)
    run = range(first, last + 1, int(param.step or 1))
    return tuple(run) if len(run) <= limits.CHOICES else ()
