"""A copy of one vector, to edit and inject."""

import json
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType

from gatui.errors import BadInput
from gatui.settings import Value
from gatui.settings.changes import as_text, parse_value
from gatui.text import number
from gatui.tui.keys import STEER, key
from gatui.tui.pages.form import FormPage
from gatui.tui.run import Run
from gatui.tui.styled_text import brief


class CopyPage(FormPage):
    """A form with a row for each gene."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "apply", "inject", "inject the copy into the next generation", STEER),
    ]

    def __init__(self, run: Run, id: int) -> None:
        super().__init__(run, f"a copy of #{id}")
        self._values = dict(zip(run.state.space.names, run.state.vectors.values(id), strict=True))
        self._genes = {name: gene for gene, name in enumerate(self._values)}

    def reload(self) -> None:
        self.show_rows(self.state.space.names, 26)

    def present(self, name: str) -> str:
        return _spelled(self._values[name])

    def explain(self, name: str) -> tuple[str, str]:
        meaning = "The copy joins the next generation. The original stays as it is."
        return meaning, f"Takes {self.remark(name)}."

    def options(self, name: str) -> Sequence[str]:
        return [_spelled(choice) for choice in self.state.space.choices[self._genes[name]]]

    def remark(self, name: str) -> str:
        space = self.state.space
        gene = self._genes[name]
        choices = space.choices[gene]
        if choices:
            return "one of " + ", ".join(map(brief, choices[:20]))
        kind = "a whole number " if space.discrete[gene] else ""
        return f"{kind}from {number(space.low[gene])} to {number(space.high[gene])}"

    def check(self, name: str, text: str) -> None:
        space = self.state.space
        # Among values that are surely allowed, so that only this one can be at fault.
        values = space.decode(space.low)
        values[self._genes[name]] = self._parsed(name, text)
        space.checked(values)

    def _parsed(self, name: str, text: str) -> Value:
        choices = {
            _spelled(choice): choice for choice in self.state.space.choices[self._genes[name]]
        }
        return choices[text] if text in choices else parse_value("", text)

    def action_apply(self) -> None:
        if not self.edits:
            raise BadInput("nothing is changed yet: press enter on a value")
        edited = {name: self._parsed(name, text) for name, text in self.edits.items()}
        inject = self.steering.injection(list((self._values | edited).values()))
        self.app.back()
        inject()


def _spelled(value: Value) -> str:
    """In quotes and with escapes, where a field could not hold it as it is."""
    text = as_text(value)
    return text if text and text.isprintable() and text == text.strip() else json.dumps(text)
