"""Translates between a Python or command objective and the runner's plain messages."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gatui import limits
from gatui.errors import BadInput
from gatui.executors.base import CallOrder
from gatui.executors.printed import printed_outcome
from gatui.executors.runner.messages import Job, RunnerReply, RunnerRequest
from gatui.metrics import listed
from gatui.objectives import files
from gatui.objectives.command import CommandTemplate
from gatui.objectives.file_index import FileIndex
from gatui.objectives.mappings import leaves, metrics_in
from gatui.objectives.outcomes import Failed, Fault, Outcome, Scored
from gatui.objectives.own_code import OwnCode, find_own_code
from gatui.objectives.version import describe
from gatui.settings import Objective
from gatui.text import one_line, plain


class PreparedJob:
    """The job that a pool runs for an objective, and the meaning of the pool's replies."""

    def __init__(
        self,
        objective: Objective,
        names: Sequence[str] | None,
        function: bytes | None,
        code: OwnCode | None = None,
    ) -> None:
        self._code = code or find_own_code(objective, FileIndex({}))
        self._name = describe(objective)
        self._command: CommandTemplate | None = None
        self.job = Job(
            directory=str(files.locate(objective, ".").absolute()),
            names=tuple(names) if names else None,
            sources=dict(self._code.sources),
            import_path=self._code.import_path,
            secret_variable=objective.key_env,
            output_bytes=4 * limits.OUTPUT_CHARACTERS,
        )
        if objective.command:
            self._command = CommandTemplate(objective.command, names)
            self.job["program"] = self._command.program
        elif objective.python:
            self._add_function(files.reference(objective))
        elif function:
            self.job["function"] = function
        else:
            raise BadInput(
                f"{self._name.capitalize()} exists only in the script that gave it to "
                "gatui.minimize. Run that script again to go on."
            )

    def _add_function(self, reference: files.FunctionReference) -> None:
        self.job["attribute"] = reference.attribute
        if reference.module:
            self.job["module"] = reference.module
        else:
            self.job["file"] = os.path.relpath(str(reference.file), self.job["directory"])

    def request(self, order: CallOrder) -> RunnerRequest:
        argument = self._command.arguments(order.values) if self._command else order.values
        return RunnerRequest(argument=argument, timeout=order.timeout, metrics=order.metrics)

    def require_ready(self, reply: RunnerReply, where: str = "") -> None:
        self._code.imported.update(reply.get("sources", {}))
        if reply["kind"] != "ready":
            raise BadInput(f"Cannot use {self._name}{where}: {one_line(reply['reason'], 500)}")

    def outcome(self, reply: RunnerReply) -> Outcome:
        self._code.imported.update(reply.get("sources", {}))
        reason = one_line(reply.get("reason", ""), 300)
        if reply["kind"] == "load_error":
            return Fault(f"cannot load {self._name}: {reason}", reached=False)
        if reply["kind"] == "lost":
            return Fault(f"the evaluation was lost: {reason}", suspect=True)
        seconds = reply["seconds"]
        output = _tail(reply["output"])
        if reply["kind"] in ("failed", "wrong_type"):
            return Failed(reason, seconds, output, wrong_type=reply["kind"] == "wrong_type")
        if "printed" in reply:
            outcome = printed_outcome(reply["printed"], seconds, output)
        elif "mapping" in reply:
            outcome = _dict_outcome(reply["mapping"], seconds, output)
        else:
            outcome = Scored(reply["scores"], seconds, output)
        return _unless_not_finite(outcome)


def _dict_outcome(mapping: dict[str, Any], seconds: float, output: str) -> Scored | Failed:
    metrics = metrics_in(mapping)
    if metrics:
        return Scored((), seconds, output, metrics)
    kinds = listed(f"{name} is a {kind}" for name, kind in leaves(mapping))
    reason = f"returned a dict with no number: {kinds}" if mapping else "returned an empty dict"
    return Failed(reason, seconds, output, wrong_type=True)


def _unless_not_finite(outcome: Scored | Failed) -> Scored | Failed:
    """Whether a named metric may be NaN depends on whether it counts. A score always does."""
    if isinstance(outcome, Failed) or all(map(math.isfinite, outcome.scores)):
        return outcome
    if outcome.metrics:
        return replace(outcome, scores=())
    shown = ", ".join(map(str, outcome.scores))
    return Failed(f"the score is not finite: {shown}", outcome.seconds, outcome.output)


def _tail(output: str) -> str:
    """As a terminal would leave it: of a progress bar's many states, only the last."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
    return plain("\n".join(lines)).rstrip()[-limits.OUTPUT_CHARACTERS :]
