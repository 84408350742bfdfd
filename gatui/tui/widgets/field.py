"""One line of typed text."""

from textual.widgets import Input

from gatui.text import plain

#: Stands for a line break in pasted text, which may hold several vectors.
_BREAK = "⏎"


class Field(Input):
    def __init__(self, text: str = "", *, secret: bool = False) -> None:
        super().__init__(plain(text).replace("\n", _BREAK), password=secret, select_on_focus=False)
        self.cursor_blink = False  # an idle screen sends nothing

    @property
    def text(self) -> str:
        return self.value.replace(_BREAK, "\n").strip()

    def put(self, text: str) -> None:
        self.value = text
        self.cursor_position = len(text)

    def type_in(self, text: str) -> None:
        lines = text.strip("\r\n").splitlines()
        self.replace(_BREAK.join(map(plain, lines)), *self.selection)
