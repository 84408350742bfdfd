"""Single calls on an executor, so that a test can wait for one and not for the others."""

import itertools
import time

from gatui.executors.base import CallOrder

_numbers = itertools.count()
_outcomes = {}


class StartedCall:
    def __init__(self, executor, values, timeout=None, metrics=()):
        self._executor = executor
        self._number = next(_numbers)
        executor.start(CallOrder(self._number, list(values), timeout, tuple(metrics)))

    def done(self, patience=0):
        for number, outcome in self._executor.poll(patience):
            assert number not in _outcomes, "a call ended twice"
            _outcomes[number] = outcome
        return self._number in _outcomes

    def result(self, seconds=60):
        deadline = time.monotonic() + seconds
        while self._number not in _outcomes:
            assert time.monotonic() < deadline, "the call did not end"
            self.done(patience=0.5)
        return _outcomes[self._number]
