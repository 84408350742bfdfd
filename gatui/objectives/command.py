"""A command line with places for values. It is split once, and no shell ever sees it."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from decimal import Decimal

from gatui.errors import BadInput
from gatui.settings import Value
from gatui.text import one_line


def split(command: str) -> list[str]:
    try:
        words = shlex.split(_joined(command))
    except ValueError as error:
        raise BadInput(f"objective.command: {error}, in: {one_line(command)}") from None
    if not words or "\0" in command:
        raise BadInput(f"objective.command is {command!r}. Name a program and its arguments.")
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111


def _joined(command: str) -> str:
    return command.replace("\\\n", "")


def _as_argument(value: object) -> str:
    if isinstance(value, str):
        return value
    text = json.dumps(value)
    if not (isinstance(value, float) and value < 0 and "e" in text):
        return text
    # argparse takes -3e-05 for an option, but -0.00003 for a number.
    digits = format(Decimal(text), "f")
    return digits if "." in digits else f"{digits}.0"


class CommandTemplate:
    """The words of `objective.command`, with a placeholder wherever a value goes."""

    def __init__(self, command: str, names: Sequence[str] | None) -> None:
        self._words = split(command)
        # Marking what follows a quote shows which words had none around their placeholder.
        self._marked_words = shlex.split(re.sub(r"""(?<=["'])\{""", "\0{", _joined(command)))
        self._names = tuple(names or ())
        known = dict.fromkeys((*self._names, "vector"))
        # A format such as {lr:.3f} counts as a name, so that it is refused and not passed on.
        exact = "|".join(map(re.escape, known))
        name = rf"(?:{exact})(?:[:!][^{{}}\s]+)?|\w[\w.-]*"
        self._placeholder = re.compile(rf"\{{(\{{(?:{name})\}})\}}|(\$?)\{{({name})\}}")
        for word in self._words:
            for _, dollar, found in self._placeholder.findall(word):
                if found and found not in known and not dollar:
                    offered = one_line(", ".join(f"{{{each}}}" for each in known), 120)
                    raise BadInput(
                        f"objective.command has an unknown {{{found}}}. It can use {offered}; "
                        f"for the braces themselves, write {{{{{found}}}}}."
                    )

    @property
    def program(self) -> str | None:
        """None where it depends on the values."""
        return None if self._placeholder.search(self._words[0]) else self._words[0]

    def arguments(self, values: Sequence[Value]) -> list[str]:
        fields: dict[str, object] = {"vector": list(values)}
        fields.update(zip(self._names, values, strict=False))

        def fill(place: re.Match[str]) -> str:
            escaped, dollar, name = place.groups()
            if name not in fields:
                return escaped or place[0]
            return dollar + _as_argument(fields[name])

        # As in a shell, an empty value with no quotes around it is no argument at all.
        left_out = {f"{{{name}}}" for name, value in fields.items() if value == ""}
        words = zip(self._words, self._marked_words, strict=True)
        kept = [word for word, marked in words if marked not in left_out]
        return [self._placeholder.sub(fill, word) for word in kept] or [""]
