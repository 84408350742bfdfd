"""What the numbers that a command printed mean. A score is taken only where there is no doubt."""

import math
import re
from collections.abc import Collection, Sequence

from gatui import limits
from gatui.executors.runner.lines import normal_name
from gatui.executors.runner.messages import PrintedNumbers
from gatui.executors.runner.scanner import OutputScanner
from gatui.executors.runner.units import Units
from gatui.metrics import Metrics, higher_is_better, is_measure, words_in
from gatui.objectives.mappings import metric_name
from gatui.objectives.outcomes import Failed, Scored
from gatui.text import one_line

_TRAIN = {"train", "training"}
_VALIDATION = {"val", "valid", "validation", "test", "dev", "eval", "cv", "holdout"}
_WHOLE_NUMBER_PAIR = re.compile(r"[-+]?\d+,\d.*")
# As in 0.31 (0.02), which is a mean and its error.
_ASIDE = re.compile(r"[^,]*[\d.]\s*[(\[][^,]*")


def printed_outcome(printed: PrintedNumbers, seconds: float, output: str) -> Scored | Failed:
    """Has all that the output gives. Which of it counts depends on the session."""
    others = printed["others"]
    labelled = _labelled_scores(printed["last_metrics"], _rivals(printed))
    scores = tuple(labelled.values()) or _bare_scores(printed["last_line"], printed["last_numbers"])
    if scores:
        others = {name: others[name] for name in others if not name.startswith("number_")}
        others.update(labelled)
    taken = {normal_name(name) for name in printed["named"]}
    others = {metric_name(name): others[name] for name in others if name not in taken}
    if not (scores or printed["named"] or others):
        line = one_line(printed["last_line"], 100)
        reason = (
            f"no readable number; its last line is: {line}"
            if line
            else "nothing on its standard output"
        )
        return Failed(f"the command printed {reason}", seconds, output, wrong_type=True)
    label = metric_name(next(reversed(labelled), ""))
    candidates = _likeliest(others, limits.PRINTED_METRICS)
    units = {metric_name(name): unit for name, unit in printed["units"].items()}
    units |= {name: printed["units"][name] for name in printed["named"]}
    return Scored(scores, seconds, output, printed["named"], candidates, label, units)


def read_stored(output: str, names: Sequence[str]) -> tuple[Metrics, Units]:
    """Those of the named metrics that a result's stored output gives, and their units."""
    if len(output) >= limits.OUTPUT_CHARACTERS:
        output = output.partition("\n")[2]  # of val_loss, only loss may be left
    scanner = OutputScanner(names)
    scanner.feed(output.encode(errors="replace"), is_stdout=True)
    printed = scanner.finish()
    return printed["named"], {name: printed["units"][name] for name in printed["named"]}


def _rivals(printed: PrintedNumbers) -> list[str] | None:
    """Of standard error, where warnings and progress go, only the usual names of scores count."""
    if printed["stdout_names"] is None:
        return None
    usual = [name for name in printed["others"] if higher_is_better(name) is not None]
    return [*printed["stdout_names"], *usual]


def _bare_scores(line: str, numbers: tuple[float, ...]) -> tuple[float, ...]:
    """The scores on a last line that has only these numbers, if it is one number or a pair."""
    # The end of a longer array closes brackets that it did not open.
    is_balanced = line.count("[") == line.count("]") and line.count("(") == line.count(")")
    # 0,31 and 1,234.5 may each be one number.
    if not is_balanced or _WHOLE_NUMBER_PAIR.fullmatch(line) or _ASIDE.fullmatch(line):
        return ()
    return numbers if len(numbers) <= 2 else ()


def _labelled_scores(last_line: Metrics, rivals: Collection[str] | None) -> Metrics:
    """The last line's one measure, or its train and validation values of one measure, in order.

    `rivals` are the names of the other numbers in the output that might be the score, if known.
    """
    if rivals is None or any(name not in last_line for name in rivals):
        return {}
    if len(last_line) == 1:
        ((name, value),) = last_line.items()
        is_error_code = name.casefold() in ("error", "errors", "err") and _is_whole(value)
        return last_line if _names_a_score(words_in(name)) and not is_error_code else {}
    if len(last_line) == 2:
        for train, validation in (list(last_line), list(reversed(last_line))):
            if _is_pair(words_in(train), words_in(validation)):
                return {train: last_line[train], validation: last_line[validation]}
    return {}


def _likeliest(candidates: Metrics, count: int) -> Metrics:
    """So many candidates, best guess first: the usual names of scores, and then the latest."""

    def rank(name: str) -> tuple[bool, bool]:
        is_validation = not _VALIDATION.isdisjoint(words_in(name))
        return higher_is_better(name) is None, not is_validation

    names = list(reversed(candidates))
    names.sort(key=rank)
    return {name: candidates[name] for name in names[:count]}


def _is_pair(train: list[str], validation: list[str]) -> bool:
    if _VALIDATION.isdisjoint(validation) or not _VALIDATION.isdisjoint(train):
        return False
    measure = _measure(train)
    # Keras says loss and val_loss, so a measure needs no word for train.
    return measure == _measure(validation) and (not measure or _names_a_score(train))


def _names_a_score(words: list[str]) -> bool:
    measure = _measure(words)
    return bool(measure) and is_measure(measure[-1])


def _measure(words: list[str]) -> list[str]:
    return [word for word in words if word not in _TRAIN and word not in _VALIDATION]


def _is_whole(value: float) -> bool:
    return math.isfinite(value) and value.is_integer()
