"""Stars and notes."""

from gatui import commands, limits
from gatui.errors import BadInput
from gatui.metrics import listed
from gatui.records import Event, Submission
from gatui.state import State
from gatui.text import one_line


def note_event(state: State, command: commands.Note, now: float) -> Event:
    if command.remove and command.text:
        raise BadInput("give a note or --remove, not both")
    if len(command.text or "") > limits.NOTE_CHARACTERS:
        raise BadInput(f"a note has at most {limits.NOTE_CHARACTERS:,} characters")
    text = None if command.text is None else one_line(command.text, 4 * limits.NOTE_CHARACTERS)
    if command.submission:
        return _on_submission(state, command.id, "" if command.remove else text, now)
    state.status_of(command.id)
    if command.remove:
        return _unstar(state, command.id, now)
    return _star(state, command.id, text, now)


def _star(state: State, vector: int, text: str | None, now: float) -> Event:
    stars = state.notes.stars
    if vector not in stars and len(stars) >= limits.STARS:
        raise BadInput(f"a session has at most {limits.STARS:,} stars: remove one first")
    before = stars.get(vector, "")
    note = before if text is None else text
    summary = _with_note(f"starred evaluation {vector}", note, before)
    return Event("star", now, summary, ids=[vector], text=note)


def _unstar(state: State, vector: int, now: float) -> Event:
    stars = state.notes.stars
    if vector not in stars:
        raise BadInput(f"evaluation {vector} has no star; starred: {listed(map(str, stars))}")
    summary = _with_note(f"removed the star of evaluation {vector}", "", stars[vector])
    return Event("unstar", now, summary, ids=[vector])


def _on_submission(state: State, number: int, text: str | None, now: float) -> Event:
    submissions = [each.submission for each in state.control.submissions]
    if not submissions:
        raise BadInput("nothing has been submitted yet")
    if not 0 <= number < len(submissions):
        known = listed(map(_named, reversed(submissions)))
        raise BadInput(f"there is no submission {number}: the latest are {known}")
    before = state.notes.submissions.get(number, "")
    if text is None:
        raise BadInput("give the note's text, or --remove")
    if not (text or before):
        raise BadInput(f"submission {number} has no note")
    verb = "noted on" if text else "removed the note of"
    summary = _with_note(f"{verb} submission {_named(submissions[number])}", text, before)
    return Event("note", now, summary, count=number, text=text)


def _named(submission: Submission) -> str:
    if submission.evaluation is None:
        return str(submission.id)
    return f"{submission.id} (evaluation {submission.evaluation})"


def _with_note(words: str, note: str, before: str) -> str:
    """It repeats a note that is gone, so that a slip can be mended."""
    if note:
        words += f": {note}"
    return f"{words} (the note was: {before})" if before and before != note else words
