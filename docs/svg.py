"""Turns what is on the screen into an SVG picture, still or animated."""

from collections import defaultdict
from html import escape
from itertools import chain

from rich.cells import cell_len
from rich.style import Style
from rich.terminal_theme import TerminalTheme

_COLOURS = ("2e3440", "f7768e", "9ece6a", "e0af68", "7aa2f7", "bb9af7", "7dcfff", "c0caf5")
_NORMAL = [tuple(bytes.fromhex(colour)) for colour in _COLOURS]
THEME = TerminalTheme((26, 27, 38), _NORMAL[7], _NORMAL, [(86, 95, 137), *_NORMAL[1:]])
CELL, ROW, MARGIN = 9, 18, 12


def shapes_of_screen(app):
    page = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    shapes = []
    for row, strips in enumerate(page.strips):
        column = 0
        for text, style, _ in chain.from_iterable(strips):
            shapes += shapes_of_text(text, style or Style(), column, row)
            column += cell_len(text)
    return shapes


def shapes_of_text(text, style, column, row):
    """Each character is placed by itself, so the grid holds in whatever font the reader has."""
    x = MARGIN + column * CELL
    y = MARGIN + row * ROW
    span = f'x="{x}" width="{cell_len(text) * CELL}"'
    colour = style.color.get_truecolor(THEME) if style.color else THEME.foreground_color
    if style.reverse:
        look = f'fill="{colour.hex}" shape-rendering="crispEdges"'
        yield f'<rect {span} y="{y}" height="{ROW}" {look}/>'
        colour = THEME.background_color
    look = f'fill="{colour.hex}"'
    if style.underline:
        yield f'<rect {span} y="{y + ROW - 2}" height="1" {look}/>'
    if style.bold:
        look += ' font-weight="bold"'
    if style.dim:
        look += ' opacity=".55"'
    letters = {x + n * CELL: letter for n, letter in enumerate(text) if letter != " "}
    if letters:
        places = " ".join(map(str, letters))
        yield f'<text x="{places}" y="{y + 14}" {look}>{escape("".join(letters.values()))}</text>'


def picture(shapes, size):
    columns, rows = size
    width = columns * CELL + 2 * MARGIN
    height = rows * ROW + 2 * MARGIN
    box = f'width="{width}" viewBox="0 0 {width} {height}"'
    font = 'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="15"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {box} {font}>',
            f'<rect width="100%" height="100%" rx="8" fill="{THEME.background_color.hex}"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def animation(frames, size, seconds_each):
    """Each shape is written once, with the frames that show it. That needs no script to play."""
    frames_of = defaultdict(set)
    for number, shapes in enumerate(frames):
        for shape in shapes:
            frames_of[shape].add(number)
    groups = defaultdict(list)
    for shape, numbers in frames_of.items():
        opacities = ";".join(str(int(number in numbers)) for number in range(len(frames)))
        groups[shape.startswith("<text"), opacities].append(shape)
    timing = f'dur="{len(frames) * seconds_each:g}s" calcMode="discrete" repeatCount="indefinite"'
    elements = []
    for (_, opacities), shapes in sorted(groups.items()):  # text lies above its background
        animate = f'<animate attributeName="opacity" values="{opacities}" {timing}/>'
        # A viewer that does not animate shows the last frame.
        elements += [f'<g opacity="{opacities[-1]}">{animate}', *shapes, "</g>"]
    return picture(elements, size)
