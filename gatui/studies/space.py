"""The space of a study. Optuna stores none: each trial has the distributions that it asked for."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from gatui.errors import BadInput
from gatui.settings import Choice, Param, SpaceTable
from gatui.settings.steps import Steps
from gatui.settings.values import NoneChoice, choice_key, is_number
from gatui.space import Space
from gatui.studies.conditions import condition_of
from gatui.studies.study import Study, StudyTrial
from gatui.text import counted, one_line


@dataclass(frozen=True)
class StudySpace:
    """The parameters of a study."""

    params: dict[str, Param]
    #: By parameter: what the user should check.
    remarks: dict[str, str]

    def remarks_in_words(self) -> list[str]:
        return [f"{name}: {remark}." for name, remark in self.remarks.items()]


def space_of(study: Study) -> StudySpace:
    trials = [trial for trial in study.trials if trial.outcome != "unfinished"]
    having: dict[str, list[StudyTrial]] = {}
    for trial in trials:
        for name in trial.distributions:
            having.setdefault(name, []).append(trial)
    if not having:
        raise BadInput(f"the study {one_line(study.name, 60)!r} has no finished trial to go by")
    ranges = {name: _covering(name, its_trials) for name, its_trials in having.items()}
    params: dict[str, Param] = {}
    remarks = {}
    for name in having:
        params[name], remark = _with_condition(name, trials, ranges, params)
        if remark:
            remarks[name] = remark
    return StudySpace(params, remarks)


def _with_condition(
    name: str, trials: list[StudyTrial], ranges: dict[str, Param], settled: dict[str, Param]
) -> tuple[Param, str]:
    """The parameter, and a remark where no condition accounts for the trials that lack it."""
    param = ranges[name]
    parents = {other: ranges[other] for other in ranges if not _depends(other, name, settled)}
    condition = condition_of(name, trials, parents)
    if condition is not None:
        return replace(param, when=condition), ""
    places = [place for place, trial in enumerate(trials) if name in trial.values]
    its_time = trials[places[0] : places[-1] + 1]
    condition = condition_of(name, its_time, parents)
    if condition is not None:
        remark = (
            f"only trials {its_time[0].number} to {its_time[-1].number} searched it. "
            "To import the others, add the value that they ran with, as default = VALUE"
        )
        return replace(param, when=condition), remark
    lacking = sum(trial.outcome == "complete" and name not in trial.values for trial in trials)
    remark = (
        f"{counted(lacking, 'trial')} had no use for it, by a rule that `when` can't state. "
        "They count as run at its default"
    )
    return replace(param, default=_middle(param)), remark


def _depends(name: str, ancestor: str, params: dict[str, Param]) -> bool:
    parents = params[name].when if name in params else ()
    return name == ancestor or any(_depends(parent, ancestor, params) for parent in parents)


def _covering(name: str, trials: Sequence[StudyTrial]) -> Param:
    """It holds each distribution that the parameter has had, and each value that was enqueued."""
    kinds = [trial.distributions[name] for trial in trials]
    values = [trial.values[name] for trial in trials]
    if any(kind.choices for kind in kinds):
        offered = [choice for kind in kinds for choice in kind.choices or ()]
        return Param(choices=_distinct([*offered, *values]))
    ends = [end for kind in kinds for end in (kind.low, kind.high)]
    numbers = {float(number) for number in [*ends, *values] if is_number(number)}
    low = min(numbers)
    high = max(numbers)
    if all(kind.int for kind in kinds):
        steps = {int(kind.step or 1) for kind in kinds}
        step = math.gcd(*steps, *(int(number - low) for number in numbers))
        is_log = kinds[-1].log and low > 0 and step == 1
        return Param(low, high, is_log, int=True, step=float(step) if step > 1 else None)
    if all(kind.step for kind in kinds):
        stepped = Param(low, high, step=min(kind.step or 1 for kind in kinds))
        places = Steps(stepped)
        if all(places.place(number).is_integer() for number in numbers):
            # A value on the last step may lie a rounding error past it.
            return replace(stepped, high=places.value(places.last))
    return Param(low, high, log=kinds[-1].log and low > 0)


def _distinct(choices: Iterable[Choice]) -> tuple[Choice, ...]:
    distinct: dict[object, Choice] = {}
    for choice in choices:
        distinct.setdefault(choice_key(choice), choice)
    return tuple(distinct.values())


def _middle(param: Param) -> Choice | NoneChoice:
    if param.choices:
        return NoneChoice(True) if param.choices[0] is None else param.choices[0]
    space = Space(SpaceTable(params={"only": param}))
    (middle,) = space.decode(space.from_unit(np.array([0.5])))
    assert is_number(middle)
    return middle
