"""The evaluations that the user has starred, and the notes on them and on submissions."""

from dataclasses import dataclass, field

from gatui.records import Event


@dataclass
class Notes:
    """They belong to the session, so a rollback leaves them."""

    #: The note of each starred vector, in the order of starring. It may be empty.
    stars: dict[int, str] = field(default_factory=dict)
    #: By a submission's number. Never empty.
    submissions: dict[int, str] = field(default_factory=dict)

    def apply(self, event: Event) -> None:
        match event.kind:
            case "star":
                self.stars.update(dict.fromkeys(event.ids, event.text))
            case "unstar":
                for vector in event.ids:
                    self.stars.pop(vector, None)
            case "note" if event.text:
                self.submissions[event.count] = event.text
            case "note":
                self.submissions.pop(event.count, None)
