"""How the server has been answering, and so how hard it may be pressed."""

from collections import Counter

from gatui.objectives.outcomes import Fault
from gatui.records import Phase

_FIRST_WAIT, _LONGEST_WAIT = 1.0, 3600.0
#: Faults that a vector may have caused before it is set aside: where the server has answered
#: another in between, and where it has not, which a short outage would explain.
_WITNESSED, _UNWITNESSED = 3, 7


class Backoff:
    def __init__(self) -> None:
        self._suspicions: Counter[int] = Counter()
        self._witnessed: set[int] = set()
        self.answered = False
        self.forgive()

    def forgive(self) -> None:
        """The user says to go on."""
        self.refusal: Phase | None = None
        self._backoff: Phase | None = None
        self._wait = _FIRST_WAIT

    def hold(self, now: float) -> Phase | None:
        """The wait that is in force, if one is."""
        if self.refusal and self.refusal.until and now >= self.refusal.until:
            self.refusal = None
        waiting = self._backoff and self._backoff.until and now < self._backoff.until
        return self.refusal or (self._backoff if waiting else None)

    def note_answer(self) -> None:
        self.answered, self._wait = True, _FIRST_WAIT
        self._witnessed.update(self._suspicions)

    def note_refusal(self, words: str, now: float, reset: float) -> None:
        self.answered = False
        self.refusal = Phase(now, "waiting", f"the server refused: {words}", reset)

    def note_fault(self, fault: Fault, now: float) -> None:
        self.answered = False
        until = now + (fault.retry_after or 0)
        if self._backoff and self._backoff.until and now < self._backoff.until:
            until = max(until, self._backoff.until)  # calls that fail together are one fault
        else:
            until = max(until, now + self._wait)
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
        self._backoff = Phase(now, "waiting", f"{fault.reason}; trying again later", until)

    def suspect(self, evaluation: int) -> bool:
        """Notes a fault that this vector may have caused, and says if that is one too many."""
        self._suspicions[evaluation] += 1
        enough = _WITNESSED if evaluation in self._witnessed else _UNWITNESSED
        return self._suspicions[evaluation] >= enough

    def suspicions(self, evaluation: int) -> int:
        return self._suspicions[evaluation]

    @property
    def has_suspects(self) -> bool:
        return bool(self._suspicions)

    def acquit(self, evaluation: int) -> None:
        self._suspicions.pop(evaluation, None)
        self._witnessed.discard(evaluation)
