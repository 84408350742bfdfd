"""How the server has been answering, and so how long to leave it alone."""

from collections import Counter

from gatui.objectives.outcomes import Fault
from gatui.records import Phase

_FIRST_WAIT = 1.0
_LONGEST_WAIT = 3600.0
#: Faults that a vector may have caused before it is set aside: where the server has answered
#: another in between, and where it has not, which a short outage would explain.
_FAULTS_AMID_ANSWERS = 3
_FAULTS_ALONE = 7


class Backoff:
    """The waits after faults and refusals, and the vectors that may be causing the faults."""

    def __init__(self) -> None:
        #: How many faults each vector may have caused.
        self.suspicions: Counter[int] = Counter()
        #: The suspects since whose first fault the server has answered another vector.
        self._amid_answers: set[int] = set()
        self.answered = False
        self.reset()

    def reset(self) -> None:
        """The user says to go on."""
        self._refusal: Phase | None = None
        self._outage: Phase | None = None
        self._wait = _FIRST_WAIT

    def waiting(self, now: float) -> Phase | None:
        """The wait that is in force, if one is."""
        for phase in (self._refusal, self._outage):
            if phase and phase.until and now < phase.until:
                return phase
        return None

    def note_answer(self) -> None:
        self.answered = True
        self._wait = _FIRST_WAIT
        self._amid_answers.update(self.suspicions)

    def note_refusal(self, words: str, now: float, reset: float) -> None:
        self.answered = False
        self._refusal = Phase(
            now, "waiting", f"the server refused: {words}", reset, cause="refusal"
        )

    def note_fault(self, fault: Fault, now: float) -> None:
        self.answered = False
        until = now + (fault.retry_after or 0)
        if self._outage and self._outage.until and now < self._outage.until:
            until = max(until, self._outage.until)  # calls that fail together are one fault
        else:
            until = max(until, now + self._wait)
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
        reason = f"{fault.reason}; trying again later"
        self._outage = Phase(now, "waiting", reason, until, cause="outage")

    def suspect(self, vector: int) -> bool:
        """Notes a fault that this vector may have caused, and says if that is one too many."""
        self.suspicions[vector] += 1
        enough = _FAULTS_AMID_ANSWERS if vector in self._amid_answers else _FAULTS_ALONE
        return self.suspicions[vector] >= enough

    def clear_suspicion(self, vector: int) -> None:
        self.suspicions.pop(vector, None)
        self._amid_answers.discard(vector)
