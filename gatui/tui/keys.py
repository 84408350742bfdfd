"""Key bindings. Each has a label for the footer, and a sentence and a group for the help page."""

from textual.binding import Binding

#: These change the session, so a read-only screen hides and refuses them.
STEER = Binding.Group("Steer")
LOOK = Binding.Group("Look")
MOVE = Binding.Group("Move")
#: These always have a place in the footer.
LEAVE = Binding.Group("Leave")

_SHOWN_AS = {
    "escape": "esc",
    "question_mark": "?",
    "slash": "/",
    "colon": ":",
    "plus": "+",
    "minus": "-",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
}


def key(keys: str, action: str, label: str, help: str, group: Binding.Group = LOOK) -> Binding:
    """Without a label it is left out of the footer, and without `help` out of the help page."""
    return Binding(keys, action, label, show=bool(label), tooltip=help, group=group)


def shown(binding: Binding) -> str:
    return _SHOWN_AS.get(binding.key, binding.key)
