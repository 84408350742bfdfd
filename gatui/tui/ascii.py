"""What to draw on a terminal whose encoding lacks the lines, blocks and signs of the pages."""

import codecs

from rich.cells import cell_len

_STAND_INS = {
    "-": "─",
    "|": "│┃┊",
    "=": "‖━",
    "#": "█▇▆▅■",
    "_": "▁▂▃▄",
    ".": "░…·",
    "*": "★●",
    "@": "◉",
    "o": "○•",
    ">": "›▶▸→≥",
    "<": "‹◂←≤",
    "^": "↑▴",
    "v": "↓▾",
    "x": "✗×",
    "+": "✓±",
    "/": "⏎",
}
_TRANSLATION = {ord(each): stand_in for stand_in, group in _STAND_INS.items() for each in group}
_BOXES = range(0x2500, 0x2580)
_BRAILLE = range(0x2801, 0x2900)
_BLANK_BRAILLE = "\u2800"
_HANDLER = "gatui-stand-ins"


def encoded(text: str, encoding: str) -> bytes:
    """Each character keeps its width, so that the columns hold."""
    if encoding != "utf-8":
        # Latin-1 has a few of the signs, but such a locale is often wrong about the terminal.
        text = text.translate(_TRANSLATION)
    return text.encode(encoding, _HANDLER)


def _stand_ins(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(map(_stand_in, lacking)), error.end


def _stand_in(character: str) -> str:
    if ord(character) in _BOXES:
        return "+"
    if ord(character) in _BRAILLE:
        return "."
    if character == _BLANK_BRAILLE:
        return " "
    return "?" * cell_len(character)


codecs.register_error(_HANDLER, _stand_ins)
