"""What to draw on a terminal whose encoding lacks the lines, blocks and signs of the pages."""

from rich.cells import cell_len

_STAND_INS = {
    "-": "─━",
    "|": "│┃┊",
    "=": "‖",
    "#": "█▇▆▅■",
    "_": "▁▂▃▄",
    ".": "░…·",
    "*": "★●•",
    "@": "◉",
    "o": "○",
    ">": "›▶→≥",
    "<": "‹←≤",
    "^": "↑",
    "v": "↓",
    "x": "✗×",
    "+": "✓",
    "/": "⏎",
}
_BY_CHARACTER = {each: stand_in for stand_in, group in _STAND_INS.items() for each in group}
_BOXES = range(0x2500, 0x2580)
_BRAILLE = range(0x2801, 0x2900)
_BLANK_BRAILLE = "\u2800"


def stand_ins(error: UnicodeError) -> tuple[str, int]:
    """An error handler for `codecs`. Each character keeps its width, so that the columns hold."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(map(_stand_in, lacking)), error.end


def _stand_in(character: str) -> str:
    if character in _BY_CHARACTER:
        return _BY_CHARACTER[character]
    if ord(character) in _BOXES:
        return "+"
    if ord(character) in _BRAILLE:
        return "."
    if character == _BLANK_BRAILLE:
        return " "
    return "?" * cell_len(character)
