import json
from pathlib import Path

import pytest
from textual import events

from gatui.text import number
from tests.support.big import big_session
from tests.support.project import kill_worker, reaches


def test_it_is_complete_at_80_by_24(show, pairs):
    ui, status = show(pairs), pairs.status()
    best = status.best
    for words in (
        "✓ finished",
        "generation 3",
        f"calls {status.budget.used_total} used",
        f"best #{best.id} · fitness {number(best.fitness)}",
        f"train {number(best.train)}  validation {number(best.validation)}",
        *map(repr, best.values),
        "raise a limit (e)",
        "s submit  ? help  q detach",
    ):
        assert words in " ".join(ui.text.split("\n")), ui.text
    assert ui.rows == pairs.history.state.population
    assert ui.cursor[:2] == ["★1", str(best.id)]


def test_named_parameters_and_one_score_leave_out_what_does_not_apply(show, tuning):
    ui = show(tuning)
    assert all(word in ui.text for word in ("score", "lr", "depth", "kernel", "took", "failed"))
    assert not any(word in ui.text for word in ("train", "validation", "fitness", "front"))
    assert ui.press("f") == ui.text and "Pareto" not in ui.press("question_mark")


def test_every_way_to_move(show, project):
    ui = show(big_session("wide", project.path, 40, genes=200, population=40))
    for keys, rank in [
        (["j", "down"], "3"),
        (["k"], "2"),
        (["up"], "★1"),
        (["pagedown", "pagedown", "pageup"], "10"),
        (["G"], "40"),
        (["g"], "★1"),
        (["end"], "40"),
        (["home", "j", "b"], "★1"),
    ]:
        ui.press(*keys)
        assert ui.cursor[0] == rank, keys
    assert "… and 191 more" in ui.text and "w199" not in ui.text
    assert "w199" in ui.burst(*["right"] * 210)
    assert "w199" not in ui.press("left")


def test_the_mouse_selects_scrolls_opens_and_presses(show, pairs):
    ui, population = show(pairs), pairs.history.state.population
    ui.wheel(events.MouseScrollDown)
    assert ui.cursor[0] == "4"
    ui.wheel(events.MouseScrollUp)
    assert ui.cursor[0] == "★1"
    assert f"─ #{population[2]} " in ui.click(f"  3 {population[2]:4} ", times=2)
    assert "[population]" in ui.click("esc back")


def test_the_selection_stays_on_its_vector_while_rows_move(show, pairs):
    ui = show(pairs)
    ui.press("j")
    before, chosen = ui.rows, ui.cursor[1]
    ui.enter(":set fitness.train_factor=-30")
    assert ui.rows != before and ui.cursor[1] == chosen


def test_b_reaches_a_best_on_another_branch(show, pairs):
    pairs.rollback(0)
    ui, best = show(pairs), pairs.best.id
    assert best not in ui.rows and ui.cursor[0] == "1"
    ui.press("b")
    assert ui.cursor[:2] == ["★out", str(best)]


def test_filter_sort_and_lists(show, pairs):
    ui, rows = show(pairs, size=(100, 50)), list(pairs.history.evaluations())
    assert "[all]" in ui.press("tab") and len(ui.rows) == len(rows)
    ui.press("slash")
    assert "there is no column 'colour'" in ui.enter("colour > 1")
    ui.press("ctrl+u", "v", "tab")
    ui.enter(" < 9 and id >= 3")
    wanted = {row.id: row.train for row in rows if row.validation < 9 and row.id >= 3}
    assert set(ui.rows) == set(wanted) and 1 < len(wanted) < len(rows)
    ui.press("o")
    assert "by train ↑" in ui.enter("train") and ui.rows == sorted(wanted, key=wanted.get)
    ui.press("O")
    assert ui.rows == sorted(wanted, key=wanted.get, reverse=True)
    ui.press("escape", "escape")
    assert len(ui.rows) == len(rows) and not ui.has_left
    assert "Nothing is running" in ui.press("tab")
    assert "No evaluation has failed" in ui.press("tab")


def test_copy_goes_to_the_clipboard_and_a_file(show, pairs):
    ui, best = show(pairs), pairs.best
    assert "copied" in ui.press("y")
    assert json.loads(ui.app.clipboard) == best.values
    assert json.loads((pairs.folder.path / f"vector-{best.id}.json").read_text()) == best.values


def test_read_only_offers_no_steering_and_changes_nothing(show, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = {path: path.read_bytes() for path in pairs.folder.path.glob("*.*")}
    ui = show(pairs, read_only=True)
    assert "read-only" in ui.text and "submit" not in ui.text
    for key in " nrisxtcaAuRTX":
        assert "attach without --read-only" in ui.burst(key), key
    assert "attach without --read-only" in ui.enter(":set search.seed=3")
    assert "attach without --read-only" in ui.burst("escape", "e", "1")
    ui.burst("escape", "y")
    assert len(list(Path(tmp_path).glob("gatui-*/vector-*.json"))) == 1
    assert {path: path.read_bytes() for path in pairs.folder.path.glob("*.*")} == before


def test_help_fits_and_lists_every_key_that_works(show, pairs):
    ui = show(pairs)
    sentences = {binding.tooltip for binding in ui.app.screen.working_keys()}
    page = ui.press("question_mark")
    assert len(sentences) > 30 and all(sentence in page for sentence in sentences)
    assert "[population]" in ui.press("question_mark")


def test_a_small_terminal_is_told_so_and_recovers(show, pairs):
    ui = show(pairs)
    ui.resize(50, 12)
    ui.wait_for("too small: 50x12")
    ui.resize(160, 50)
    ui.wait_for("[population]", "─ log ─")
    ui.app.post_message(events.AppBlur())
    ui.burst("j")
    assert ui.cursor[0] == "2"


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
def test_detach(show, pairs, key):
    ui = show(pairs)
    ui.press(key)
    assert ui.has_left


def test_it_shows_what_runs_and_a_worker_that_dies(show, project):
    session = project.session()
    project.hold_after(2)
    session.resume()
    ui = show(session)
    ui.wait_for("▶ running", "2/6", "running #2 for", "queued")
    kill_worker(session)
    ui.wait_for("✗ dead", "vanished", "nothing is lost")
    project.release()
    ui.press("n")
    assert reaches(session, "paused").generation == 0


def test_a_history_that_gets_damaged_is_reported(show, pairs):
    ui = show(pairs)
    history = pairs.folder.history
    history.write_bytes(history.read_bytes() + b"not a record\n" + history.read_bytes()[-900:])
    ui.wait_for("can't follow the session", "[population]")
