"""The installed command, on a real pseudo-terminal."""

import re
import signal

import pytest

from gatui.session import Session
from tests.support.project import eventually, reaches
from tests.support.terminal import Terminal


def test_start_edit_roll_back_submit_drop_the_terminal_and_attach_again(project, server):
    config = f"""
        [objective]
        url = "{server.url}"
        min_interval = 0.02
        [space]
        size = 3
        low = -5
        high = 5
        [budget]
        per_day = 100000
        [search]
        strategy = "sbx"
        population = 6
    """
    with Terminal("run", project.write("a.toml", config), "--name", "a") as terminal:
        terminal.wait_for("running", "best #", "train", "validation")
        session = Session.open("a")
        eventually(lambda: terminal.read(0) + 1 and (session.status().generation or 0) >= 2)
        terminal.press("e1\ra")
        terminal.wait_for("fitness.train_factor = 1.0 (was 0.7)")
        terminal.press("rG\ry")
        terminal.wait_for("paused", "rolled back to generation 0")
        best = reaches(session, "paused").best  # a request may still have been under way
        terminal.wait_for(f"best #{best.id} ")
        terminal.press("bs")
        terminal.wait_for("It costs 1 request")
        terminal.press("y")
        terminal.wait_for("submit accepted")
        terminal.drop()
        terminal.process.wait(60)
    status = session.status()
    assert (status.state, status.generation) == ("paused", 0)
    assert [call.vector for call in server.calls if "submit" in call.path] == [status.best.values]
    with Terminal("attach", "a") as terminal:
        terminal.wait_for("paused", f"best #{status.best.id}", f" {len(server.calls)}/100000 today")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert b"gatui attach a" in terminal.output and b"gatui stop a" in terminal.output


def test_a_closed_terminal_ends_the_screen_even_where_hangups_are_ignored(pairs):
    with Terminal("attach", "pairs", ignore_hangup=True) as terminal:
        terminal.wait_for("[population]")
        terminal.drop()
        assert terminal.process.wait(60) == 0


def test_keys_typed_before_the_screen_is_up_take_effect_in_order(pairs):
    second = pairs.history.state.population[1]
    with Terminal("attach", "pairs") as terminal:
        terminal.press("/id >= 0\r\x1b[B\r")
        terminal.wait_for(f"─ #{second} ", "[details]")


def test_stray_bytes_bursts_and_resizing_do_no_harm(tuning):
    with Terminal("attach", "tuning") as terminal:
        terminal.wait_for("[population]")
        terminal.press(b"\xff\xc3h\xfe\x1b?\x1bl")
        terminal.wait_for("─ log ─")
        terminal.press("\x1bO")
        terminal.wait_for("[population]", "by rank ↓")
        terminal.press("/")
        for step in range(24):
            terminal.resize((150 - step % 4 * 30, 40 - step % 3 * 12))
            terminal.press("\x1b" * (step == 12) + "\x0c")
            terminal.read_for(0.02)
        terminal.resize((40, 10))
        terminal.wait_for("too small")
        terminal.resize((150, 40))
        terminal.wait_for("─ log ─", "q detach")
        terminal.press("\t")
        terminal.wait_for("[/x][@click")
        terminal.screen.reset()
        terminal.press("\x0c")
        terminal.wait_for("[all]", "q detach")
        assert b"\x1b]0;" not in terminal.output
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.wait_for_exit() == 0 and b"\x1b[?1049l" in terminal.output


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}])
def test_it_uses_the_terminals_own_colours_or_none(pairs, env):
    with Terminal(env=env | {"COLORTERM": "truecolor"}) as terminal:
        terminal.wait_for("1 session", "finished")
        terminal.press("\r")
        terminal.wait_for("›  ★1")
        for keys, words in (
            ("p", "best fitness"),
            ("\x1bf", "• front"),
            ("\x1be\r", "enter accept"),
        ):
            terminal.press(keys)
            terminal.wait_for(words)
    styles = re.findall(rb"\x1b\[([\d;]+)m", terminal.output)
    codes = {int(code) for style in styles for code in style.split(b";")}
    plain, sixteen = {0, 1, 2, 4, 7, 39, 49}, {*range(31, 37), 90}
    assert codes <= plain if env else codes <= plain | sixteen and codes & sixteen


@pytest.mark.parametrize("encoding", ["latin-1", "ascii"])
def test_a_terminal_without_utf8_gets_plain_lines_and_columns_that_hold(tuning, encoding):
    with Terminal("attach", "tuning", env={"PYTHONIOENCODING": encoding}) as terminal:
        terminal.wait_for("[population]", "q detach")
        terminal.press("\t\x1b[C")
        terminal.wait_for("[all]", "[b]????")
        rows = [row for row in terminal.text.splitlines() if row.startswith("|")]
        assert len(rows) > 10 and all(row.endswith("|") for row in rows)
        assert "*1" in terminal.text and b"\\u" not in terminal.output and terminal.output.isascii()


def test_a_modifier_by_itself_leaves_the_message(pairs):
    shift, caps_lock, control = (f"\x1b[{code}u" for code in ("57441;2", "57358", "57442;5"))
    with Terminal("attach", "pairs") as terminal:
        terminal.wait_for("[population]")
        terminal.press("X")
        terminal.wait_for("no worker is running")
        terminal.press(shift + caps_lock + control)
        terminal.read_for(0.2)
        pairs.strike(pairs.best.id)
        terminal.wait_for(f"best #{pairs.best.id} ")
        assert "no worker is running" in terminal.text
        terminal.press("\x1b[108u")
        terminal.wait_for("─ log ─")


#: Loaded at start-up, it breaks the `X` key where the server's key is a local variable.
_FAULT = """
import os
from gatui.tui.steering import Steering

def fail(self, name):
    key = os.environ["GATUI_KEY"]
    raise RuntimeError("a fault of ours")

Steering.perform = fail
"""


def test_a_crash_of_the_screen_prints_no_local_variables(project, pairs):
    project.write("sitecustomize.py", _FAULT)
    env = {"PYTHONPATH": str(project.path), "GATUI_KEY": "sesame"}
    with Terminal("attach", "pairs", env=env, size=(120, 24)) as terminal:
        terminal.wait_for("[population]")
        terminal.press("X")
        assert terminal.wait_for_exit() == 1
    assert b"the screen failed at sitecustomize.py:7" in terminal.output
    assert b"sesame" not in terminal.output and b"Traceback" not in terminal.output
