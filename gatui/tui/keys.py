"""Key bindings. Each has a label for the footer, and a sentence and a group for the help page."""

from textual.binding import Binding

from gatui.session.actions import ACTIONS

#: These change the session, so a read-only screen hides and refuses them.
STEER = Binding.Group("Steer")
LOOK = Binding.Group("Look")
PAGE = Binding.Group("Pages")
MOVE = Binding.Group("Move")
#: These always have a place in the footer.
LEAVE = Binding.Group("Leave")

_SHOWN_AS = {
    "escape": "esc",
    "question_mark": "?",
    "slash": "/",
    "colon": ":",
    "less_than_sign": "<",
    "greater_than_sign": ">",
    "asterisk": "*",
    "exclamation_mark": "!",
    "plus": "+",
    "minus": "-",
    "equals_sign": "=",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
}


def key(keys: str, action: str, label: str, help: str, group: Binding.Group = LOOK) -> Binding:
    """Without a label it is left out of the footer, and without `help` out of the help page."""
    return Binding(keys, action, label, show=bool(label), tooltip=help, group=group)


def steering_keys(scope: str) -> list[Binding]:
    """The keys that the steering actions declare for this scope."""
    bindings = []
    for name, action in ACTIONS.items():
        handler = "steer_selected" if scope == "vector" and action.arguments else "steer"
        bindings += [
            key(declared.key, f"{handler}({name!r})", declared.label, declared.help, STEER)
            for declared in action.keys
            if declared.scope == scope
        ]
    return bindings


def steering_key(name: str, label: str = "") -> Binding:
    """An action's key, for a page that wants it beyond its scope or with another label."""
    declared = ACTIONS[name].keys[0]
    return key(declared.key, f"steer({name!r})", label or name, declared.help, STEER)


def kill_key() -> Binding:
    """With a place in the footer, for the pages about running evaluations."""
    declared = ACTIONS["kill"].keys[0]
    return key(declared.key, "steer_selected('kill')", "kill", declared.help, STEER)


def shown(binding: Binding) -> str:
    return _SHOWN_AS.get(binding.key, binding.key)
