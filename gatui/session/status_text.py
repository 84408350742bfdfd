"""A status, in words."""

import json
import time
from datetime import datetime

from gatui.metrics import PAIR, SINGLE
from gatui.settings import Value
from gatui.status import Best, Recommendation, Spending, Status
from gatui.text import duration, number, one_line, plain, with_error


def state_in_words(status: Status) -> str:
    words = status.state if status.reason is None else f"{status.state}: {status.reason}"
    return one_line(words, 500) + (f" (next in {_time_to(status.until)})" if status.until else "")


def scores_in_words(best: Best) -> str:
    words = with_error(best.fitness, best.standard_error)
    if best.repeats > 1:
        words += f", the mean of {best.repeats:,} results"
    if tuple(best.metrics) != SINGLE:
        each = (f"{name} {number(value)}" for name, value in best.metrics.items())
        words += f" ({one_line(', '.join(each), 300)})"
    return words if best.feasible else f"{words}, infeasible"


def fitness_in_words(status: Status) -> str:
    """The best's fitness, with the name of its metric where that has one."""
    best = status.best
    if best is None:
        return "-"
    goals = [name for name, metric in status.settings.fitness.metrics.items() if metric.goal]
    if not goals and set(best.metrics) != set(PAIR):
        goals = list(best.metrics)
    words = with_error(best.fitness, best.standard_error)
    if goals and goals[0] not in SINGLE:
        words = f"{one_line(goals[0], 24)} {words}"
    return words if best.feasible else f"{words} (infeasible)"


def recommendation_in_words(recommended: Recommendation) -> str:
    return f"#{recommended.id} is likely to test better than the best: {recommended.reason}"


def values_in_words(values: list[Value] | dict[str, Value]) -> str:
    """Exact, and in a form that `inject` takes back."""
    return plain(json.dumps(values, ensure_ascii=False))


def budget_in_words(budget: Spending) -> str:
    total = "" if budget.total is None else f" of {budget.total:,}"
    words = f"{budget.used_total:,}{total} in all"
    if budget.per_day is None or budget.resets_at is None:
        return words
    today = f"{budget.used_today:,} of {budget.per_day:,} today"
    return f"{today}, resets in {_time_to(budget.resets_at)}; {words}"


def status_in_words(status: Status) -> str:
    generation = "none yet" if status.generation is None else str(status.generation)
    if progress := status.progress:
        generation += f"; the next has {progress.done} of {progress.planned} evaluated"
    evaluations = f"{status.evaluations:,}"
    if status.failed:
        evaluations += f", {status.failed:,} failed"
    rows = {
        "session": status.name,
        "state": state_in_words(status),
        "worker": status.pid and f"pid {status.pid} on {one_line(status.host or '')}",
        "strategy": one_line(
            status.settings.search.strategy + (f": {progress.note}" if progress else "")
        ),
        "generation": generation,
        "evaluations": evaluations,
        "running": ", ".join(
            f"{id} for {duration(time.time() - since)}" for id, since in status.running.items()
        ),
        "time left": status.pid
        and status.seconds_left
        and f"about {duration(status.seconds_left)}",
        "budget": budget_in_words(status.budget),
        "pending": ", ".join(status.pending),
        "best": status.best and f"{scores_in_words(status.best)}, id {status.best.id}",
        "values": status.best and values_in_words(status.best.values),
        "recommended": status.recommended and recommendation_in_words(status.recommended),
        "folder": status.best and plain(status.best.folder or ""),
    }
    return "\n".join(f"{label:<12}{value}" for label, value in rows.items() if value)


def _time_to(iso_time: str) -> str:
    return duration(datetime.fromisoformat(iso_time).timestamp() - time.time())
