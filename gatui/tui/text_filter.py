"""Filtering a page's rows by some text."""

from collections.abc import Callable
from functools import partial

from gatui.tui.dialogs import Prompt


class TextFilter:
    """The text that a page's rows must hold. Where it is empty, all match."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.text = ""

    @property
    def summary(self) -> str:
        return f"/ {self.text}" if self.text else ""

    def matches(self, row: str) -> bool:
        return self.text in row.lower()

    def prompt(self, title: str, hint: str) -> Prompt:
        return Prompt(title, lambda text: partial(self.set_text, text), hint=hint, text=self.text)

    def set_text(self, text: str) -> None:
        self.text = text.lower()
        self._on_change()
