"""Which folder and which log each evaluation has."""

from dataclasses import dataclass, field


@dataclass
class TrialNames:
    """An interrupted evaluation keeps its name. One that starts anew gets the next: 12-2, 12-3."""

    #: By vector: how often it has started anew. The first time is not listed.
    restarts: dict[int, int] = field(default_factory=dict)
    #: The vectors with a call since their last result, and whether the next may go on from that.
    unfinished: dict[int, bool] = field(default_factory=dict)
    #: By vector: the `folder` of the result that counts, where that has one.
    folders: dict[int, str] = field(default_factory=dict)

    def name(self, vector: int, repeat: int = 0) -> str:
        """Of its latest call, or of one of its repeats."""
        if repeat:
            return f"{vector}-repeat-{repeat}"
        restarts = self.restarts.get(vector)
        return f"{vector}-{restarts + 1}" if restarts else str(vector)

    def begin(self, vector: int, *, has_result: bool) -> None:
        may_go_on = self.unfinished.get(vector, not has_result)
        if not may_go_on:
            self.restarts[vector] = self.restarts.get(vector, 0) + 1
        self.unfinished[vector] = True

    def end(self, vector: int, folder: str, *, counts: bool) -> None:
        self.unfinished.pop(vector, None)
        if counts and folder:
            self.folders[vector] = folder
        elif counts:
            self.folders.pop(vector, None)

    def outdate(self) -> None:
        """Another objective must not go on from the checkpoints of this one."""
        self.unfinished = dict.fromkeys(self.unfinished, False)
