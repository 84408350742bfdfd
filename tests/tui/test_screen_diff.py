import pyte
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import set_cell_size

from gatui.tui.screen_diff import ScreenDiff

WIDTH, HEIGHT = 40, 9
TEXTS = [
    "",
    "alpha 1",
    "alpha 22",
    "a" + " " * 30 + "b",
    "│ ★ 0.5 │",
    "線形 wide",
    "e\u0301 é",
    "x" * 40,
]
STYLES = ["39;49", "7", "1;36;49", "32"]

parts = st.tuples(st.sampled_from(TEXTS), st.sampled_from(STYLES))
frames = st.dictionaries(st.integers(0, HEIGHT - 1), st.tuples(parts, parts), min_size=1)


def frame(rows):
    """As Textual writes it: a move, styled text, and at the end the cursor's place."""

    def half(text, style):
        return f"\x1b[{style}m{set_cell_size(text, WIDTH // 2)}\x1b[0m"

    lines = (f"\x1b[{y + 1};1H{half(*left)}{half(*right)}" for y, (left, right) in rows.items())
    return "\n".join(sorted(lines)) + "\x1b[1;1H"


def cells(screen):
    return [[screen.buffer[y][x] for x in range(WIDTH)] for y in range(HEIGHT)]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(frames, min_size=2, max_size=6))
def test_the_terminal_ends_up_the_same_as_without_the_diff(sequence):
    whole, shortened = pyte.Screen(WIDTH, HEIGHT), pyte.Screen(WIDTH, HEIGHT)
    diff = ScreenDiff(WIDTH, HEIGHT)
    for output in map(frame, sequence):
        pyte.Stream(whole).feed(output)
        pyte.Stream(shortened).feed(diff.shorten(output))
    assert cells(shortened) == cells(whole)


def test_a_row_that_joins_a_table_costs_about_one_row():
    def table(names):
        return frame({y: ((str(y), "39;49"), (name * 20, "39;49")) for y, name in enumerate(names)})

    diff = ScreenDiff(WIDTH, HEIGHT)
    diff.shorten(table("abcdefghi"))
    assert diff.shorten(table("abcdefghi")) == ""
    sent = diff.shorten(table("aZbcdefgh"))
    assert "Z" * 20 in sent and not set("abcdefgh") & set(sent)


def test_what_is_no_frame_passes_untouched():
    assert ScreenDiff(WIDTH, HEIGHT).shorten("\x1b]52;c;AAAA\a") == "\x1b]52;c;AAAA\a"
